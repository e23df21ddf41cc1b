// How a kind of userdata reaches other threads' Lua states. Its metatable has the address of a
// pl_sharing, as a light userdata in the field PL_SHARING_FIELD.
#pragma once

#include <lua.h>

#define PL_SHARING_FIELD "__share"

typedef struct {
  // Gives a token that keeps the resource alive and belongs to no state. It may raise.
  void *(*hold)(lua_State *L, int index);
  // Pushes an object for the same resource, in any state and on any thread. It may raise.
  void (*push)(lua_State *L, void *token);
  void (*release)(void *token);
} pl_sharing;

// For the metatable on top.
static inline void pl_set_sharing(lua_State *L, const pl_sharing *sharing) {
  lua_pushlightuserdata(L, (void *)sharing);
  lua_setfield(L, -2, PL_SHARING_FIELD);
}
