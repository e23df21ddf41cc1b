// What the caller of a method does with its results. A status costs a third of a small receive, and
// most calls drop it.
#pragma once

#include <lua.h>

// Comes before the other, which until then gives true.
void pl_study_calls(lua_State *L);
// Whether the running C function's caller keeps its result at that position, from 1.
bool pl_is_result_kept(lua_State *L, int position);
