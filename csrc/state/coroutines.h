// Lua keeps a hook for each coroutine, and no list of them. A thread's state gets such a list.
#pragma once

#include <lua.h>

// For a new state that has its standard libraries. It may raise an error.
void pl_list_coroutines(lua_State *L);

// Sets a count hook in that state and all its coroutines, or with 0 clears it. Any thread may call.
void pl_hook_coroutines(lua_State *L, lua_Hook hook, int count);
