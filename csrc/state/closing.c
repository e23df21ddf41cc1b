#include "state/closing.h"

#include <string.h>

// The registry's field that is true while such a metamethod runs.
#define CONSULTING "parlua.consulting"

static bool is_consulting(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, CONSULTING);
  bool is_set = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_set;
}

static void set_consulting(lua_State *L, bool is_set) {
  lua_pushboolean(L, is_set);
  lua_setfield(L, LUA_REGISTRYINDEX, CONSULTING);
}

bool pl_is_being_collected(lua_State *L) {
  lua_Debug frame;
  lua_getstack(L, 0, &frame);
  lua_getinfo(L, "n", &frame);
  // Lua says "hook" for a finalizer too, if a hook that is written in C has set it off.
  return *frame.namewhat == 'h' || (*frame.namewhat == 'm' && strcmp(frame.name, "__gc") == 0);
}

// Whether the value on top is the object, or leads to it: as a kernel does to its module, or as a
// list of objects does. It is popped.
static bool leads_to(lua_State *L, const void *object) {
  int top = lua_gettop(L);
  bool found = lua_touserdata(L, top) == object;
  if (!found && lua_type(L, top) == LUA_TUSERDATA) {
    lua_getiuservalue(L, top, 1);
    found = lua_touserdata(L, -1) == object;
  }
  for (int i = 1; !found && lua_istable(L, top) && lua_rawgeti(L, top, i) == LUA_TUSERDATA; i++) {
    found = lua_touserdata(L, -1) == object;
    lua_pop(L, 1);
  }
  lua_settop(L, top - 1);
  return found;
}

// A script can take a dead object back, from a weak table's keys or from another finalizer, and
// pass it to the very call that the collector has now interrupted.
static bool is_in_use(lua_State *L) {
  enum { DEEPEST = 4 }; // the call itself, and what it has called to read a table
  const void *object = lua_touserdata(L, 1);
  lua_Debug frame;
  for (int level = 1; level <= DEEPEST && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "f", &frame);
    bool is_c = lua_iscfunction(L, -1);
    lua_pop(L, 1);
    for (int slot = 1; is_c && lua_getlocal(L, &frame, slot); slot++)
      if (leads_to(L, object)) return true;
  }
  return false;
}

bool pl_may_release(lua_State *L) {
  enum { IN_FINALIZER = -1 };
  if (!pl_is_being_collected(L))
    return lua_gc(L, LUA_GCISRUNNING) != IN_FINALIZER && !is_consulting(L);
  if (!is_in_use(L)) return true;
  if (lua_getmetatable(L, 1)) lua_setmetatable(L, 1); // so that it is finalized again
  return false;
}

// Calls the function with the `count` values on top, for one result.
static int consult(lua_State *L, lua_CFunction function, int count) {
  luaL_checkstack(L, 2, nullptr);
  bool before = is_consulting(L);
  lua_pushcfunction(L, function);
  lua_insert(L, -count - 1);
  set_consulting(L, true);
  int status = lua_pcall(L, count, 1, 0);
  set_consulting(L, before);
  return status == LUA_OK ? lua_type(L, -1) : lua_error(L);
}

static bool has_metatable(lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) return false;
  lua_pop(L, 1);
  return true;
}

static int get(lua_State *L) {
  lua_gettable(L, 1);
  return 1;
}

// The key is on top.
static int get_with_metatable(lua_State *L, int table) {
  lua_pushvalue(L, table);
  lua_insert(L, -2);
  return consult(L, get, 2);
}

int pl_get_field(lua_State *L, int index, const char *name) {
  if (!has_metatable(L, index)) return lua_getfield(L, index, name);
  index = lua_absindex(L, index);
  lua_pushstring(L, name);
  return get_with_metatable(L, index);
}

int pl_get_element(lua_State *L, int index, lua_Integer position) {
  if (!has_metatable(L, index)) return lua_geti(L, index, position);
  index = lua_absindex(L, index);
  lua_pushinteger(L, position);
  return get_with_metatable(L, index);
}

static int measure(lua_State *L) {
  lua_len(L, 1);
  return 1;
}

void pl_push_length(lua_State *L, int index) {
  if (!has_metatable(L, index)) {
    lua_len(L, index);
    return;
  }
  lua_pushvalue(L, index);
  consult(L, measure, 1);
}
