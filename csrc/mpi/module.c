// parlua.mpi_core. Loading it starts nothing.
#include "mpi/arguments.h"
#include "mpi/caller.h"
#include "mpi/request.h"

#include <pthread.h>
#include <string.h>

static pl_comm *world, *self;

static void wrap_predefined() {
  world = pl_comm_new(MPI_COMM_WORLD, nullptr);
  self = pl_comm_new(MPI_COMM_SELF, nullptr);
}

// The __index of par.mpi.
static int start_on_first_use(lua_State *L) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  luaL_checktype(L, 1, LUA_TTABLE);
  const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
  if (strcmp(key, "world") != 0 && strcmp(key, "self") != 0) return 0;
  pl_mpi_start(L);
  pthread_once(&once, wrap_predefined);
  if (!world || !self) pl_mpi_error(L, "out of memory");
  pl_push_comm(L, world);
  lua_setfield(L, 1, "world");
  pl_push_comm(L, self);
  lua_setfield(L, 1, "self");
  lua_getfield(L, 1, key);
  return 1;
}

static int processor_name(lua_State *L) {
  lua_getfield(L, lua_upvalueindex(1), "world");
  lua_pushstring(L, pl_mpi.processor_name);
  return 1;
}

static int wtime(lua_State *L) {
  lua_getfield(L, lua_upvalueindex(1), "world");
  if (pl_mpi.has_ended) pl_mpi_check_usable(L);
  lua_pushnumber(L, MPI_Wtime());
  return 1;
}

// Gives `mpi`, which is par.mpi, and the communicators' `methods`.
__attribute__((visibility("default"))) int luaopen_parlua_mpi_core(lua_State *L) {
  static const luaL_Reg starters[] = {{"processor_name", processor_name}, {"wtime", wtime}, {}};
  pl_study_calls(L);
  lua_newtable(L);
  pl_open_comms(L);
  lua_setfield(L, -2, "methods");

  lua_newtable(L);
  pl_open_requests(L);
  lua_pushvalue(L, -1);
  luaL_setfuncs(L, starters, 1);
  lua_newtable(L);
  lua_pushcfunction(L, start_on_first_use);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
  lua_setfield(L, -2, "mpi");
  return 1;
}
