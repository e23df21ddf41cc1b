// How the files of par.omp meet.
#pragma once

#include "bind/compiled.h"
#include "region/region.h"
#include "state/parcel.h"

// ---- omp_errand.c runs copied functions on a region's threads, and carries their failures.

// The first failure in a region.
typedef struct {
  char *text;      // nullptr where the error is no string, or memory ran out
  bool is_placed;  // it has its line already
  pl_parcel value; // the error, where it is no string
} pl_failure;

typedef struct {
  pl_member *member;
  const pl_parcel *body; // a function and its arguments
  int results;           // or LUA_MULTRET
  pl_parcel *reply;      // a region's has the changes to send back first, unless it is empty
  bool is_task;
} pl_errand;

// The region's `context` starts with a pl_failure. False if the region has failed here.
bool pl_run_errand(lua_State *L, pl_errand *errand);
// Fails the region with a message that has no line.
void pl_fail_region(pl_member *member, const char *text);
// Raises the failure in the state that started the region, given the objects of its body.
[[noreturn]] void pl_raise_failure(lua_State *L, const pl_failure *failure, int objects);
// As pl_parcel_pack, but it raises.
void pl_pack(lua_State *L, pl_parcel *parcel, int count, const char *subject, int origins);

// This thread's part in the innermost region, or nullptr. Tasks that it runs will use this `L`.
pl_member *pl_member_of(lua_State *L);
// The same, but it raises unless the whole team can come here.
pl_member *pl_team_member(lua_State *L, const char *what);

// Calls a function with no arguments, which is then `within` something. If it fails, the error is
// left on top for lua_error, with its traceback kept.
bool pl_call_within(lua_State *L, pl_member *member, const char *within, int results);
// Raises the error on top. The team cannot go on without this thread, so no pcall saves the region.
[[noreturn]] void pl_abandon_team(lua_State *L, pl_member *member);
void pl_check_together(lua_State *L, pl_member *member, pl_status status);
// Pushes the objects of the member's copy of the body, or nil once that has ended. All threads'
// have the same numbers, and so do the caller's.
void pl_push_body_objects(lua_State *L, const pl_member *member);
// Pushes the table for pl_allow_change.
void pl_push_allowed_changes(lua_State *L, pl_member *member);

// ---- omp_region.c

int pl_omp_parallel(lua_State *L);
// Runs the function that is under `arguments` values in a new region. Gives thread 0's results.
int pl_call_in_region(lua_State *L, int arguments, int threads);

// ---- omp_sharing.c. A shared array is fixed for as long as several states may have handles to it.

// Before a region starts, and then with each parcel that its threads have left.
void pl_count_own_handles(const pl_parcel *body);
void pl_count_returned_handles(const pl_parcel *reply);
// Afterwards, with all of those.
void pl_stop_sharing(const pl_parcel *parcel);

// Pushes an object that is one pointer, which starts as nullptr, and has two user values.
void *pl_push_shared_object(lua_State *L, const char *name, const luaL_Reg *methods,
                            const luaL_Reg *events, const pl_sharing *sharing);

// ---- The rest

int pl_omp_barrier(lua_State *L);
int pl_omp_single(lua_State *L);
int pl_omp_sections(lua_State *L);
int pl_omp_master(lua_State *L);

int pl_omp_loop(lua_State *L);
int pl_omp_ordered(lua_State *L);

int pl_omp_lock(lua_State *L);
int pl_omp_critical(lua_State *L);

int pl_omp_task(lua_State *L);
int pl_omp_taskwait(lua_State *L);
void pl_run_task(pl_member *member, pl_task *task);
