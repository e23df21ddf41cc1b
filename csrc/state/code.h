// What a state remembers of functions' bytecode, by its hash, so that it reads each only once.
#pragma once

#include <lua.h>

typedef struct {
  const char *bytes;
  size_t size;
  lua_Integer key;
} pl_code;

pl_code pl_code_of(const char *bytes, size_t size);

// Each pushes a table that has, at the number of an upvalue that may be the function's environment,
// the list of names that it and the functions inside it read or write there, with each name as a
// key too. An upvalue that is used in any other way has none. At 0 it has whether they assign to
// any upvalue or global. The first pushes nothing if the code is new to this state.
bool pl_push_known_globals(lua_State *L, pl_code code);
void pl_push_globals(lua_State *L, pl_code code);

// Pushes a new closure, whose upvalues are its own and have yet to be set.
void pl_push_closure(lua_State *L, pl_code code);
