// What parlua keeps for each Lua state, and how the array object's files meet.
#pragma once

#include "bind/bind.h"

#include "array/expression.h"
#include "array/reduce.h"
#include "queue/trace.h"
#include "region/tasks.h"
#include "state/sharing.h"

typedef struct {
  pl_device *device;           // par.device(); nullptr until it is first needed
  int64_t expressions;         // how many have been built
  int64_t moved_at_expression; // PL_BYTES_MOVED when the latest was
  unsigned translations;       // how many have been cached
  unsigned handles;            // how many have been made
  int64_t live_handles;        // how many of those the collector has yet to release
  int heap_after_full;         // in KiB
  char library[256];           // how the chunk names of parlua's own Lua files begin
  struct {
    int64_t after_step, after_full; // the device's bytes in use after this state's collections
  } mark[PL_MAX_DEVICES];
  struct {
    const void *buffer;
    int64_t expressions;
  } shed;                        // at the latest pl_shed_readers
  bool reported[PL_MAX_DEVICES]; // whether par.sync has raised the device's fault

  struct pl_member *member;             // this thread's part in the innermost region, or nullptr
  struct pl_ordered_loop *ordered_loop; // the innermost, or nullptr
  void *interpreters;                   // of the threads of this state's regions
  pl_task_totals *task_totals;          // while this state takes a profile
  bool serves_regions;                  // it is one of those, and has all of parlua loaded
} pl_context;

pl_context *pl_context_of(lua_State *L);

// The user's place, as "file:line"; empty if no Lua function of theirs is running.
typedef struct {
  char text[LUA_IDSIZE + 16];
} pl_site;
pl_site pl_user_site(lua_State *L);
// The level of that function, from `level` outwards, or -1.
int pl_user_frame(lua_State *L, int level, lua_Debug *frame);

// How a trace names a line, and the function that it calls.
const char *pl_origin_text(const char *file, int line, const char *call);
// What makes the work of a thread that runs this state part of a trace.
pl_tracer pl_tracer_for(lua_State *L, pl_trace *trace, int thread);

// A 1-based or, if negative, from-the-end axis of an array of `ndim` axes; counted from 0.
int pl_check_axis(lua_State *L, int index, int ndim);

// A boolean where an array belongs comes from `a == b`, so the error says what to write instead.
void pl_refuse_boolean(lua_State *L, int index, const char *what);

// pl_push_array for a caller that has the context, and the metatable at `metatable`, at hand.
pl_array *pl_push_array_with(lua_State *L, pl_context *context, int metatable);
void pl_push_array_metatable(lua_State *L);

extern const pl_sharing pl_array_sharing;

// As pl_test_array, but a closed array is given too.
pl_array *pl_to_handle(lua_State *L, int index);

// Runs the collector if it has fallen behind with handles.
void pl_pace_handles(lua_State *L, pl_context *context);

// Pushes an array made from the nested tables, or single value, at `index`. PL_DTYPE_COUNT as the
// type asks for bool, i64 or f64, as the values need.
pl_array *pl_push_from_table(lua_State *L, int index, pl_dtype dtype, pl_device *device);

// The same, but converting as storing does.
pl_array *pl_push_converted_table(lua_State *L, int index, pl_dtype dtype, pl_device *device);
// The same on the CPU, for tables whose lists may start so far `below` 1, and may have other keys.
void pl_push_elements(lua_State *L, int index, bool single, int16_t below[PL_MAX_DIMS]);
// Pushes a copy of lists nested `depth` deep, with one field of each record in the record's place.
void pl_push_column(lua_State *L, int index, int depth, const char *name);

// How many values a numeric `for` takes, whose limit is at `index`.
int64_t pl_count_steps(lua_State *L, int index, int64_t first, int64_t step);

// The element that the first two arguments name, as a view that holds no reference.
pl_array pl_check_indexed_element(lua_State *L);

// Counts the expression at `index`, and has it computed if it comes to hold much dead memory.
void pl_note_expression(lua_State *L, pl_context *context, int index, const pl_array *array);
// Pushes the registry's table for `key`, whose own keys are weak.
void pl_push_weak_table(lua_State *L, const void *key);

// Raises unless `dtype` holds the Lua value at `index`, and returns it converted.
pl_scalar pl_check_element(lua_State *L, int index, const char *what, pl_dtype dtype);

// Writes the array, number, boolean or nested tables at `index` to all of `target`.
void pl_assign(lua_State *L, pl_array *target, int index);

// Reads the axes and options that follow a reduction's array. Returns whether axes were given.
bool pl_check_reduction(lua_State *L, int index, const pl_array *array, pl_reduction *reduction);

int pl_bincount(lua_State *L);
int pl_concat(lua_State *L);
int pl_stack(lua_State *L);

// Metamethods of arrays. Indexing has the methods as its upvalue.
int pl_array_index(lua_State *L);
int pl_array_newindex(lua_State *L);
int pl_array_tostring(lua_State *L);

// Each sets its functions in the table on top of the stack.
void pl_add_constructors(lua_State *L);
void pl_add_npy(lua_State *L);
void pl_add_devices(lua_State *L);
void pl_add_measuring(lua_State *L);
int pl_uncounted(lua_State *L);
void pl_add_elementwise(lua_State *L);
void pl_add_operators(lua_State *L);
void pl_add_reductions(lua_State *L);
void pl_add_sorting(lua_State *L);
void pl_add_scans(lua_State *L);
void pl_add_selection(lua_State *L);
void pl_add_views(lua_State *L);
void pl_add_joins(lua_State *L);
void pl_add_matmul(lua_State *L);
void pl_add_exports(lua_State *L);

// Pushes the arrays' methods, and makes their metatable if this state has none yet.
void pl_open_arrays(lua_State *L);
