// a:sort and a:argsort, and what lua/parlua/sorting.lua needs beside them.
#include "array/sort.h"
#include "bind/context.h"

static void swap_with_last(pl_layout *layout, int axis) {
  int order[PL_MAX_DIMS], last = layout->shape.ndim - 1;
  for (int i = 0; i <= last; i++) order[i] = i == axis ? last : i == last ? axis : i;
  pl_layout_permute(layout, order);
}

// Takes (array [, axis] [, options]), and pushes the sorted array and, if wanted, the order.
static void push_sorted(lua_State *L, const char *name, bool wants_order) {
  static const char *const known[] = {"descending", NULL};
  lua_settop(L, 3);
  pl_array *array = pl_check_array(L, 1, name);
  int ndim = array->layout.shape.ndim;
  if (ndim == 0) pl_error(L, "%s: expected an array with an axis, got one with none", name);
  int options = lua_istable(L, 2) && lua_isnil(L, 3) ? 2 : 3;
  int axis = options == 2 || lua_isnil(L, 2) ? ndim - 1 : pl_check_axis(L, 2, ndim);
  pl_check_options(L, options, known);
  bool descending = pl_opt_switch(L, options, "descending", false);

  pl_array *rows = pl_push_array(L), *sorted = pl_push_array(L);
  pl_array *order = wants_order ? pl_push_array(L) : NULL;
  PL_CALL(L, array->device, pl_array_view(rows, array));
  swap_with_last(&rows->layout, axis);
  PL_CALL(L, array->device, pl_array_sort(sorted, order, rows, descending));
  pl_array_release(rows);
  swap_with_last(&sorted->layout, axis);
  if (order) swap_with_last(&order->layout, axis);
}

static int array_sort(lua_State *L) {
  push_sorted(L, "sort", false);
  return 1;
}

static int array_argsort(lua_State *L) {
  push_sorted(L, "argsort", true);
  pl_array_release(pl_to_handle(L, -2));
  return 1;
}

void pl_add_sorting(lua_State *L) {
  static const luaL_Reg methods[] = {{"sort", array_sort}, {"argsort", array_argsort}, {0}};
  luaL_setfuncs(L, methods, 0);
}
