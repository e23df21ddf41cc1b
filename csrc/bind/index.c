// `a[key]` and `a[key] = value`.
#include "bind/selection.h"

#include <string.h>

[[noreturn]] static void out_of_range(lua_State *L, lua_Integer index, int axis, int64_t extent) {
  pl_error(L, "index %lld is out of range: axis %d runs from 1 to %lld", index, axis + 1,
           (lua_Integer)extent);
}

static lua_Integer range_entry(lua_State *L, int position, lua_Integer fallback) {
  lua_Integer value =
      lua_rawgeti(L, -1, position) == LUA_TNIL ? fallback : pl_check_integer(L, -1, "range");
  lua_pop(L, 1);
  return value;
}

static lua_Integer from_end(lua_Integer index, int64_t extent) {
  return index < 0 ? index + extent + 1 : index;
}

// Applies the {first, last, step} on top of the stack to axis `at`, the user's axis `axis`.
static void apply_range(lua_State *L, pl_layout *layout, int at, int axis) {
  int64_t extent = layout->shape.extent[at];
  pl_check_list(L, -1, "range {first, last, step}", 3);
  lua_Integer step = range_entry(L, 3, 1);
  if (step == 0) pl_error(L, "range: expected a step other than 0");
  lua_Integer ends[] = {range_entry(L, 1, step > 0 ? 1 : extent),
                        range_entry(L, 2, step > 0 ? extent : 1)};
  lua_Integer first = from_end(ends[0], extent), last = from_end(ends[1], extent);
  // An empty range may name the place just outside, as {1, 0} does.
  bool empty = step > 0 ? first > last : first < last;
  for (int i = 0; i < 2; i++) {
    lua_Integer index = i ? last : first;
    if (index < 1 - empty || index > extent + empty) out_of_range(L, ends[i], axis, extent);
  }
  pl_layout_slice(layout, at, first - 1, empty ? 0 : (last - first) / step + 1, step);
}

static void apply_table(lua_State *L, pl_layout *layout, pl_picks *picks) {
  int ndim = layout->shape.ndim, count = pl_check_list(L, 2, "index", PL_MAX_DIMS);
  if (count > ndim)
    pl_error(L, "index: expected at most %d entries, one an axis, got %d%s", ndim, count,
             ndim == 1 ? "; write a[{{first, last}}] for a range, or a[par.array{...}]" : "");
  for (int axis = 0, at = 0; axis < count; axis++) {
    int type = lua_rawgeti(L, 2, axis + 1);
    if (type == LUA_TTABLE) {
      apply_range(L, layout, at++, axis);
    } else if (type == LUA_TNUMBER) {
      int64_t extent = layout->shape.extent[at];
      lua_Integer given = pl_check_integer(L, -1, "index"), index = from_end(given, extent);
      if (index < 1 || index > extent) out_of_range(L, given, axis, extent);
      pl_layout_select(layout, at, index - 1);
    } else if (picks && pl_test_array(L, -1)) {
      const pl_array *key = pl_test_array(L, -1);
      if (key->dtype == PL_BOOL && key->layout.shape.ndim != 1)
        pl_expected(L, -1, "index", "a mask with one axis for each entry of a table");
      pl_add_pick(L, -1, picks, at++, axis + 1);
    } else {
      pl_expected(L, -1, "index", "a whole number or a range {first, last} for each axis");
    }
    lua_pop(L, 1);
  }
}

// Narrows the layout by the key, whose arrays it leaves in `picks` unless that is nullptr. False
// for the one index that reads as nil.
static bool apply_key(lua_State *L, pl_layout *layout, pl_picks *picks, bool reading) {
  int type = lua_type(L, 2);
  if (type == LUA_TTABLE) {
    apply_table(L, layout, picks);
  } else if (layout->shape.ndim == 0) {
    pl_error(L, "an array with no axes has no index; use :item()");
  } else if (picks && pl_test_array(L, 2)) {
    pl_add_pick(L, 2, picks, 0, 1);
  } else if (type == LUA_TNUMBER) {
    lua_Integer index = pl_check_integer(L, 2, "index");
    int64_t extent = layout->shape.extent[0];
    if (reading && index == extent + 1) return false;
    if (index < 0 && index >= -extent)
      pl_error(L, "index %lld is out of range; to count from the end, write a[{%lld}]", index,
               index);
    if (index < 1 || index > extent) out_of_range(L, index, 0, extent);
    pl_layout_select(layout, 0, index - 1);
  } else {
    pl_refuse_boolean(L, 2, "index");
    pl_expected(L, 2, "index", "a whole number or a table with an entry for each axis");
  }
  return true;
}

static void compute(lua_State *L, pl_array *array) {
  if (array->pending) PL_CALL(L, array->device, pl_array_eval(array));
}

pl_array pl_check_indexed_element(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "array");
  compute(L, array);
  pl_array element = *array;
  apply_key(L, &element.layout, nullptr, false);
  if (element.layout.shape.ndim > 0)
    pl_error(L, "index: expected one for each of the array's %d axes, as in {i, j}",
             array->layout.shape.ndim);
  if (pl_layout_repeats(&array->layout))
    pl_check(L, pl_array_will_write(array)); // which refuses it
  return element;
}

static bool push_property(lua_State *L, const pl_array *array, const char *name) {
  const pl_shape *shape = &array->layout.shape;
  if (strcmp(name, "shape") == 0) {
    lua_createtable(L, shape->ndim, 0);
    for (int axis = 0; axis < shape->ndim; axis++) {
      lua_pushinteger(L, shape->extent[axis]);
      lua_rawseti(L, -2, axis + 1);
    }
  } else if (strcmp(name, "dtype") == 0) {
    lua_pushstring(L, pl_dtype_name(array->dtype));
  } else if (strcmp(name, "device") == 0) {
    lua_pushstring(L, array->device->name);
  } else if (strcmp(name, "ndim") == 0) {
    lua_pushinteger(L, shape->ndim);
  } else if (strcmp(name, "size") == 0) {
    lua_pushinteger(L, pl_shape_size(shape));
  } else {
    return false;
  }
  return true;
}

int pl_array_index(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) {
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNIL) return 1;
    // Any other name reads as nil, as it does on a table.
    return push_property(L, pl_check_array(L, 1, "index"), lua_tostring(L, 2));
  }
  pl_array *array = pl_check_array(L, 1, "index");
  pl_layout layout = array->layout;
  pl_picks picks;
  picks.count = 0;
  if (!apply_key(L, &layout, &picks, true)) return 0;
  if (picks.count > 0 && !lua_istable(L, 2)) return pl_read_picks(L, array, &picks);
  compute(L, array);
  if (picks.count > 0) {
    pl_array part = *array;
    part.layout = layout;
    return pl_read_picks(L, &part, &picks);
  }
  if (layout.shape.ndim == 0) {
    pl_scalar value;
    pl_check(L, pl_array_get(array, layout.offset, &value));
    pl_push_scalar(L, value, array->dtype);
  } else {
    pl_array *view = pl_push_array(L);
    pl_check(L, pl_array_view(view, array));
    view->layout = layout;
  }
  return 1;
}

pl_array *pl_check_assigned(lua_State *L, int index, const pl_array *target, pl_scalar *scalar) {
  pl_dtype type;
  if (pl_to_scalar(L, index, scalar, &type)) {
    *scalar = pl_scalar_cast(*scalar, type, target->dtype);
    return nullptr;
  }
  pl_array *value = lua_istable(L, index)
                        ? pl_push_converted_table(L, index, target->dtype, target->device)
                        : pl_test_array(L, index);
  if (!value) pl_expected(L, index, "assign", "a number, a boolean, an array or a table");
  return value;
}

void pl_assign(lua_State *L, pl_array *target, int index) {
  pl_shed_readers(L, target);
  pl_scalar scalar;
  pl_array *value = pl_check_assigned(L, index, target, &scalar);
  PL_CALL(L, target->device,
          value ? pl_array_assign(target, value) : pl_array_fill(target, scalar));
}

int pl_array_newindex(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "index");
  if (lua_type(L, 2) == LUA_TSTRING)
    pl_error(L, "cannot set the field %s of an array; only its elements change", pl_describe(L, 2));
  pl_layout layout = array->layout;
  pl_picks picks;
  picks.count = 0;
  apply_key(L, &layout, &picks, false);
  compute(L, array);
  pl_scalar scalar;
  pl_dtype type;
  if (layout.shape.ndim == 0 && pl_to_scalar(L, 3, &scalar, &type)) {
    pl_shed_readers(L, array);
    PL_CALL(L, array->device,
            pl_array_set(array, layout.offset, pl_scalar_cast(scalar, type, array->dtype)));
    return 0;
  }
  // The array is on the stack, so this view needs no reference of its own.
  pl_array part = *array;
  part.layout = layout;
  if (picks.count > 0)
    pl_write_picks(L, &part, &picks, 3);
  else
    pl_assign(L, &part, 3);
  return 0;
}
