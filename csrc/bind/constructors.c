// par.array, par.zeros and the other ways to make an array. Each fills real memory at once.
#include "bind/context.h"

#include <float.h>
#include <math.h>

static pl_array *push_new(lua_State *L, pl_device *device, pl_dtype dtype, const pl_shape *shape) {
  pl_array *array = pl_push_array(L);
  PL_CALL(L, device, pl_array_new(array, device, dtype, shape));
  return array;
}

static int par_array(lua_State *L) {
  if (pl_test_array(L, 1))
    pl_error(L, "values: got an array; :copy(), :astype(dtype) and :to(device) copy one");
  if (lua_isnoneornil(L, 1)) pl_expected(L, 1, "values", "a table of numbers or booleans");
  pl_dtype dtype = pl_opt_dtype(L, 2, PL_DTYPE_COUNT);
  pl_push_from_table(L, 1, dtype, pl_opt_device(L, 3));
  return 1;
}

// The arguments are a shape, a value, a type and a device.
static int push_full(lua_State *L, pl_dtype fallback) {
  pl_shape shape = pl_check_shape(L, 1);
  pl_dtype dtype = pl_opt_dtype(L, 3, fallback);
  pl_scalar value = pl_check_element(L, 2, "value", dtype);
  pl_array *array = push_new(L, pl_opt_device(L, 4), dtype, &shape);
  PL_CALL(L, array->device, pl_array_fill(array, value));
  return 1;
}

static int par_full(lua_State *L) {
  pl_scalar value;
  pl_dtype type = PL_F64;
  pl_to_scalar(L, 2, &value, &type);
  return push_full(L, type);
}

static int push_level(lua_State *L, int level) {
  if (lua_type(L, 2) == LUA_TNUMBER)
    pl_error(L, "shape: expected the sizes in one table, as in {2, 3}");
  if (lua_gettop(L) == 0) pl_check_shape(L, 1);
  lua_pushinteger(L, level);
  lua_insert(L, 2);
  return push_full(L, PL_F64);
}

static int par_zeros(lua_State *L) { return push_level(L, 0); }
static int par_ones(lua_State *L) { return push_level(L, 1); }

typedef struct {
  pl_dtype type; // PL_I64 or PL_F64
  pl_scalar first, step, last;
  int64_t count;
} sequence;

static void check_held(lua_State *L, pl_scalar value, pl_dtype type, pl_dtype dtype) {
  pl_push_scalar(L, value, type);
  pl_check_element(L, -1, "the sequence", dtype);
  lua_pop(L, 1);
}

// A type and a device are the fourth and fifth arguments.
static int push_sequence(lua_State *L, sequence of) {
  pl_dtype dtype = pl_opt_dtype(L, 4, of.type);
  if (of.count > 0) check_held(L, of.first, of.type, dtype);
  if (of.count > 1) check_held(L, of.last, of.type, dtype);
  if (of.count > 2 && of.type == PL_F64)
    check_held(L, (pl_scalar){.f64 = of.first.f64 + of.step.f64}, PL_F64, dtype);
  pl_array *array = push_new(L, pl_opt_device(L, 5), dtype, &(pl_shape){1, {of.count}});
  PL_CALL(L, array->device, pl_array_count(array, of.type, of.first, of.step, of.last));
  return 1;
}

static double check_finite(lua_State *L, int index, const char *what) {
  double value = pl_check_number(L, index, what);
  if (!isfinite(value)) pl_expected(L, index, what, "a finite number");
  return value;
}

static int64_t check_count(lua_State *L, double steps) {
  if (steps >= (double)PL_MAX_ELEMENTS)
    pl_error(L, "range is too large: the limit is 2^56 elements");
  return steps < 0 ? 0 : (int64_t)steps + 1;
}

int64_t pl_count_steps(lua_State *L, int index, int64_t first, int64_t step) {
  pl_scalar limit;
  pl_dtype type;
  if (!pl_to_scalar(L, index, &limit, &type) || type == PL_BOOL ||
      (type == PL_F64 && isnan(limit.f64)))
    pl_expected(L, index, "last", "a number");
  if (type == PL_F64) limit.f64 = step > 0 ? floor(limit.f64) : ceil(limit.f64);
  int64_t last = pl_scalar_cast(limit, type, PL_I64).i64;
  if (step > 0 ? last < first : last > first) return 0;
  uint64_t steps = (uint64_t)pl_max(first, last) - (uint64_t)pl_min(first, last);
  if (step != 1) steps /= step > 0 ? (uint64_t)step : 0 - (uint64_t)step;
  if (steps >= PL_MAX_ELEMENTS) pl_error(L, "the range is too large: the limit is 2^56");
  return (int64_t)steps + 1;
}

static sequence integer_range(lua_State *L, int64_t first, int64_t step) {
  int64_t count = pl_count_steps(L, 2, first, step);
  pl_scalar last = {.u64 = (uint64_t)first + (uint64_t)(count - 1) * (uint64_t)step};
  return (sequence){PL_I64, {.i64 = first}, {.i64 = step}, last, count};
}

static sequence float_range(lua_State *L, double first, double last, double step) {
  // 0.3 / 0.1 falls just short of 3, yet par.range(0, 0.3, 0.1) is meant to end at 0.3.
  double slack = fmin(4 * DBL_EPSILON * fmax(fabs(first), fabs(last)) / fabs(step), 0.25);
  int64_t count = check_count(L, floor((last - first) / step + slack));
  double end = first + (double)(count - 1) * step;
  if (count > 1 && fabs((end - last) / step) <= slack) end = last;
  return (sequence){PL_F64, {.f64 = first}, {.f64 = step}, {.f64 = end}, count};
}

// As in a numeric `for`, an integer start and step make integers.
static int par_range(lua_State *L) {
  double first = check_finite(L, 1, "first"), last = check_finite(L, 2, "last");
  bool has_step = !lua_isnoneornil(L, 3);
  double step = has_step ? check_finite(L, 3, "step") : 1;
  if (step == 0) pl_expected(L, 3, "step", "a number other than 0");
  if (lua_isinteger(L, 1) && (!has_step || lua_isinteger(L, 3)))
    return push_sequence(L, integer_range(L, lua_tointeger(L, 1), luaL_optinteger(L, 3, 1)));
  return push_sequence(L, float_range(L, first, last, step));
}

static int par_linspace(lua_State *L) {
  double first = check_finite(L, 1, "first"), last = check_finite(L, 2, "last");
  int64_t count = pl_check_integer(L, 3, "count");
  if (count < 0) pl_expected(L, 3, "count", "0 or more");
  if (count == 1) last = first;
  double step = (last - first) / (double)pl_max(count - 1, 1);
  if (!isfinite(step)) pl_error(L, "linspace: the distance from first to last overflows");
  return push_sequence(L, (sequence){PL_F64, {.f64 = first}, {.f64 = step}, {.f64 = last}, count});
}

static int par_frombytes(lua_State *L) {
  if (lua_type(L, 1) != LUA_TSTRING) pl_expected(L, 1, "bytes", "a string");
  size_t size;
  const char *bytes = lua_tolstring(L, 1, &size);
  pl_dtype dtype = pl_opt_dtype(L, 2, PL_U8);
  pl_shape shape = lua_isnoneornil(L, 3)
                       ? (pl_shape){1, {pl_ceil_div((int64_t)size, pl_dtype_size(dtype))}}
                       : pl_check_shape(L, 3);
  pl_check(L, pl_shape_check(&shape));
  lua_Integer needed = pl_shape_size(&shape) * pl_dtype_size(dtype);
  if ((size_t)needed != size)
    pl_error(L, "bytes: expected %lld for %s %s, got %zu", needed, pl_dtype_name(dtype),
             pl_shape_format(&shape).text, size);
  for (size_t i = 0; dtype == PL_BOOL && i < size; i++)
    if (bytes[i] & ~1)
      pl_error(L, "bytes: bool cannot hold %d, at byte %zu", bytes[i] & 255, i + 1);
  pl_device *device = pl_opt_device(L, 4);
  pl_array *array = push_new(L, device, dtype, &shape);
  if (size > 0)
    pl_check(L, device->backend->copy(device, pl_array_data(array), bytes, size, PL_TO_DEVICE));
  return 1;
}

void pl_add_constructors(lua_State *L) {
  static const luaL_Reg functions[] = {{"array", par_array},         {"zeros", par_zeros},
                                       {"ones", par_ones},           {"full", par_full},
                                       {"range", par_range},         {"linspace", par_linspace},
                                       {"frombytes", par_frombytes}, {}};
  luaL_setfuncs(L, functions, 0);
}
