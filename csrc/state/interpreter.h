// Lua states for threads.
#pragma once

#include <lua.h>

// A state with the standard libraries, which finds modules as `like` does: by the same paths and
// preloaded functions. nullptr when memory has run out.
lua_State *pl_interpreter_new(lua_State *like);
