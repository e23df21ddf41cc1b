// The lock object, and omp.critical.
#include "bind/omp.h"

#include "region/locks.h"

#define LOCK "parlua.lock"

static pl_lock **check_handle(lua_State *L, int index, const char *what) {
  pl_lock **handle = luaL_testudata(L, index, LOCK);
  if (!handle) pl_expected(L, index, what, "a lock before the colon, as in lock:set()");
  return handle;
}

static pl_lock *check_lock(lua_State *L, int index, const char *what) {
  pl_lock *lock = *check_handle(L, index, what);
  if (!lock) pl_error(L, "%s: the lock has been closed", what);
  return lock;
}

static void set(lua_State *L, pl_member *member, pl_lock *lock, const char *if_own) {
  if (pl_lock_is_own(lock, member)) pl_error(L, "%s, so it would wait for ever", if_own);
  pl_check_together(L, member, pl_lock_set(lock, member));
}

// Calls the function on top, and gives its results.
static int call_holding(lua_State *L, pl_member *member, pl_lock *lock, const char *within) {
  int top = lua_gettop(L) - 1;
  pl_lock_retain(lock); // the function may close it
  bool succeeds = pl_call_within(L, member, within, LUA_MULTRET);
  if (pl_lock_is_own(lock, member)) pl_lock_unset(lock, member);
  pl_lock_release(lock);
  return succeeds ? lua_gettop(L) - top : lua_error(L);
}

int pl_omp_critical(lua_State *L) {
  bool is_named = !lua_isfunction(L, 1) && lua_gettop(L) > 1;
  const char *name = is_named ? pl_check_text(L, 1, "name") : "";
  pl_check_lua_function(L, 1 + is_named, "body");
  if (lua_gettop(L) > 1 + is_named)
    pl_error(L, "critical: expected the name first, as in omp.critical(\"log\", body)");
  pl_member *member = pl_member_of(L);
  if (!member)
    return pl_call_within(L, nullptr, nullptr, LUA_MULTRET) ? lua_gettop(L) - is_named
                                                            : lua_error(L);
  pl_lock *lock = pl_critical_lock(member, name);
  if (!lock) pl_error(L, "out of memory");
  set(L, member, lock, "critical: this thread is inside one of that name already");
  return call_holding(L, member, lock, "omp.critical");
}

static const char *const is_held = "this thread has set the lock already";

static int lock_set(lua_State *L) {
  set(L, pl_member_of(L), check_lock(L, 1, "set"), is_held);
  return 0;
}

static int lock_unset(lua_State *L) {
  pl_lock *lock = check_lock(L, 1, "unset");
  pl_member *member = pl_member_of(L);
  if (!pl_lock_is_own(lock, member))
    pl_error(L, "unset: expected a lock that this thread has set, got one that %s",
             pl_lock_is_set(lock) ? "another has" : "is not set");
  pl_lock_unset(lock, member);
  return 0;
}

static int lock_test(lua_State *L) {
  lua_pushboolean(L, pl_lock_test(check_lock(L, 1, "test"), pl_member_of(L)));
  return 1;
}

static int lock_run(lua_State *L) {
  pl_lock *lock = check_lock(L, 1, "run");
  pl_check_lua_function(L, 2, "body");
  lua_settop(L, 2);
  pl_member *member = pl_member_of(L);
  set(L, member, lock, is_held);
  return call_holding(L, member, lock, member ? member->within : nullptr);
}

static int lock_close(lua_State *L) {
  pl_lock **handle = check_handle(L, 1, "close");
  if (!pl_may_release(L)) return 0;
  pl_lock_release(*handle);
  *handle = nullptr;
  return 0;
}

static int lock_text(lua_State *L) {
  const pl_lock *lock = *check_handle(L, 1, "tostring");
  lua_pushstring(L, !lock ? "closed lock" : pl_lock_is_set(lock) ? "lock (set)" : "lock (not set)");
  return 1;
}

static pl_lock **push_handle(lua_State *L);

static void *hold(lua_State *L, int index) { return pl_lock_retain(check_lock(L, index, "share")); }
static void release(void *lock) { pl_lock_release(lock); }

static void push(lua_State *L, void *lock) {
  pl_lock **handle = push_handle(L);
  *handle = pl_lock_retain(lock);
}

static pl_lock **push_handle(lua_State *L) {
  static const pl_sharing sharing = {hold, push, release};
  static const luaL_Reg methods[] = {{"set", lock_set}, {"unset", lock_unset}, {"test", lock_test},
                                     {"run", lock_run}, {"close", lock_close}, {}};
  static const luaL_Reg events[] = {
      {"__gc", lock_close}, {"__close", lock_close}, {"__tostring", lock_text}, {}};
  return pl_push_shared_object(L, LOCK, methods, events, &sharing);
}

int pl_omp_lock(lua_State *L) {
  pl_lock **handle = push_handle(L);
  *handle = pl_lock_new("");
  if (!*handle) pl_error(L, "out of memory");
  return 1;
}
