// When an object may let go of its resource. Lua code can run in the middle of a call that is using
// the object: a finalizer, or a metamethod of a table that parlua reads. Closing it there has no
// effect, and the collector frees it as usual. Both modules link this.
#pragma once

#include <lauxlib.h>

// Every `close`, `__close` and `__gc` asks this first about its argument, and does nothing if it
// is false.
bool pl_may_release(lua_State *L);
// Whether it is the collector that has called the running function, and not a script by hand.
bool pl_is_being_collected(lua_State *L);

// As lua_getfield, lua_geti and lua_len, for a user's table, whose metamethods then close nothing.
int pl_get_field(lua_State *L, int index, const char *name);
int pl_get_element(lua_State *L, int index, lua_Integer position);
void pl_push_length(lua_State *L, int index);
