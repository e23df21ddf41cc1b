// Methods that give another view of the same elements.
#include "bind/context.h"

static int push_view(lua_State *L, pl_array *array, const pl_layout *layout) {
  pl_array *view = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_view(view, array));
  view->layout = *layout;
  return 1;
}

// One size may be -1, which stands for whatever is left.
static pl_shape check_new_shape(lua_State *L, const pl_array *array) {
  pl_shape given = pl_check_shape(L, 2), shape = given;
  int open = 0;
  while (open < shape.ndim && shape.extent[open] != -1) open++;
  if (open < shape.ndim) shape.extent[open] = 1;
  if (pl_shape_check(&shape) != PL_OK)
    pl_error(L, "reshape: expected sizes of 0 or more, and at most one -1, got %s",
             pl_shape_format(&given).text);
  int64_t size = pl_array_size(array);
  if (open < shape.ndim) shape.extent[open] = size / pl_max(pl_shape_size(&shape), 1);
  if (pl_shape_size(&shape) != size)
    pl_error(L, "cannot reshape %s to %s: the numbers of elements differ",
             pl_shape_format(&array->layout.shape).text, pl_shape_format(&given).text);
  return shape;
}

static int array_reshape(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "reshape");
  if (lua_gettop(L) > 2) pl_error(L, "reshape: expected the sizes in one table, as in {2, 3}");
  pl_shape shape = check_new_shape(L, array);
  pl_layout layout = array->layout;
  if (pl_layout_reshape(&layout, &shape)) return push_view(L, array, &layout);
  pl_array *copy = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_copy(copy, array, array->device));
  pl_layout_dense(&copy->layout, &shape);
  return 1;
}

static int array_transpose(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "transpose");
  int ndim = array->layout.shape.ndim, order[PL_MAX_DIMS];
  for (int axis = 0; axis < ndim; axis++) order[axis] = ndim - 1 - axis;
  if (!lua_isnoneornil(L, 2)) {
    int count = pl_check_list(L, 2, "transpose", PL_MAX_DIMS);
    unsigned seen = 0;
    for (int axis = 0; axis < count; axis++) {
      lua_rawgeti(L, 2, axis + 1);
      order[axis] = pl_check_axis(L, -1, ndim);
      seen |= 1U << order[axis];
      lua_pop(L, 1);
    }
    if (count != ndim || __builtin_popcount(seen) != ndim)
      pl_error(L, "transpose: expected each of the array's %d axes once", ndim);
  }
  pl_layout layout = array->layout;
  pl_layout_permute(&layout, order);
  return push_view(L, array, &layout);
}

static int array_flip(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "flip");
  if (lua_gettop(L) > 2) pl_error(L, "flip: expected one axis or none, got %d", lua_gettop(L) - 1);
  pl_layout layout = array->layout;
  int only = lua_isnoneornil(L, 2) ? -1 : pl_check_axis(L, 2, layout.shape.ndim);
  for (int axis = 0; axis < layout.shape.ndim; axis++) {
    int64_t extent = layout.shape.extent[axis];
    if (only < 0 || axis == only) pl_layout_slice(&layout, axis, extent - 1, extent, -1);
  }
  return push_view(L, array, &layout);
}

static int array_broadcast(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "broadcast");
  pl_shape shape = pl_check_shape(L, 2);
  pl_layout layout = array->layout;
  pl_check(L, pl_shape_check(&shape));
  pl_check(L, pl_layout_broadcast(&layout, &shape));
  return push_view(L, array, &layout);
}

void pl_add_views(lua_State *L) {
  static const luaL_Reg methods[] = {{"reshape", array_reshape},
                                     {"transpose", array_transpose},
                                     {"flip", array_flip},
                                     {"broadcast", array_broadcast},
                                     {}};
  luaL_setfuncs(L, methods, 0);
}
