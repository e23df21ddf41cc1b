// OpenMP's routines, and the table of par.omp.
#include "bind/omp.h"

#include <omp.h>

#define GETTER(name, push, value)                                                                  \
  static int name(lua_State *L) {                                                                  \
    push(L, value);                                                                                \
    return 1;                                                                                      \
  }

GETTER(thread_num, lua_pushinteger, omp_get_thread_num())
GETTER(num_threads, lua_pushinteger, omp_get_num_threads())
GETTER(max_threads, lua_pushinteger, omp_get_max_threads())
GETTER(num_procs, lua_pushinteger, omp_get_num_procs())
GETTER(in_parallel, lua_pushboolean, omp_in_parallel())
GETTER(dynamic, lua_pushboolean, omp_get_dynamic())
GETTER(wtime, lua_pushnumber, omp_get_wtime())
GETTER(wtick, lua_pushnumber, omp_get_wtick())

static int set_num_threads(lua_State *L) {
  omp_set_num_threads((int)pl_check_count(L, 1, "threads", PL_MAX_THREADS));
  return 0;
}

static int set_dynamic(lua_State *L) {
  if (!lua_isboolean(L, 1)) pl_expected(L, 1, "set_dynamic", "true or false");
  omp_set_dynamic(lua_toboolean(L, 1));
  return 0;
}

// In the order of OpenMP's own numbers, which start at 1.
static const char *const schedules[] = {"static", "dynamic", "guided", "auto", nullptr};

static int set_schedule(lua_State *L) {
  omp_sched_t kind = omp_sched_static + pl_check_choice(L, 1, "schedule", schedules);
  omp_set_schedule(kind, lua_isnoneornil(L, 2) ? 0 : (int)pl_check_count(L, 2, "chunk", INT_MAX));
  return 0;
}

static int schedule(lua_State *L) {
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  kind &= ~omp_sched_monotonic;
  lua_pushstring(L, schedules[pl_min(kind, omp_sched_auto) - omp_sched_static]);
  if (chunk < 1 || kind >= omp_sched_auto) return 1;
  lua_pushinteger(L, chunk);
  return 2;
}

const luaL_Reg pl_omp_functions[] = {{"thread_num", thread_num},
                                     {"num_threads", num_threads},
                                     {"max_threads", max_threads},
                                     {"set_num_threads", set_num_threads},
                                     {"num_procs", num_procs},
                                     {"in_parallel", in_parallel},
                                     {"dynamic", dynamic},
                                     {"set_dynamic", set_dynamic},
                                     {"schedule", schedule},
                                     {"set_schedule", set_schedule},
                                     {"wtime", wtime},
                                     {"wtick", wtick},
                                     {"parallel", pl_omp_parallel},
                                     {"loop", pl_omp_loop},
                                     {"ordered", pl_omp_ordered},
                                     {"sections", pl_omp_sections},
                                     {"single", pl_omp_single},
                                     {"master", pl_omp_master},
                                     {"barrier", pl_omp_barrier},
                                     {"critical", pl_omp_critical},
                                     {"lock", pl_omp_lock},
                                     {"task", pl_omp_task},
                                     {"taskwait", pl_omp_taskwait},
                                     {}};
