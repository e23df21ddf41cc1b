// Lua states for threads.
#pragma once

#include <lua.h>
#include <stdatomic.h>

// A state with the standard libraries, which finds modules as `like` does: by the same paths and
// preloaded functions. nullptr when memory has run out.
lua_State *pl_interpreter_new(lua_State *like);

// Runs `study` in a state of its own, where no script can have moved Lua's functions, unless that
// has worked before in this process. It raises in `L` if memory runs out.
void pl_study_once(lua_State *L, atomic_bool *is_done, lua_CFunction study);
