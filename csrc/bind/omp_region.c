// omp.parallel, and the interpreters of its threads. Thread 0 has one too, so that no thread can
// reach more of the caller than another. A nested region uses the interpreter that it is in.
#include "bind/omp.h"

#include "queue/work.h"
#include "state/coroutines.h"
#include "state/interpreter.h"
#include "state/modules.h"

#include <omp.h>
#include <stdlib.h>

// ---- Interpreters

typedef struct {
  int generation; // of the caller's modules, when these were made
  int count;
  bool is_closed;
  lua_State *state[PL_MAX_THREADS];
} interpreters;

static void close_all(interpreters *self) {
  while (self->count > 0) lua_close(self->state[--self->count]);
}

static int release_interpreters(lua_State *L) {
  interpreters *self = lua_touserdata(L, 1);
  close_all(self);
  self->is_closed = true;
  return 0;
}

static interpreters *own_interpreters(lua_State *L, pl_context *context) {
  if (context->interpreters) return context->interpreters;
  interpreters *made = lua_newuserdatauv(L, sizeof *made, 0);
  *made = (interpreters){};
  lua_newtable(L);
  lua_pushcfunction(L, release_interpreters);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, made);
  return context->interpreters = made;
}

// Threads must not go on with the old text of a module that the caller has loaded again.
static lua_State **ready_interpreters(lua_State *L, pl_context *context, int count) {
  interpreters *self = own_interpreters(L, context);
  if (self->is_closed) pl_error(L, "cannot start a region while the Lua state closes");
  int generation = pl_module_generation(L);
  if (generation != self->generation) close_all(self);
  self->generation = generation;
  while (self->count < count) {
    lua_State *made = pl_interpreter_new(L);
    if (!made) pl_check(L, pl_out_of_memory());
    self->state[self->count++] = made;
  }
  return self->state;
}

// With this very C module, however the caller came by it.
static int load_parlua(lua_State *L) {
  luaL_requiref(L, "parlua.core", luaopen_parlua_core, false);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "parlua");
  if (lua_pcall(L, 1, 0, 0) != LUA_OK)
    luaL_error(L, "each thread requires parlua afresh, and that failed: %s",
               luaL_tolstring(L, -1, nullptr));
  pl_context_of(L)->serves_regions = true;
  return 0;
}

static pl_context *ready_context(lua_State *L, pl_member *member) {
  pl_context *context = pl_context_of(L);
  if (context && context->serves_regions) return context;
  lua_pushcfunction(L, load_parlua);
  if (lua_pcall(L, 0, 0, 0) == LUA_OK) return pl_context_of(L);
  pl_fail_region(member, lua_tostring(L, -1));
  lua_pop(L, 1);
  return nullptr;
}

// ---- On the threads

typedef struct {
  pl_failure failure; // first, for pl_run_errand
  int threads;
  bool lists_results; // one from each thread, and not all from the first
  bool is_nested, has_counted;
  pl_context *caller;
  pl_device *device;
  pl_trace *trace; // the caller's, or nullptr
  lua_State **states;
  pl_parcel body, *replies;
} region_call;

static void run_body(pl_member *member) {
  region_call *call = member->team->context;
  lua_State *L = call->states[member->number];
  pl_context *context = ready_context(L, member);
  if (!context) return;
  pl_context before = {.device = context->device,
                       .handles = context->handles,
                       .live_handles = context->live_handles};
  pl_tracer own = pl_thread_tracer;
  if (call->trace) pl_thread_tracer = pl_tracer_for(L, call->trace, member->number);
  context->member = member;
  context->device = call->device;
  int results = call->lists_results ? 1 : member->number == 0 ? LUA_MULTRET : 0;
  pl_errand errand = {member, &call->body, results, &call->replies[member->number], false};
  if (pl_run_errand(L, &errand)) {
    member->outermost->context = L;
    if (pl_meet(member, PL_AT_END, true) != PL_OK) pl_fail_region(member, pl_message());
  }
  pl_thread_tracer = own;
  context->member = member->outer;
  context->device = before.device;
  if (call->is_nested || context->handles == before.handles) return;
  // Dead handles would keep memory, and keep the caller's arrays fixed, until the next region.
  lua_gc(L, LUA_GCSTEP, 0);
  if (context->live_handles > before.live_handles) lua_gc(L, LUA_GCCOLLECT);
}

static void give_up(lua_State *L, lua_Debug *where) { luaL_error(L, "the region has failed"); }

// The count differs each time, as a kernel that has started since the last looks for a change.
static void interrupt(pl_member *member) {
  lua_State *L = ((const region_call *)member->team->context)->states[member->number];
  pl_hook_coroutines(L, give_up, lua_gethookcount(L) % 2 + 1);
}

// ---- In the caller

static void stop_sharing(region_call *call) {
  if (call->is_nested) return;
  if (!call->has_counted) pl_count_own_handles(&call->body);
  int replies = call->replies ? call->threads : 0;
  pl_count_returned_handles(&call->failure.value);
  for (int i = 0; i < replies; i++) pl_count_returned_handles(&call->replies[i]);
  pl_stop_sharing(&call->body);
  pl_stop_sharing(&call->failure.value);
  for (int i = 0; i < replies; i++) pl_stop_sharing(&call->replies[i]);
}

static pl_status run_team(lua_State *L, region_call *call, pl_member *outer, bool *has_failed) {
  static const pl_team_calls calls = {run_body, pl_run_task, interrupt};
  pl_watch watch = pl_watch_hook(L);
  if (!outer) pl_count_own_handles(&call->body);
  call->has_counted = true;
  pl_aside aside = pl_step_aside(); // all threads use the default stream
  pl_status status =
      pl_team_run(&calls, call, call->threads, outer, watch, call->caller->task_totals, has_failed);
  pl_step_back(aside);
  for (int i = 0; *has_failed && !outer && i < call->threads; i++)
    pl_hook_coroutines(call->states[i], nullptr, 0);
  return status;
}

enum { CALL = 1, OBJECTS };

// Leaves the reply's results on top, and returns how many they are.
static int take_reply(lua_State *L, const pl_parcel *reply) {
  if (reply->values == 0) return 0;
  int changes = lua_gettop(L) + 2;
  pl_parcel_unpack(L, reply, OBJECTS);
  if (!lua_isnil(L, changes)) pl_make_changes(L, OBJECTS, changes);
  return reply->values - 1;
}

static int take_replies(lua_State *L) {
  const region_call *call = lua_touserdata(L, CALL);
  if (!call->lists_results) return take_reply(L, call->replies);
  lua_createtable(L, call->threads, 0);
  for (int i = 0; i < call->threads; i++, lua_settop(L, OBJECTS + 1))
    if (take_reply(L, &call->replies[i])) lua_rawseti(L, OBJECTS + 1, i + 1);
  return 1;
}

// Takes the call, the function and its arguments.
static int conduct(lua_State *L) {
  region_call *call = lua_touserdata(L, CALL);
  pl_member *outer = call->caller->member;
  pl_pack(L, &call->body, lua_gettop(L) - CALL, "the body", 0);
  call->states = outer ? &L : ready_interpreters(L, call->caller, call->threads);
  call->replies = calloc((size_t)call->threads, sizeof *call->replies);
  if (!call->replies) pl_check(L, pl_out_of_memory());
  bool has_failed = false;
  pl_status status = run_team(L, call, outer, &has_failed);
  stop_sharing(call);
  call->states = nullptr;
  pl_check(L, status);
  if (has_failed) pl_raise_failure(L, &call->failure, OBJECTS);
  return take_replies(L);
}

static int run_region(lua_State *L, int arguments, int threads, bool lists_results) {
  pl_check(L, pl_refuse_recording("start a region"));
  pl_context *context = pl_context_of(L);
  region_call call = {.threads = context->member ? 1 : threads,
                      .lists_results = lists_results,
                      .is_nested = context->member != nullptr,
                      .caller = context,
                      .trace =
                          pl_is_tracing() && !context->member ? pl_thread_tracer.trace : nullptr,
                      .device = context->device};
  int top = lua_gettop(L) - arguments - 1;
  luaL_checkstack(L, 2, nullptr);
  lua_pushcfunction(L, conduct);
  lua_pushlightuserdata(L, &call);
  lua_rotate(L, top + 1, 2);
  bool succeeds = lua_pcall(L, arguments + 2, LUA_MULTRET, 0) == LUA_OK;
  if (!call.has_counted) stop_sharing(&call);
  for (int i = 0; call.replies && i < call.threads; i++) pl_parcel_release(&call.replies[i]);
  pl_parcel_release(&call.body);
  pl_parcel_release(&call.failure.value);
  free(call.failure.text);
  free(call.replies);
  return succeeds ? lua_gettop(L) - top : lua_error(L);
}

int pl_call_in_region(lua_State *L, int arguments, int threads) {
  return run_region(L, arguments, threads, false);
}

int pl_omp_parallel(lua_State *L) {
  pl_check_lua_function(L, 1, "body");
  pl_check_options(L, 2, (const char *const[]){"threads", "when", nullptr});
  int threads = (int)pl_opt_count(L, 2, "threads", PL_MAX_THREADS);
  if (threads == 0) threads = (int)pl_min(omp_get_max_threads(), PL_MAX_THREADS);
  if (!pl_opt_switch(L, 2, "when", true)) threads = 1;
  lua_settop(L, 1);
  return run_region(L, 0, threads, true);
}
