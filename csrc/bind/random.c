// par.random
#include "array/random.h"
#include "bind/context.h"

#include <sys/random.h>

static pl_generator *own_generator(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

static uint64_t opt_word(lua_State *L, int options, const char *name) {
  return pl_push_option(L, options, name) ? (uint64_t)pl_check_integer(L, -1, name) : 0;
}

static int random_seed(lua_State *L) {
  lua_settop(L, 2);
  pl_check_options(L, 2, (const char *const[]){"stream", "position", nullptr});
  pl_generator fresh = {(uint64_t)pl_check_integer(L, 1, "seed"), opt_word(L, 2, "stream"),
                        opt_word(L, 2, "position")};
  *own_generator(L) = fresh;
  return 0;
}

static int random_state(lua_State *L) {
  const pl_generator *generator = own_generator(L);
  lua_pushinteger(L, (lua_Integer)generator->seed);
  lua_createtable(L, 0, 2);
  lua_pushinteger(L, (lua_Integer)generator->stream);
  lua_setfield(L, -2, "stream");
  lua_pushinteger(L, (lua_Integer)generator->position);
  lua_setfield(L, -2, "position");
  return 2;
}

// From a shape, a type and a device, which start at `index`.
static pl_array *push_blank(lua_State *L, int index, pl_dtype fallback) {
  if (lua_type(L, index + 1) == LUA_TNUMBER)
    pl_error(L, "shape: expected the sizes in one table, as in {2, 3}");
  pl_shape shape = pl_check_shape(L, index);
  pl_dtype dtype = pl_opt_dtype(L, index + 1, fallback);
  if (pl_is_float(dtype) != pl_is_float(fallback))
    pl_expected(L, index + 1, "dtype",
                pl_is_float(fallback) ? "\"f32\" or \"f64\"" : "an integer type or \"bool\"");
  pl_device *device = pl_opt_device(L, index + 2);
  pl_array *array = pl_push_array(L);
  PL_CALL(L, device, pl_array_new(array, device, dtype, &shape));
  return array;
}

static int random_uniform(lua_State *L) {
  pl_check(L, pl_draw_uniform(push_blank(L, 1, PL_F64), own_generator(L)));
  return 1;
}

static int random_normal(lua_State *L) {
  pl_check(L, pl_draw_normal(push_blank(L, 1, PL_F64), own_generator(L)));
  return 1;
}

static int random_integers(lua_State *L) {
  lua_Integer low = pl_check_integer(L, 1, "low"), high = pl_check_integer(L, 2, "high");
  if (low > high) pl_error(L, "integers: expected low <= high, got %lld and %lld", low, high);
  pl_array *array = push_blank(L, 3, PL_I64);
  pl_check_element(L, 1, "low", array->dtype);
  pl_check_element(L, 2, "high", array->dtype);
  pl_check(L, pl_draw_integers(array, own_generator(L), low, high));
  return 1;
}

int pl_open_random(lua_State *L) {
  static const luaL_Reg functions[] = {{"seed", random_seed},         {"state", random_state},
                                       {"uniform", random_uniform},   {"normal", random_normal},
                                       {"integers", random_integers}, {}};
  luaL_newlibtable(L, functions);
  pl_generator *generator = lua_newuserdatauv(L, sizeof *generator, 0);
  *generator = (pl_generator){};
  if (getentropy(&generator->seed, sizeof generator->seed) != 0)
    pl_error(L, "random: the system gave no seed");
  luaL_setfuncs(L, functions, 1);
  return 1;
}
