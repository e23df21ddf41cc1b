// Counters, the clock, and generated source.
#include "bind/context.h"
#include "core/stats.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

static int par_stats(lua_State *L) {
  static const char *const known[] = {"reset", nullptr};
  static const char *const names[PL_STAT_COUNT] = {[PL_LAUNCHES] = "launches",
                                                   [PL_COMPILES] = "compiles",
                                                   [PL_CACHE_HITS] = "cache_hits",
                                                   [PL_BYTES_MOVED] = "bytes_moved",
                                                   [PL_BYTES_IN_USE] = "bytes_in_use",
                                                   [PL_BYTES_PEAK] = "bytes_peak",
                                                   [PL_KERNELS_LOADED] = "kernels_loaded"};
  pl_check_options(L, 1, known);
  bool reset = pl_opt_switch(L, 1, "reset", false);
  lua_createtable(L, 0, PL_STAT_COUNT + 1);
  for (pl_stat stat = 0; stat < PL_STAT_COUNT; stat++) {
    lua_pushinteger(L, pl_stats[stat]);
    lua_setfield(L, -2, names[stat]);
    if (reset && stat != PL_BYTES_IN_USE && stat != PL_KERNELS_LOADED)
      pl_stats[stat] = stat == PL_BYTES_PEAK ? pl_stats[PL_BYTES_IN_USE] : 0;
  }
  pl_context *context = pl_context_of(L);
  lua_pushinteger(L, context->expressions);
  lua_setfield(L, -2, "expressions");
  if (reset) context->expressions = 0;
  return 1;
}

// Calls a function whose work is parlua's own affair, and so is not to show in the counters.
int pl_uncounted(lua_State *L) {
  int64_t launches = pl_stats[PL_LAUNCHES], moved = pl_stats[PL_BYTES_MOVED];
  int64_t peak = pl_stats[PL_BYTES_PEAK];
  luaL_checkany(L, 1);
  int outcome = lua_pcall(L, lua_gettop(L) - 1, 1, 0);
  pl_stats[PL_LAUNCHES] = launches;
  pl_stats[PL_BYTES_MOVED] = moved;
  pl_stats[PL_BYTES_PEAK] = pl_max(peak, pl_stats[PL_BYTES_IN_USE]);
  return outcome == LUA_OK ? 1 : lua_error(L);
}

static int par_clock(lua_State *L) {
  lua_pushnumber(L, pl_seconds());
  return 1;
}

// In naps, so that Ctrl-C or another thread's failure ends it.
static int par_sleep(lua_State *L) {
  const double longest_nap = 0.02;
  double left = pl_check_number(L, 1, "seconds"), end = pl_seconds() + left;
  if (!(left >= 0)) pl_expected(L, 1, "seconds", "a number that is 0 or more");
  pl_watch watch = pl_watch_hook(L);
  uintptr_t at_start = watch.look(watch.subject);
  while ((left = end - pl_seconds()) > 0) {
    nanosleep(&(struct timespec){0, (long)(1e9 * fmin(left, longest_nap))}, nullptr);
    if (watch.look(watch.subject) != at_start) pl_check(L, PL_INTERRUPTED);
  }
  return 0;
}

static pl_status write_source(pl_array *array, pl_reduction *how, pl_array *result,
                              pl_bytes *text) {
  FILE *out = pl_open_bytes(text);
  if (!out) return pl_out_of_memory();
  if (how) how->listing = out;
  pl_status status = how ? pl_array_reduce(result, array, how) : pl_array_print_source(array, out);
  return fclose(out) == 0 ? status : pl_out_of_memory();
}

static int par_source(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "source");
  pl_reduction how = {};
  bool reduces = !lua_isnoneornil(L, 2);
  if (reduces) {
    how.reducer = pl_check_choice(L, 2, "reduction", pl_reducer_names);
    pl_check_reduction(L, 3, array, &how);
  }
  pl_bytes *text = pl_push_bytes(L);
  pl_check(L, write_source(array, reduces ? &how : nullptr, pl_push_array(L), text));
  lua_pushlstring(L, text->data, text->size);
  return 1;
}

void pl_add_measuring(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"stats", par_stats}, {"clock", par_clock}, {"sleep", par_sleep}, {"source", par_source}, {}};
  luaL_setfuncs(L, functions, 0);
}
