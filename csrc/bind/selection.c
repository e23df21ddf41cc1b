// Indexing by masks and index arrays, a:nonzero() and a:scatter_add().
#include "bind/selection.h"

#include "array/sort.h"

static void check_mask(lua_State *L, const pl_array *mask, const pl_array *array, int axis) {
  pl_check(L, pl_same_device(array->device, mask->device));
  const pl_shape *given = &mask->layout.shape, *whole = &array->layout.shape;
  pl_shape wanted = {(int)pl_min(pl_max(given->ndim, 1), whole->ndim - axis), {}};
  for (int i = 0; i < wanted.ndim; i++) wanted.extent[i] = whole->extent[axis + i];
  if (!pl_shape_equal(given, &wanted))
    pl_error(L, "index: expected a mask of shape %s, got one of shape %s",
             pl_shape_format(&wanted).text, pl_shape_format(given).text);
}

static void push_nonzero(lua_State *L, pl_array *array, pl_array *indices[PL_MAX_DIMS]) {
  luaL_checkstack(L, 2 * PL_MAX_DIMS, nullptr);
  for (int axis = 0; axis < array->layout.shape.ndim; axis++) indices[axis] = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_nonzero(indices, array));
}

// The picks with each mask replaced by its indices, which stay on the stack.
static pl_picks without_masks(lua_State *L, const pl_array *array, const pl_picks *given) {
  pl_picks picks = {};
  for (int i = 0; i < given->count; i++) {
    pl_array *key = given->of[i].indices, *indices[PL_MAX_DIMS] = {key};
    bool is_mask = key->dtype == PL_BOOL;
    if (is_mask) check_mask(L, key, array, given->of[i].axis);
    if (is_mask) push_nonzero(L, key, indices);
    for (int k = 0; k < (is_mask ? key->layout.shape.ndim : 1); k++) {
      picks.of[picks.count] = given->of[i];
      picks.of[picks.count].indices = indices[k];
      picks.of[picks.count].axis += k;
      picks.of[picks.count++].is_valid = is_mask;
    }
  }
  return picks;
}

void pl_add_pick(lua_State *L, int index, pl_picks *picks, int axis, int name) {
  pl_array *key = pl_test_array(L, index);
  if (pl_is_float(key->dtype)) pl_expected(L, index, "index", "a mask or an array of integers");
  picks->of[picks->count].indices = key;
  picks->of[picks->count].axis = axis;
  picks->of[picks->count++].name = name;
}

// The mask, if it is the only pick and covers all axes.
static pl_array *whole_mask(lua_State *L, const pl_array *array, const pl_picks *picks) {
  pl_array *key = picks->of[0].indices;
  if (key->dtype != PL_BOOL || key->layout.shape.ndim != array->layout.shape.ndim) return nullptr;
  check_mask(L, key, array, 0);
  return key;
}

int pl_read_picks(lua_State *L, pl_array *array, const pl_picks *picks) {
  pl_array *mask = whole_mask(L, array, picks), *out = pl_push_array(L);
  int result = lua_gettop(L);
  if (mask) {
    PL_CALL(L, array->device, pl_array_compact(out, array, mask));
  } else {
    pl_picks indices = without_masks(L, array, picks);
    PL_CALL(L, array->device, pl_array_eval(array));
    PL_CALL(L, array->device, pl_array_gather(out, array, &indices));
  }
  lua_settop(L, result);
  return 1;
}

void pl_write_picks(lua_State *L, pl_array *target, const pl_picks *picks, int index) {
  pl_scalar value = {};
  pl_array *values = pl_check_assigned(L, index, target, &value);
  pl_array *mask = whole_mask(L, target, picks);
  // That way writes every element, which would undo what other threads write to fixed storage.
  if (mask && !values && !pl_storage_is_fixed(target->storage)) {
    if (pl_is_recording()) pl_shed_readers(L, target);
    PL_CALL(L, target->device, pl_array_fill_where(target, mask, value));
    return;
  }
  pl_picks indices = without_masks(L, target, picks);
  pl_shed_readers(L, target);
  PL_CALL(L, target->device, pl_array_scatter(target, &indices, values, value));
}

static int nonzero(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "nonzero"), *indices[PL_MAX_DIMS];
  if (array->layout.shape.ndim == 0) pl_error(L, "nonzero: expected at least one axis, got none");
  push_nonzero(L, array, indices);
  return array->layout.shape.ndim;
}

// The array or number at `index`, as an array whose elements can be added to the target's.
static pl_array *check_addends(lua_State *L, int index, const pl_array *target) {
  pl_array *values = pl_test_array(L, index);
  if (!values) {
    if (lua_type(L, index) != LUA_TNUMBER)
      pl_expected(L, index, "scatter_add: values", "an array or a number");
    int is_whole;
    lua_tointegerx(L, index, &is_whole);
    pl_dtype type = is_whole && !pl_is_float(target->dtype) ? PL_I64 : PL_F64;
    values = pl_push_from_table(L, index, type, target->device);
    lua_replace(L, index);
  }
  if (pl_is_float(values->dtype) && !pl_is_float(target->dtype))
    pl_error(L, "scatter_add: expected integers to add to %s, got floats",
             pl_dtype_name(target->dtype));
  return values;
}

// (array, indices, values)
static int scatter_add(lua_State *L) {
  lua_settop(L, 3);
  pl_array *target = pl_test_array(L, 1), *indices = pl_test_array(L, 2);
  if (!target || target->layout.shape.ndim == 0)
    pl_expected(L, 1, "scatter_add", "an array with at least one axis");
  if (!indices || !pl_is_integer(indices->dtype))
    pl_expected(L, 2, "scatter_add: indices", "an array of integers");
  pl_array *values = check_addends(L, 3, target);
  if (target->device->addressable || pl_is_float(target->dtype)) {
    pl_shed_readers(L, target);
    PL_CALL(L, target->device, pl_array_scatter_add(target, indices, values));
  } else {
    PL_CALL(L, target->device, pl_check_scatter_add(target, indices, values));
    lua_getglobal(L, "require");
    lua_pushliteral(L, "parlua.scatter");
    lua_call(L, 1, 1);
    for (int i = 1; i <= 3; i++) lua_pushvalue(L, i);
    lua_call(L, 3, 0);
  }
  lua_settop(L, 1);
  return 1;
}

void pl_add_selection(lua_State *L) {
  static const luaL_Reg methods[] = {{"nonzero", nonzero}, {"scatter_add", scatter_add}, {}};
  luaL_setfuncs(L, methods, 0);
}

// ---- For scatter.lua and statistics.lua

// Takes an array and a type, and gives a new one of its shape whose elements are not set.
static int unset_like(lua_State *L) {
  const pl_array *like = pl_check_array(L, 1, "array");
  pl_dtype type = pl_opt_dtype(L, 2, like->dtype);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, like->device, pl_array_new(out, like->device, type, &like->layout.shape));
  return 1;
}

// A view of u64 elements as i64, in which compiled Lua can add them. Any other array as it is.
static int as_signed(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "array");
  lua_settop(L, 1);
  if (array->dtype != PL_U64) return 1;
  pl_array *view = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_view(view, array));
  view->dtype = PL_I64;
  return 1;
}

static int mark_firsts(lua_State *L) {
  pl_array *sorted = pl_check_array(L, 1, "array"), *out = pl_push_array(L);
  PL_CALL(L, sorted->device, pl_array_mark_firsts(out, sorted));
  return 1;
}

// (array, axes, options) gives whether the result is an array, a bit for each axis, and keepdims.
static int check_reduction(lua_State *L) {
  lua_settop(L, 3);
  pl_reduction how = {.reducer = PL_MEAN};
  lua_pushboolean(L, pl_check_reduction(L, 2, pl_check_array(L, 1, "array"), &how));
  lua_pushinteger(L, how.axes);
  lua_pushboolean(L, how.keep_dims);
  return 3;
}

// (list, name) gives its length.
static int check_list(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_pushinteger(L, pl_check_list(L, 1, luaL_checkstring(L, 2), INT32_MAX));
  return 1;
}

// (options, name) checks options that are one switch, and gives it.
static int check_switch(lua_State *L) {
  const char *name = luaL_checkstring(L, 2);
  pl_check_options(L, 1, (const char *const[]){name, nullptr});
  lua_pushboolean(L, pl_opt_switch(L, 1, name, false));
  return 1;
}

static int is_recording(lua_State *L) {
  lua_pushboolean(L, pl_is_recording());
  return 1;
}

int pl_open_selection(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"unset_like", unset_like},     {"as_signed", as_signed},
      {"mark_firsts", mark_firsts},   {"check_reduction", check_reduction},
      {"check_list", check_list},     {"check_switch", check_switch},
      {"is_recording", is_recording}, {}};
  luaL_newlib(L, functions);
  return 1;
}
