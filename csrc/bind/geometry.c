// image.resize, image.warp, and the native part of image.match.
#include "image/geometry.h"
#include "bind/bind.h"
#include "omp/cpu.h"

#include <math.h>

static void check_sides(lua_State *L, const pl_shape *shape, const char *what) {
  for (int axis = 0; axis < 2; axis++)
    if (shape->extent[axis] < 1 || shape->extent[axis] > PL_MAX_SIDE)
      pl_error(L, "%s: expected a height and a width from 1 to %d, got %s", what, PL_MAX_SIDE,
               pl_shape_format(shape).text);
}

static pl_array *check_image(lua_State *L, int index, const char *what) {
  pl_array *image = pl_check_array(L, index, what);
  pl_check_channels(L, image);
  check_sides(L, &image->layout.shape, what);
  return image;
}

// Another image's shape serves too, if it has the same channels.
static pl_shape check_size(lua_State *L, int index, const pl_array *image) {
  if (!lua_istable(L, index)) pl_expected(L, index, "shape", "{h, w}");
  pl_shape shape = pl_check_shape(L, index);
  if (shape.ndim != 2 && !(shape.ndim == 3 && shape.extent[2] == pl_check_channels(L, image)))
    pl_error(L, "shape: expected {h, w}, got %s", pl_shape_format(&shape).text);
  check_sides(L, &shape, "shape");
  return shape;
}

static pl_method opt_method(lua_State *L, int options) {
  static const char *const names[] = {"nearest", "linear", "cubic", nullptr};
  return pl_push_option(L, options, "method") ? pl_check_choice(L, -1, "method", names) : PL_LINEAR;
}

// (image, shape [, options])
static int image_resize(lua_State *L) {
  lua_settop(L, 3);
  pl_array *image = check_image(L, 1, "image");
  pl_shape shape = check_size(L, 2, image);
  pl_check_options(L, 3, (const char *const[]){"method", nullptr});
  pl_method method = opt_method(L, 3);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, image->device, pl_image_resize(out, image, shape.extent[0], shape.extent[1], method));
  return 1;
}

// Leaves the last row as it is if there are only two.
static void check_matrix(lua_State *L, int index, double matrix[3][3]) {
  static const char expected[] = "2 or 3 rows of 3 numbers";
  const pl_array *array = pl_test_array(L, index);
  if (array) {
    const pl_shape *shape = &array->layout.shape;
    if (shape->ndim != 2 || pl_shape_size(shape) > 9)
      pl_error(L, "matrix: expected %s, got the shape %s", expected, pl_shape_format(shape).text);
    lua_getfield(L, index, "totable");
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    lua_replace(L, index);
  }
  if (!lua_istable(L, index)) pl_expected(L, index, "matrix", expected);
  int rows = pl_check_list(L, index, "matrix", 9);
  if (rows < 2 || rows > 3) pl_error(L, "matrix: expected %s, got a list of %d", expected, rows);
  for (int i = 0; i < rows; i++) {
    if (lua_rawgeti(L, index, i + 1) != LUA_TTABLE)
      pl_expected(L, -1, "matrix", "a row of 3 numbers");
    int count = pl_check_list(L, -1, "matrix", 9);
    if (count != 3) pl_error(L, "matrix: expected %s, got a row of %d", expected, count);
    for (int j = 0; j < 3; j++) {
      lua_rawgeti(L, -1, j + 1);
      matrix[i][j] = pl_check_number(L, -1, "matrix");
      if (!isfinite(matrix[i][j])) pl_expected(L, -1, "matrix", "a finite number");
      lua_pop(L, 1);
    }
    lua_pop(L, 1);
  }
}

// An integer image takes any finite number, since it saturates only at the end.
static double check_fill(lua_State *L, int index, pl_dtype type) {
  if (type == PL_BOOL && lua_isboolean(L, index)) return lua_toboolean(L, index);
  double fill = pl_check_number(L, index, "fill");
  if (pl_is_float(type)) return fill;
  if (!isfinite(fill)) pl_expected(L, index, "fill", "a finite number for an image of integers");
  return fmax(fmin(fill, 1e30), -1e30); // its sums must not overflow
}

// (image, matrix [, options])
static int image_warp(lua_State *L) {
  lua_settop(L, 3);
  pl_array *image = check_image(L, 1, "image");
  pl_warp warp = {.matrix[2][2] = 1, .border = PL_REFLECT};
  check_matrix(L, 2, warp.matrix);
  pl_check_options(L, 3, (const char *const[]){"method", "border", "fill", "shape", nullptr});
  warp.method = opt_method(L, 3);
  if (pl_push_option(L, 3, "border"))
    warp.border = pl_check_choice(L, -1, "border", pl_border_names);
  if (pl_push_option(L, 3, "fill")) warp.fill = check_fill(L, -1, image->dtype);
  pl_shape shape = pl_push_option(L, 3, "shape") ? check_size(L, -1, image) : image->layout.shape;
  warp.rows = shape.extent[0];
  warp.columns = shape.extent[1];
  pl_array *out = pl_push_array(L);
  PL_CALL(L, image->device, pl_image_warp(out, image, &warp));
  return 1;
}

// (image, pattern) checks the two, and returns whether `match` takes them as they are.
static int image_suits_direct_sum(lua_State *L) {
  const pl_array *image = check_image(L, 1, "image"), *pattern = check_image(L, 2, "pattern");
  const pl_shape *outer = &image->layout.shape, *inner = &pattern->layout.shape;
  pl_check(L, pl_same_device(image->device, pattern->device));
  if (pl_check_channels(L, image) != pl_check_channels(L, pattern) ||
      inner->extent[0] > outer->extent[0] || inner->extent[1] > outer->extent[1])
    pl_error(L, "pattern: expected the channels of the image and at most its size, %s, got %s",
             pl_shape_format(outer).text, pl_shape_format(inner).text);
  lua_pushboolean(L, pl_is_small_pattern(pattern) && image->dtype == pattern->dtype);
  return 1;
}

// (image, pattern [, energy [, largest]]), as pl_image_match takes them.
static int image_match(lua_State *L) {
  pl_array *image = pl_check_array(L, 1, "image"), *pattern = pl_check_array(L, 2, "pattern");
  pl_array *energy = pl_test_array(L, 3), *largest = pl_test_array(L, 4);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, image->device, pl_image_match(out, image, pattern, energy, largest));
  return 1;
}

int pl_open_geometry(lua_State *L) {
  static const luaL_Reg functions[] = {{"match", image_match},
                                       {"suits_direct_sum", image_suits_direct_sum},
                                       {"resize", image_resize},
                                       {"warp", image_warp},
                                       {}};
  luaL_newlib(L, functions);
  return 1;
}
