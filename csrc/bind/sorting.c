// a:sort, a:argsort, a:topk and a:searchsorted.
#include "array/sort.h"
#include "bind/context.h"

static void swap_with_last(pl_layout *layout, int axis) {
  int order[PL_MAX_DIMS], last = layout->shape.ndim - 1;
  for (int i = 0; i <= last; i++) order[i] = i == axis ? last : i == last ? axis : i;
  pl_layout_permute(layout, order);
}

typedef struct {
  pl_array *array;
  int axis;
  long long length;
  bool is_switched; // the function's one option
} request;

// The array is the first argument, and [axis] [, options] start at `index`.
static request check_request(lua_State *L, const char *name, int index, const char *option) {
  lua_settop(L, index + 1);
  pl_array *array = pl_check_array(L, 1, name);
  int ndim = array->layout.shape.ndim;
  if (ndim == 0) pl_error(L, "%s: expected an array with an axis, got one with none", name);
  if (lua_isfunction(L, index))
    pl_error(L,
             "%s: expected an axis or options, got a function; to order by a key, write "
             "a[keys:argsort()]",
             name);
  int options = lua_istable(L, index) && lua_isnil(L, index + 1) ? index : index + 1;
  int axis = options == index || lua_isnil(L, index) ? ndim - 1 : pl_check_axis(L, index, ndim);
  pl_check_options(L, options, (const char *const[]){option, nullptr});
  return (request){array, axis, array->layout.shape.extent[axis],
                   pl_opt_switch(L, options, option, false)};
}

// Pushes the first `k` of the sorted array and, if it is wanted, of the order.
static void push_sorted(lua_State *L, const request *self, int64_t k, bool descending,
                        bool wants_order) {
  pl_device *device = self->array->device;
  pl_array *sorted = pl_push_array(L);
  pl_array *order = wants_order ? pl_push_array(L) : nullptr;
  PL_CALL(L, device, pl_array_eval(self->array));
  pl_array rows = *self->array; // which is on the stack, so this view needs no reference
  swap_with_last(&rows.layout, self->axis);
  PL_CALL(L, device,
          k == self->length ? pl_array_sort(sorted, order, &rows, descending)
                            : pl_array_top(sorted, order, &rows, k, descending));
  swap_with_last(&sorted->layout, self->axis);
  if (order) swap_with_last(&order->layout, self->axis);
}

static int array_sort(lua_State *L) {
  request self = check_request(L, "sort", 2, "descending");
  push_sorted(L, &self, self.length, self.is_switched, false);
  return 1;
}

static int array_argsort(lua_State *L) {
  request self = check_request(L, "argsort", 2, "descending");
  push_sorted(L, &self, self.length, self.is_switched, true);
  pl_array_release(pl_to_handle(L, -2));
  return 1;
}

static int array_topk(lua_State *L) {
  request self = check_request(L, "topk", 3, "smallest");
  lua_Integer k = pl_check_integer(L, 2, "k");
  if (k < 0 || k > self.length) pl_error(L, "k: expected 0 to %lld, got %lld", self.length, k);
  push_sorted(L, &self, k, !self.is_switched, true);
  return 2;
}

// A Lua number takes the list's type where its kind allows.
static pl_dtype type_to_search(lua_State *L, int index, pl_dtype of_list) {
  pl_scalar value;
  pl_dtype type;
  if (!pl_to_scalar(L, index, &value, &type))
    pl_expected(L, index, "searchsorted: values", "an array or a number");
  return pl_scalar_fits(value, type, of_list) ? of_list : type;
}

static int array_searchsorted(lua_State *L) {
  static const char *const known[] = {"side", nullptr}, *const sides[] = {"left", "right", nullptr};
  lua_settop(L, 3);
  pl_array *list = pl_check_array(L, 1, "searchsorted"), *values = pl_test_array(L, 2);
  if (list->layout.shape.ndim != 1)
    pl_error(L, "searchsorted: expected a sorted array of one axis, got %d axes",
             list->layout.shape.ndim);
  pl_check_options(L, 3, known);
  bool right = pl_push_option(L, 3, "side") && pl_check_choice(L, -1, "side", sides);
  bool is_single = !values;
  if (is_single) values = pl_push_from_table(L, 2, type_to_search(L, 2, list->dtype), list->device);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, list->device, pl_array_search(out, list, values, right));
  if (!is_single) return 1;
  pl_scalar place;
  pl_check(L, pl_array_get(out, 0, &place));
  lua_pushinteger(L, place.i64);
  return 1;
}

void pl_add_sorting(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"sort", array_sort},      {"argsort", array_argsort},
      {"topk", array_topk},      {"searchsorted", array_searchsorted},
      {"bincount", pl_bincount}, {}};
  luaL_setfuncs(L, methods, 0);
}
