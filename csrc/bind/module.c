// The entry point of parlua.core.
#include "bind/compiled.h"
#include "core/fork.h"
#include "core/stats.h"

#include <stdio.h>

static const char context_key;

pl_context *pl_context_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &context_key);
  pl_context *context = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return context;
}

static int core_set_library(lua_State *L) {
  pl_context *context = pl_context_of(L);
  snprintf(context->library, sizeof context->library, "%s", pl_check_text(L, 1, "library"));
  return 0;
}

static int core_raise(lua_State *L) { pl_error(L, "%s", luaL_checkstring(L, 1)); }

// Takes the value, its name, and what was expected of it.
static int core_expected(lua_State *L) {
  pl_expected(L, 1, luaL_checkstring(L, 2), luaL_checkstring(L, 3));
}

static int core_describe(lua_State *L) {
  pl_describe(L, 1);
  return 1;
}

static int core_is_array(lua_State *L) {
  lua_pushboolean(L, pl_test_array(L, 1) != nullptr);
  return 1;
}

// Takes the options, and then the keys that they may have.
static int core_check_options(lua_State *L) {
  const char *known[32] = {};
  for (int i = 2; i <= lua_gettop(L) && i <= PL_COUNT(known); i++)
    known[i - 2] = luaL_checkstring(L, i);
  pl_check_options(L, 1, known);
  return 0;
}

// Whether nothing has run since this state last built an expression.
static int core_ends_idle(lua_State *L) {
  lua_pushboolean(L, pl_context_of(L)->moved_at_expression == pl_stats[PL_BYTES_MOVED]);
  return 1;
}

// Calls a function whose <close> variables must be closed. In a coroutine, a yield or an error
// would leave them open.
static int core_call(lua_State *L) {
  luaL_checkany(L, 1);
  if (!lua_isyieldable(L))
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET); // which keeps an error's traceback
  else if (lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) != LUA_OK)
    lua_error(L);
  return lua_gettop(L);
}

const luaL_Reg pl_core_functions[] = {{"set_library", core_set_library},
                                      {"raise", core_raise},
                                      {"describe", core_describe},
                                      {"is_array", core_is_array},
                                      {"check_options", core_check_options},
                                      {"expected", core_expected},
                                      {"ends_idle", core_ends_idle},
                                      {"call", core_call},
                                      {"uncounted", pl_uncounted},
                                      {"has_terminal", pl_has_terminal},
                                      {"read_line", pl_read_line},
                                      {"tune_prompt", pl_tune_prompt},
                                      {"note_stage", pl_note_stage},
                                      {"has_blas", pl_has_blas},
                                      {"open_cuda", pl_open_cuda},
                                      {"make_stencil", pl_make_stencil},
                                      {"open_filters", pl_open_filters},
                                      {"open_geometry", pl_open_geometry},
                                      {"open_image", pl_open_image},
                                      {"open_levels", pl_open_levels},
                                      {"open_selection", pl_open_selection},
                                      {"open_profiling", pl_open_profiling},
                                      {"open_random", pl_open_random},
                                      {"open_kinds", pl_open_kinds},
                                      {}};

static void add_library(lua_State *L, const char *name, const luaL_Reg *functions) {
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  lua_setfield(L, -2, name);
}

__attribute__((visibility("default"))) int luaopen_parlua_core(lua_State *L) {
  static const luaL_Reg compiling[] = {{"parallel_for", pl_parallel_for},
                                       {"map", pl_map},
                                       {"reduce", pl_reduce},
                                       {"scan", pl_scan_with},
                                       {}};
  luaL_checkversion(L);
  pl_guard_forks();
  if (!pl_context_of(L)) {
    *(pl_context *)lua_newuserdatauv(L, sizeof(pl_context), 0) = (pl_context){};
    lua_rawsetp(L, LUA_REGISTRYINDEX, &context_key);
  }
  lua_newtable(L);
  luaL_setfuncs(L, pl_core_functions, 0);
  add_library(L, "atomic", pl_atomic_functions);
  add_library(L, "omp", pl_omp_functions);

  pl_open_arrays(L);
  lua_setfield(L, -2, "methods");
  pl_open_foreign(L);

  lua_newtable(L);
  pl_add_constructors(L);
  luaL_setfuncs(L, (const luaL_Reg[]){{"concat", pl_concat}, {"stack", pl_stack}, {}}, 0);
  pl_add_npy(L);
  pl_add_devices(L);
  pl_add_measuring(L);
  luaL_setfuncs(L, compiling, 0);
  lua_pushcfunction(L, pl_list_files);
  lua_setfield(L, -2, "files");
  lua_setfield(L, -2, "functions");
  return 1;
}
