#include "mpi/arguments.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void pl_mpi_error(lua_State *L, const char *format, ...) {
  parlua_open(L)->where(L);
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  lua_concat(L, 2);
  lua_error(L);
  abort(); // Lua does not declare that lua_error never returns
}

void pl_require(lua_State *L, const char *module) {
  lua_getglobal(L, "require");
  lua_pushstring(L, module);
  lua_call(L, 1, 1);
}

// Pushes a function of parlua.core, and then the value. So both modules word their errors alike.
static void push_core_call(lua_State *L, const char *name, int index) {
  bool is_absent = lua_isnone(L, index);
  index = lua_absindex(L, index);
  pl_require(L, "parlua.core");
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
  if (is_absent)
    lua_pushnil(L);
  else
    lua_pushvalue(L, index);
}

void pl_mpi_expected(lua_State *L, int index, const char *what, const char *expected) {
  push_core_call(L, "describe", index);
  lua_call(L, 1, 1);
  pl_mpi_error(L, "%s: expected %s, got %s", what, expected, lua_tostring(L, -1));
}

void pl_mpi_raise_code(lua_State *L, int code) {
  char text[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(code, text, &length);
  pl_mpi_error(L, "MPI failed: %s", text);
}

static int check_between(lua_State *L, int index, const char *what, const char *noun, int least,
                         int most) {
  int is_whole = 0;
  lua_Integer value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_whole) : 0;
  if (is_whole && value >= least && value <= most) return (int)value;
  index = lua_absindex(L, index);
  if (lua_isnone(L, index)) lua_settop(L, index);
  pl_mpi_expected(L, index, what, lua_pushfstring(L, "%s from %d to %d", noun, least, most));
}

int pl_check_int(lua_State *L, int index, const char *what, int least, int most) {
  return check_between(L, index, what, "a whole number", least, most);
}

int pl_check_rank(lua_State *L, int index, const char *what, const pl_comm *comm) {
  return check_between(L, index, what, "a rank", 0, comm->size - 1);
}

int pl_check_dest(lua_State *L, int index, const pl_comm *comm) {
  bool is_nobody = !lua_toboolean(L, index) && lua_isboolean(L, index);
  return is_nobody ? MPI_PROC_NULL : pl_check_rank(L, index, "dest", comm);
}

int pl_check_source(lua_State *L, int index, const pl_comm *comm) {
  if (lua_toboolean(L, index)) return pl_check_rank(L, index, "source", comm);
  return lua_isboolean(L, index) ? MPI_PROC_NULL : MPI_ANY_SOURCE;
}

int pl_opt_tag(lua_State *L, int index, int fallback) {
  return lua_isnoneornil(L, index) ? fallback
                                   : pl_check_int(L, index, "tag", 0, pl_mpi.largest_tag);
}

void pl_check_length(lua_State *L, int index, const char *what, int length, const char *of) {
  if (lua_istable(L, index) && lua_rawlen(L, index) == (size_t)length) return;
  index = lua_absindex(L, index);
  if (lua_isnone(L, index)) lua_settop(L, index);
  const char *expected = lua_pushfstring(L, "a list of %d, one for each %s", length, of);
  if (!lua_istable(L, index)) pl_mpi_expected(L, index, what, expected);
  pl_mpi_error(L, "%s: expected %s, got a list of %I", what, expected,
               (lua_Integer)lua_rawlen(L, index));
}

static bool has_only(lua_State *L, int index, const char *const *known) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
    const char *const *name = known;
    while (*name && strcmp(*name, key) != 0) name++;
    if (!*name) return false;
  }
  return true;
}

void pl_mpi_check_options(lua_State *L, int index, const char *const *known) {
  if (lua_isnoneornil(L, index) || (lua_istable(L, index) && has_only(L, index, known))) return;
  push_core_call(L, "check_options", index);
  int count = 0;
  while (known[count]) lua_pushstring(L, known[count++]);
  lua_call(L, 1 + count, 0);
}

bool pl_check_switch(lua_State *L, int index, const char *what) {
  if (!lua_isboolean(L, index)) pl_mpi_expected(L, index, what, "true or false");
  return lua_toboolean(L, index);
}
