// Named metatables. luaL_newmetatable registers one while it is still empty, so that running out of
// memory would leave all later objects with no methods, or no finalizer.
#pragma once

#include <lauxlib.h>

// Pushes the metatable. True if it is new: fill it, and then call pl_finish_metatable.
static inline bool pl_start_metatable(lua_State *L, const char *name) {
  if (luaL_getmetatable(L, name) != LUA_TNIL) return false;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushstring(L, name);
  lua_setfield(L, -2, "__name");
  return true;
}

// It stays on top, unless a finalizer has made another meanwhile.
static inline void pl_finish_metatable(lua_State *L, const char *name) {
  if (luaL_getmetatable(L, name) != LUA_TNIL) {
    lua_remove(L, -2);
    return;
  }
  lua_copy(L, -2, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, name);
}
