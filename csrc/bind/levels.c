// What lua/parlua/histogram.lua and the filters of levels need. They check the user's arguments.
#include "array/histogram.h"
#include "bind/bind.h"
#include "image/lookup.h"
#include "image/regions.h"

// (array, bins, low, high, is_measured)
static int levels_count(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "histogram");
  pl_binning binning = {pl_check_integer(L, 2, "bins"), pl_check_number(L, 3, "min"),
                        pl_check_number(L, 4, "max"), lua_toboolean(L, 5)};
  if (binning.bins < 1 || binning.bins > PL_MAX_BINS) pl_expected(L, 2, "bins", "1 to 2^30");
  pl_array *out = pl_push_array(L);
  PL_CALL(L, array->device, pl_array_histogram(out, array, &binning));
  return 1;
}

// (shape, dtype, device) gives an array of undefined contents, for a loop that writes before it
// reads.
static int levels_blank(lua_State *L) {
  pl_shape shape = pl_check_shape(L, 1);
  pl_dtype dtype = pl_opt_dtype(L, 2, PL_I32);
  pl_device *device = pl_check_device(L, 3);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, device, pl_array_new(out, device, dtype, &shape));
  return 1;
}

// (image, table), as image/lookup.h describes them
static int levels_look_up_bytes(lua_State *L) {
  pl_array *image = pl_check_array(L, 1, "image"), *table = pl_check_array(L, 2, "lut");
  pl_array *out = pl_push_array(L);
  PL_CALL(L, image->device, pl_look_up_bytes(out, image, table));
  return 1;
}

// (mask, corners_touch) gives the labels and their count.
static int levels_label(lua_State *L) {
  pl_array *mask = pl_check_array(L, 1, "mask"), *out = pl_push_array(L);
  int64_t count = 0;
  PL_CALL(L, mask->device, pl_label(out, mask, lua_toboolean(L, 2), &count));
  lua_pushinteger(L, count);
  return 2;
}

// (marks)
static int levels_keep_seeded(lua_State *L) {
  pl_array *marks = pl_check_array(L, 1, "marks"), *out = pl_push_array(L);
  PL_CALL(L, marks->device, pl_keep_seeded(out, marks));
  return 1;
}

int pl_open_levels(lua_State *L) {
  static const luaL_Reg functions[] = {{"blank", levels_blank},
                                       {"count", levels_count},
                                       {"keep_seeded", levels_keep_seeded},
                                       {"label", levels_label},
                                       {"look_up_bytes", levels_look_up_bytes},
                                       {}};
  luaL_newlib(L, functions);
  return 1;
}
