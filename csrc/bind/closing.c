// When an object may let go of its resource. Lua code can run in the middle of a call that is using
// the object: a finalizer, or a metamethod of a table that parlua reads. Closing it there has no
// effect, and the collector frees it as usual.
#include "bind/context.h"

#include <string.h>

// Whether it is the collector that has called the running function, and not a script by hand.
static bool is_being_collected(lua_State *L) {
  lua_Debug frame;
  lua_getstack(L, 0, &frame);
  lua_getinfo(L, "n", &frame);
  // Lua says "hook" for a finalizer too, if a hook that is written in C has set it off.
  return *frame.namewhat == 'h' || (*frame.namewhat == 'm' && strcmp(frame.name, "__gc") == 0);
}

bool pl_may_release(lua_State *L) {
  enum { IN_FINALIZER = -1 };
  return is_being_collected(L) ||
         (lua_gc(L, LUA_GCISRUNNING) != IN_FINALIZER && pl_context_of(L)->metamethods == 0);
}

// Calls the function with the `count` values on top, for one result.
static int consult(lua_State *L, lua_CFunction function, int count) {
  luaL_checkstack(L, 2, nullptr);
  pl_context *context = pl_context_of(L);
  lua_pushcfunction(L, function);
  lua_insert(L, -count - 1);
  context->metamethods++;
  int status = lua_pcall(L, count, 1, 0);
  context->metamethods--;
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
