// par.concat, par.stack, par.pad and par.roll.
#include "array/join.h"
#include "bind/context.h"

// The list that is the first argument. The pointers lie in a userdata, which is pushed.
static pl_array **check_parts(lua_State *L, const char *what, int *count) {
  if (!lua_istable(L, 1)) pl_expected(L, 1, what, "a list of arrays, as in {a, b}");
  *count = pl_check_list(L, 1, what, 1 << 24);
  if (*count == 0) pl_error(L, "%s: expected at least one array, got an empty list", what);
  pl_array **parts = lua_newuserdatauv(L, (size_t)*count * sizeof(void *), 0);
  for (int i = 0; i < *count; i++) {
    lua_rawgeti(L, 1, i + 1);
    parts[i] = pl_check_array(L, -1, what);
    lua_pop(L, 1);
  }
  return parts;
}

// (arrays [, axis])
static int join(lua_State *L, const char *what, bool adds_axis) {
  lua_settop(L, 2);
  int count;
  pl_array **parts = check_parts(L, what, &count);
  int ndim = parts[0]->layout.shape.ndim + adds_axis;
  if (ndim == 0) pl_error(L, "concat: expected arrays with an axis, got none; par.stack adds one");
  int axis = lua_isnil(L, 2) ? 0 : pl_check_axis(L, 2, ndim);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, parts[0]->device,
          (adds_axis ? pl_array_stack : pl_array_concat)(out, parts, count, axis));
  return 1;
}

int pl_concat(lua_State *L) { return join(L, "concat", false); }
int pl_stack(lua_State *L) { return join(L, "stack", true); }

// Pushes entry `i`, from 0, of the list at `index`. Any other value stands for all entries.
static void push_entry(lua_State *L, int index, int i) {
  if (lua_istable(L, index))
    lua_rawgeti(L, index, i + 1);
  else
    lua_pushvalue(L, index);
}

// One side's width, from the number or pair on top of the stack.
static int64_t check_width(lua_State *L, int side) {
  push_entry(L, -1, side);
  lua_Integer width = pl_check_integer(L, -1, "pad: width");
  if (width < 0 || width > PL_MAX_ELEMENTS) pl_expected(L, -1, "pad: width", "0 to 2^56");
  lua_pop(L, 1);
  return width;
}

static void check_widths(lua_State *L, int index, int ndim, pl_padding *padding) {
  if (!lua_istable(L, index)) {
    pl_check_integer(L, index, "pad: width");
  } else {
    int count = pl_check_list(L, index, "pad: widths", PL_MAX_DIMS);
    if (count != ndim)
      pl_error(L, "pad: expected a width or {before, after} for each axis, so %d, got %d", ndim,
               count);
  }
  for (int axis = 0; axis < ndim; axis++) {
    push_entry(L, index, axis);
    if (lua_istable(L, -1)) pl_check_list(L, -1, "pad: {before, after}", 2);
    padding->before[axis] = check_width(L, 0);
    padding->after[axis] = check_width(L, 1);
    lua_pop(L, 1);
  }
}

// (array, widths [, options])
static int array_pad(lua_State *L) {
  lua_settop(L, 3);
  pl_array *array = pl_check_array(L, 1, "pad");
  pl_padding padding = {.border = PL_CONSTANT};
  check_widths(L, 2, array->layout.shape.ndim, &padding);
  pl_check_options(L, 3, (const char *const[]){"border", "fill", nullptr});
  if (pl_push_option(L, 3, "border"))
    padding.border = pl_check_choice(L, -1, "border", pl_border_names);
  if (pl_push_option(L, 3, "fill")) padding.fill = pl_check_element(L, -1, "fill", array->dtype);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_pad(out, array, &padding));
  return 1;
}

// From 0 up to the extent.
static int64_t check_shift(lua_State *L, int index, int64_t extent) {
  int64_t shift = pl_check_integer(L, index, "roll: shift") % pl_max(extent, 1);
  return shift < 0 ? shift + extent : shift;
}

static void check_shifts(lua_State *L, const pl_shape *shape, int64_t shift[PL_MAX_DIMS]) {
  int axes = lua_istable(L, 3) ? pl_check_list(L, 3, "roll: axes", PL_MAX_DIMS) : 1;
  int shifts = lua_istable(L, 2) ? pl_check_list(L, 2, "roll: shifts", PL_MAX_DIMS) : axes;
  if (shifts != axes)
    pl_error(L, "roll: expected a shift for each axis, so %d, got %d", axes, shifts);
  for (int i = 0; i < axes; i++) {
    push_entry(L, 2, i);
    push_entry(L, 3, i);
    int axis = pl_check_axis(L, -1, shape->ndim);
    shift[axis] += check_shift(L, -2, shape->extent[axis]);
    shift[axis] %= pl_max(shape->extent[axis], 1);
    lua_pop(L, 2);
  }
}

// (array, shifts [, axes])
static int array_roll(lua_State *L) {
  lua_settop(L, 3);
  pl_array *array = pl_check_array(L, 1, "roll"), *out = pl_push_array(L);
  int64_t shift[PL_MAX_DIMS] = {};
  if (lua_isnil(L, 3)) {
    if (lua_istable(L, 2)) pl_expected(L, 3, "roll", "the axes of the shifts, as in {1, 2}");
    shift[0] = check_shift(L, 2, pl_array_size(array));
    PL_CALL(L, array->device, pl_array_roll_flat(out, array, shift[0]));
  } else {
    check_shifts(L, &array->layout.shape, shift);
    PL_CALL(L, array->device, pl_array_roll(out, array, shift));
  }
  return 1;
}

void pl_add_joins(lua_State *L) {
  static const luaL_Reg methods[] = {{"pad", array_pad}, {"roll", array_roll}, {}};
  luaL_setfuncs(L, methods, 0);
}
