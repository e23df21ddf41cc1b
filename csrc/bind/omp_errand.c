#include "bind/omp.h"

#include <stdlib.h>
#include <string.h>

// ---- Failures

// The registry has the latest error's traceback, and an error that is on its way out again.
static const char traceback_key, raised_again_key;

static int keep_traceback(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &raised_again_key);
  if (lua_isnil(L, 1) || !lua_rawequal(L, 1, -1)) {
    luaL_traceback(L, L, nullptr, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &traceback_key);
  }
  lua_settop(L, 1);
  return 1;
}

static void forget_traceback(lua_State *L) {
  lua_pushnil(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &traceback_key);
  lua_pushnil(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &raised_again_key);
}

void pl_fail_region(pl_member *member, const char *text) {
  if (pl_team_fail(member->team)) ((pl_failure *)member->team->context)->text = strdup(text);
}

// The error is on top. A string needs no call to Lua, which may have run out of stack.
static void fail_with_error(lua_State *L, pl_member *member, bool is_placed) {
  pl_failure *failure = member->team->context;
  if (!pl_team_fail(member->team)) return;
  int error = lua_gettop(L);
  failure->is_placed = is_placed;
  if (lua_type(L, error) != LUA_TSTRING) {
    pl_push_body_objects(L, member);
    lua_pushvalue(L, error);
    if (pl_parcel_pack(L, &failure->value, 1, "the error", error + 1)) goto done;
    pl_parcel_release(&failure->value);
    error = lua_gettop(L);
  }
  const char *text = lua_type(L, error) == LUA_TSTRING ? lua_tostring(L, error) : "an error";
  lua_rawgetp(L, LUA_REGISTRYINDEX, &traceback_key);
  if (!is_placed || lua_isnil(L, -1) || strstr(text, "stack traceback:") ||
      asprintf(&failure->text, "%s\nthread %d's %s", text, member->number, lua_tostring(L, -1)) < 0)
    failure->text = strdup(text);
done:
  forget_traceback(L);
}

// A nested call of parlua's may have given the text its line already.
[[noreturn]] static void raise_here(lua_State *L, const char *text) {
  pl_site site = pl_user_site(L);
  size_t length = strlen(site.text);
  pl_error(L, "%s", text + (length && strncmp(text, site.text, length) == 0 ? length + 2 : 0));
}

void pl_raise_failure(lua_State *L, const pl_failure *failure, int objects) {
  if (failure->value.values)
    pl_parcel_unpack(L, &failure->value, objects);
  else if (failure->text && failure->is_placed)
    lua_pushstring(L, failure->text);
  else
    raise_here(L, failure->text ? failure->text : "out of memory");
  lua_error(L);
  abort();
}

void pl_pack(lua_State *L, pl_parcel *parcel, int count, const char *subject, int origins) {
  if (pl_parcel_pack(L, parcel, count, subject, origins)) return;
  if (lua_type(L, -1) == LUA_TSTRING) raise_here(L, lua_tostring(L, -1));
  lua_error(L);
}

// ---- Constructs

pl_member *pl_member_of(lua_State *L) {
  pl_member *member = pl_context_of(L)->member;
  if (member) member->outermost->context = L;
  return member;
}

pl_member *pl_team_member(lua_State *L, const char *what) {
  pl_member *member = pl_member_of(L);
  if (member) pl_check(L, pl_check_with_team(member, what));
  return member;
}

static bool call_with_traceback(lua_State *L, int arguments, int results) {
  int handler = lua_gettop(L) - arguments;
  lua_pushcfunction(L, keep_traceback);
  lua_insert(L, handler);
  bool succeeds = lua_pcall(L, arguments, results, handler) == LUA_OK;
  lua_remove(L, handler);
  return succeeds;
}

static int note_raised_again(lua_State *L) {
  lua_rawsetp(L, LUA_REGISTRYINDEX, &raised_again_key);
  return 0;
}

bool pl_call_within(lua_State *L, pl_member *member, const char *within, int results) {
  const char *outside = member ? member->within : nullptr;
  if (member) member->within = within;
  bool succeeds = call_with_traceback(L, 0, results);
  if (!member) return succeeds;
  member->within = outside;
  member->outermost->context = L;
  if (succeeds) return true;
  // Only the traceback depends on this, and the caller may have a lock to give up.
  if (!lua_checkstack(L, 2)) return false;
  int top = lua_gettop(L);
  lua_pushcfunction(L, note_raised_again);
  lua_pushvalue(L, top);
  (void)lua_pcall(L, 1, 0, 0);
  lua_settop(L, top);
  return false;
}

void pl_abandon_team(lua_State *L, pl_member *member) {
  int error = lua_gettop(L);
  if (member) fail_with_error(L, member, true);
  lua_settop(L, error);
  lua_error(L);
  abort();
}

static int raise_status(lua_State *L) {
  pl_check(L, (pl_status)lua_tointeger(L, 1));
  return 0;
}

void pl_check_together(lua_State *L, pl_member *member, pl_status status) {
  if (status == PL_OK) return;
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  lua_pushcfunction(L, raise_status);
  lua_pushinteger(L, status);
  call_with_traceback(L, 1, 0);
  pl_abandon_team(L, member);
}

void pl_push_body_objects(lua_State *L, const pl_member *member) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, member);
}

enum { ALLOWED_CHANGES = 0 }; // a key among the body's objects

void pl_push_allowed_changes(lua_State *L, pl_member *member) {
  pl_push_body_objects(L, member);
  if (lua_rawgeti(L, -1, ALLOWED_CHANGES) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, ALLOWED_CHANGES);
  }
  lua_remove(L, -2);
}

// ---- Errands. The steps are calls of their own, so that a task costs one level of Lua's C stack.

enum { ERRAND = 1, OBJECTS };

static int open_errand(lua_State *L) {
  const pl_errand *errand = lua_touserdata(L, ERRAND);
  pl_parcel_unpack(L, errand->body, 0);
  if (!errand->is_task) {
    lua_pushvalue(L, OBJECTS);
    lua_rawsetp(L, LUA_REGISTRYINDEX, errand->member);
  }
  return 1 + errand->body->values;
}

// The body is the first object, and the variable's name is on top.
[[noreturn]] static void refuse_change(lua_State *L, const pl_errand *errand) {
  const char *name = lua_tostring(L, -1);
  lua_Debug body;
  lua_rawgeti(L, OBJECTS, 1);
  lua_getinfo(L, ">S", &body);
  if (errand->is_task)
    luaL_error(L,
               "the task at %s:%d changed its own copy of %s, so the change would be lost; return "
               "the value, or keep it in an array, which is shared",
               body.short_src, body.linedefined, name);
  luaL_error(L,
             "a thread changed its own copy of %s, so the change would be lost; make it local to "
             "the region, return the value, reduce it in a compiled omp.loop, or keep it in an "
             "array, which is shared",
             name);
  abort();
}

// Takes the errand, the objects and the results.
static int close_errand(lua_State *L) {
  const pl_errand *errand = lua_touserdata(L, ERRAND);
  pl_member *member = errand->member;
  int results = lua_gettop(L) - OBJECTS;
  if (errand->is_task)
    lua_pushnil(L);
  else
    lua_rawgeti(L, OBJECTS, ALLOWED_CHANGES);
  if (!pl_parcel_check(L, errand->body, OBJECTS, lua_gettop(L))) refuse_change(L, errand);
  lua_remove(L, -2);
  bool sends_changes = !errand->is_task && member->number == 0 && !lua_isnil(L, -1);
  if (!sends_changes &&
      (results == 0 || (results == 1 && errand->results == 1 && lua_isnil(L, -2))))
    return 0;
  lua_insert(L, OBJECTS + 1);
  if (!pl_parcel_pack(L, errand->reply, results + !errand->is_task, "the result",
                      errand->is_task ? 0 : OBJECTS))
    lua_error(L);
  if (errand->is_task && errand->body->can_change)
    pl_parcel_note_classes(L, errand->reply, lua_gettop(L), OBJECTS);
  return 0;
}

// Calls the step with the errand and the `count` values on top.
static bool take_step(lua_State *L, lua_CFunction step, pl_errand *errand, int count) {
  lua_pushcfunction(L, step);
  lua_pushlightuserdata(L, errand);
  lua_rotate(L, -count - 2, 2);
  return lua_pcall(L, count + 1, LUA_MULTRET, 0) == LUA_OK;
}

// A profile shows it under the line that defines it.
static bool call_body(lua_State *L, const pl_errand *errand) {
  int arguments = errand->body->values - 1;
  if (!pl_is_tracing()) return call_with_traceback(L, arguments, errand->results);
  lua_Debug body;
  lua_pushvalue(L, -arguments - 1);
  lua_getinfo(L, ">S", &body);
  const char *origin = pl_origin_text(body.short_src, body.linedefined, "");
  double start = pl_seconds();
  bool succeeds = call_with_traceback(L, arguments, errand->results);
  pl_trace_note(origin, errand->is_task ? "task" : "region", start, 0);
  return succeeds;
}

bool pl_run_errand(lua_State *L, pl_errand *errand) {
  pl_member *member = errand->member;
  int top = lua_gettop(L);
  bool has_room = lua_checkstack(L, LUA_MINSTACK + errand->body->values);
  bool opens = has_room && take_step(L, open_errand, errand, 0);
  bool runs = opens && call_body(L, errand);
  has_room = has_room && lua_checkstack(L, LUA_MINSTACK);
  bool succeeds = runs && has_room && take_step(L, close_errand, errand, lua_gettop(L) - top);
  if (!has_room)
    pl_fail_region(member, "stack overflow");
  else if (!succeeds)
    fail_with_error(L, member, opens && !runs);
  lua_settop(L, top);
  if (!errand->is_task) {
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, member);
  }
  return succeeds;
}
