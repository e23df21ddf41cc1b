// Checks of arguments, and errors, which cite the user's line.
#pragma once

#include "mpi/comm.h"
#include "state/closing.h"
#include "state/metatable.h"

// Pushes the module.
void pl_require(lua_State *L, const char *module);

// Takes the formats of lua_pushfstring.
[[noreturn]] void pl_mpi_error(lua_State *L, const char *format, ...);
// Raises "<what>: expected <expected>, got <the value at index>".
[[noreturn]] void pl_mpi_expected(lua_State *L, int index, const char *what, const char *expected);

[[noreturn]] void pl_mpi_raise_code(lua_State *L, int code);
// Raises MPI's own words, unless the code is MPI_SUCCESS.
static inline void pl_mpi_check(lua_State *L, int code) {
  if (code != MPI_SUCCESS) pl_mpi_raise_code(L, code);
}

int pl_check_int(lua_State *L, int index, const char *what, int least, int most);
int pl_check_rank(lua_State *L, int index, const char *what, const pl_comm *comm);
// `false` is nobody: MPI_PROC_NULL.
int pl_check_dest(lua_State *L, int index, const pl_comm *comm);
// The same, and nil is MPI_ANY_SOURCE.
int pl_check_source(lua_State *L, int index, const pl_comm *comm);
int pl_opt_tag(lua_State *L, int index, int fallback);
// Raises unless the value is a table of that length.
void pl_check_length(lua_State *L, int index, const char *what, int length, const char *of);

// Accepts nil, or a table whose keys are all in `known`, which ends with nullptr.
void pl_mpi_check_options(lua_State *L, int index, const char *const *known);
bool pl_check_switch(lua_State *L, int index, const char *what);
