// a:sum() and its kin.
#include "bind/context.h"

static unsigned check_axes(lua_State *L, int index, int ndim) {
  if (!lua_istable(L, index)) return 1U << pl_check_axis(L, index, ndim);
  unsigned axes = 0;
  for (int i = pl_check_list(L, index, "axes", PL_MAX_DIMS); i > 0; i--) {
    lua_rawgeti(L, index, i);
    int axis = pl_check_axis(L, -1, ndim);
    if (axes >> axis & 1) pl_error(L, "axes: axis %d is named twice", axis + 1);
    axes |= 1U << axis;
    lua_pop(L, 1);
  }
  return axes;
}

static bool is_options(lua_State *L, int index) {
  return lua_istable(L, index) && lua_rawlen(L, index) == 0;
}

bool pl_check_reduction(lua_State *L, int index, const pl_array *array, pl_reduction *how) {
  static const char *const known[] = {"ddof", "keepdims", nullptr};
  int ndim = array->layout.shape.ndim;
  if (lua_type(L, index + 1) == LUA_TNUMBER)
    pl_error(L, "axes: expected several in one table, as in {1, 2}");
  if ((how->reducer == PL_MIN || how->reducer == PL_MAX) &&
      (pl_test_array(L, index) || (lua_type(L, index) == LUA_TNUMBER && !lua_isinteger(L, index) &&
                                   lua_tonumber(L, index) != (double)lua_tointeger(L, index))))
    pl_expected(L, index, "axis",
                "a whole number (par.minimum and par.maximum compare two operands)");
  bool has_axes = !lua_isnoneornil(L, index) && !is_options(L, index);
  how->axes = has_axes ? check_axes(L, index, ndim) : (1U << ndim) - 1;
  if (has_axes && pl_finds_position(how->reducer) && __builtin_popcount(how->axes) > 1)
    pl_error(L, "%s: expected one axis or none, got several", pl_reducer_names[how->reducer]);

  int options = is_options(L, index) ? index : index + 1;
  pl_check_options(L, options,
                   how->reducer == PL_VAR || how->reducer == PL_STD ? known : known + 1);
  how->keep_dims = pl_opt_switch(L, options, "keepdims", false);
  if (pl_push_option(L, options, "ddof")) {
    how->ddof = pl_check_integer(L, -1, "ddof");
    if (how->ddof < 0) pl_expected(L, -1, "ddof", "0 or more");
    lua_pop(L, 1);
  }
  if (how->keep_dims && !has_axes && pl_finds_position(how->reducer))
    pl_error(L, "%s: keepdims needs an axis", pl_reducer_names[how->reducer]);
  return has_axes || how->keep_dims;
}

// Pushes one index an axis.
static int push_position(lua_State *L, const pl_shape *shape, int64_t position) {
  int64_t below = pl_shape_size(shape);
  for (int axis = 0; axis < shape->ndim; axis++) {
    below /= shape->extent[axis];
    lua_pushinteger(L, (position - 1) / below % shape->extent[axis] + 1);
  }
  return shape->ndim;
}

static int reduce(lua_State *L) {
  pl_reduction how = {.reducer = (pl_reducer)lua_tointeger(L, lua_upvalueindex(1))};
  pl_array *array = pl_check_array(L, 1, pl_reducer_names[how.reducer]);
  if (pl_check_reduction(L, 2, array, &how)) {
    pl_array *out = pl_push_array(L);
    PL_CALL(L, array->device, pl_array_reduce(out, array, &how));
    return 1;
  }
  pl_scalar value;
  pl_dtype type;
  PL_CALL(L, array->device, pl_array_total(array, &how, &value, &type));
  if (pl_finds_position(how.reducer)) return push_position(L, &array->layout.shape, value.i64);
  pl_push_scalar(L, value, type);
  return 1;
}

void pl_add_reductions(lua_State *L) {
  for (pl_reducer reducer = 0; reducer < PL_REDUCER_COUNT; reducer++) {
    lua_pushinteger(L, reducer);
    lua_pushcclosure(L, reduce, 1);
    lua_setfield(L, -2, pl_reducer_names[reducer]);
  }
}
