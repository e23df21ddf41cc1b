// omp.task and its future.
#include "bind/omp.h"

#include "queue/work.h"

#include <stdlib.h>

#define FUTURE "parlua.future"

enum { MOST_USES = 1024 };

typedef struct job {
  pl_task task;          // first, so that the region's calls can cast their argument
  atomic_int references; // its region's, and its futures'
  bool has_succeeded;
  pl_device *device; // its maker's par.device()
  pl_parcel body, results;
  struct job *next_dead;
  pl_task_use use[];
} job;

// A job's results may hold a future, whose results hold the next, so this must not recurse.
static void release(void *token) {
  static thread_local job *dead;
  job *self = token;
  if (!self || --self->references > 0) return;
  if (dead) {
    self->next_dead = dead->next_dead;
    dead->next_dead = self;
    return;
  }
  for (dead = self; self; self = dead) {
    pl_parcel_release(&self->body);
    pl_parcel_release(&self->results);
    dead = self->next_dead;
    free(self);
  }
}

static void release_task(pl_task *task) {
  pl_parcel_release(&((job *)task)->body);
  release(task);
}

void pl_run_task(pl_member *member, pl_task *task) {
  job *self = (job *)task;
  lua_State *L = member->outermost->context;
  pl_context *context = pl_context_of(L);
  // The wait may be in a region inside the task's own, and par.use must not outlast the task.
  pl_member *waiting = context->member;
  pl_device *device = context->device;
  context->member = member;
  context->device = self->device;
  self->has_succeeded =
      pl_run_errand(L, &(pl_errand){member, &self->body, LUA_MULTRET, &self->results, true});
  context->member = waiting;
  context->device = device;
  member->outermost->context = L;
}

// ---- Futures. The first user value is the list of results, once they have come, with their count
// at 0. In the maker's own future the second may have the objects that the task has copies of.

enum { ORIGINS = 2 };

// Takes them from the top. They are weak, as a future should not keep its task's arrays.
static void keep_origins(lua_State *L, int future) {
  if (pl_start_metatable(L, "parlua.origins")) {
    lua_pushliteral(L, "kv");
    lua_setfield(L, -2, "__mode");
    pl_finish_metatable(L, "parlua.origins");
  }
  lua_setmetatable(L, -2);
  lua_setiuservalue(L, future, ORIGINS);
}

static job **check_future(lua_State *L, int index, const char *what) {
  job **handle = luaL_testudata(L, index, FUTURE);
  if (!handle) pl_expected(L, index, what, "a future before the colon, as in future:wait()");
  return handle;
}

// Takes them from the top.
static void keep_results(lua_State *L, int future, int count) {
  luaL_checkstack(L, 2, nullptr);
  lua_createtable(L, count, 1);
  lua_insert(L, -count - 1);
  for (int i = count; i > 0; i--) lua_rawseti(L, -i - 1, i);
  lua_pushinteger(L, count);
  lua_rawseti(L, -2, 0);
  lua_setiuservalue(L, future, 1);
}

static int push_results(lua_State *L, int future) {
  int list = lua_gettop(L) + 1;
  if (lua_getiuservalue(L, future, 1) == LUA_TNIL) pl_error(L, "the future has been closed");
  lua_rawgeti(L, list, 0);
  int count = (int)lua_tointeger(L, -1);
  luaL_checkstack(L, count + LUA_MINSTACK, "too many results");
  for (int i = 1; i <= count; i++) lua_rawgeti(L, list, i);
  return count;
}

static job **push_future(lua_State *L, job *self);

static int future_wait(lua_State *L) {
  job *self = *check_future(L, 1, "wait");
  if (lua_getiuservalue(L, 1, 1) != LUA_TNIL || !self) return push_results(L, 1);
  push_future(L, self); // a task that runs meanwhile may close the user's
  pl_member *member = pl_member_of(L);
  if (member) pl_check_together(L, member, pl_task_await(member, &self->task));
  if (!self->has_succeeded) pl_error(L, "wait: the task has no results, as its region failed");
  bool has_classes = self->results.kin && lua_getiuservalue(L, 1, ORIGINS) != LUA_TNIL;
  int objects = lua_gettop(L) + 1;
  pl_parcel_unpack(L, &self->results, 0);
  if (has_classes) pl_parcel_restore_classes(L, &self->results, objects, objects - 1);
  keep_results(L, 1, self->results.values);
  return push_results(L, 1);
}

static int future_close(lua_State *L) {
  job **handle = check_future(L, 1, "close");
  if (!pl_may_release(L)) return 0;
  if (*handle) pl_context_of(L)->live_handles--;
  release(*handle);
  *handle = nullptr;
  lua_pushnil(L);
  lua_setiuservalue(L, 1, 1);
  return 0;
}

static int future_text(lua_State *L) {
  const job *self = *check_future(L, 1, "tostring");
  bool is_closed = !self && lua_getiuservalue(L, 1, 1) == LUA_TNIL;
  lua_pushstring(L, is_closed                         ? "closed future"
                    : self && !self->task.is_finished ? "future (not finished)"
                                                      : "future (finished)");
  return 1;
}

static job *new_job(lua_State *L, int uses) {
  job *made = calloc(1, sizeof *made + (size_t)uses * sizeof *made->use);
  if (!made) pl_error(L, "out of memory");
  made->task.use = made->use;
  made->task.release = release_task;
  return made;
}

static void adopt(lua_State *L, job **handle, job *self) {
  pl_context *context = pl_context_of(L);
  context->live_handles++;
  self->references++;
  *handle = self;
  if (++context->handles % 512 == 0) pl_pace_handles(L, context);
}

// A task outside any region has only its results, which get a job here.
static void *hold(lua_State *L, int index) {
  job *self = *check_future(L, index, "share");
  int top = lua_gettop(L);
  if (!self) {
    job **handle = push_future(L, nullptr);
    adopt(L, handle, self = new_job(L, 0));
    self->task.is_finished = self->has_succeeded = true;
    pl_pack(L, &self->results, push_results(L, index), "a future's result", 0);
  }
  self->references++;
  lua_settop(L, top);
  return self;
}

static void push(lua_State *L, void *token) { push_future(L, token); }

static job **push_future(lua_State *L, job *self) {
  static const pl_sharing sharing = {hold, push, release};
  static const luaL_Reg methods[] = {{"wait", future_wait}, {"close", future_close}, {}};
  static const luaL_Reg events[] = {
      {"__gc", future_close}, {"__close", future_close}, {"__tostring", future_text}, {}};
  job **handle = pl_push_shared_object(L, FUTURE, methods, events, &sharing);
  if (self) adopt(L, handle, self);
  return handle;
}

// ---- Tasks

// Pushes the option as a list, and returns its length. A lone array counts as a list of one.
static int push_uses(lua_State *L, const char *name) {
  if (!pl_push_option(L, 2, name)) {
    lua_pushnil(L);
    return 0;
  }
  if (pl_test_array(L, -1)) {
    lua_createtable(L, 1, 0);
    lua_insert(L, -2);
    lua_rawseti(L, -2, 1);
  }
  return pl_check_list(L, -1, name, MOST_USES);
}

static void add_uses(lua_State *L, job *self, int list, int count, bool writes) {
  for (int i = 1; i <= count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, list, i);
    pl_array *array = pl_check_array(L, -1, writes ? "writes" : "reads");
    if (array->pending) PL_CALL(L, array->device, pl_array_eval(array));
    if (self && pl_array_size(array) > 0)
      self->use[self->task.uses++] = (pl_task_use){
          pl_storage_serial(array->storage), pl_layout_span(&array->layout), writes, array->layout};
  }
}

int pl_omp_task(lua_State *L) {
  enum { BODY = 1, OPTIONS, READS, WRITES, HANDLE };
  pl_check_lua_function(L, BODY, "body");
  pl_check_options(L, OPTIONS, (const char *const[]){"reads", "writes", "when", nullptr});
  lua_settop(L, OPTIONS);
  bool is_deferred = pl_opt_switch(L, OPTIONS, "when", true);
  int reads = push_uses(L, "reads"), writes = push_uses(L, "writes");
  job **handle = push_future(L, nullptr), *self = nullptr;
  pl_context *context = pl_context_of(L);
  if (context->member) adopt(L, handle, self = new_job(L, reads + writes));
  add_uses(L, self, READS, reads, false);
  add_uses(L, self, WRITES, writes, true);
  lua_pushvalue(L, BODY);
  if (!self) {
    keep_results(L, HANDLE, pl_call_in_region(L, 0, 1));
    return 1;
  }
  pl_check(L, pl_refuse_recording("make a task"));
  pl_pack(L, &self->body, 1, "the body", 0);
  if (self->body.can_change) keep_origins(L, HANDLE);
  self->device = context->device;
  self->references++;
  pl_member *member = pl_member_of(L);
  pl_check_together(L, member, pl_task_submit(member, &self->task));
  if (!is_deferred) pl_check_together(L, member, pl_task_await(member, &self->task));
  lua_settop(L, HANDLE);
  return 1;
}

int pl_omp_taskwait(lua_State *L) {
  pl_member *member = pl_member_of(L);
  if (member) pl_check_together(L, member, pl_task_await(member, nullptr));
  return 0;
}
