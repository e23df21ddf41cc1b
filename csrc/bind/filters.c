// The window filters of par.image.
#include "image/filters.h"
#include "bind/compiled.h"
#include "bind/cuda_object.h"
#include "omp/cpu.h"

#include <math.h>

enum { LARGEST_WINDOW = PL_MAX_REACH, MOST_WEIGHTS = 1 << 24 };

static pl_filtering check_filtering(lua_State *L, const char *name, int options) {
  static const char *const known[] = {"border", "fill", nullptr};
  pl_filtering how = {pl_check_array(L, 1, name), .watch = pl_watch_hook(L)};
  pl_check_channels(L, how.image);
  if (lua_gettop(L) > options)
    pl_error(L, "%s: expected at most %d arguments, got %d", name, options, lua_gettop(L));
  lua_settop(L, options);
  pl_check_options(L, options, known);
  pl_opt_border(L, options, &how.border, &how.fill);
  return how;
}

// Pushes the two entries of a pair, or the one value twice.
static void push_pair(lua_State *L, int index, const char *what, const char *expected) {
  if (lua_istable(L, index) && pl_check_list(L, index, what, 2) != 2)
    pl_expected(L, index, what, expected);
  for (int i = 1; i <= 2; i++) {
    if (lua_istable(L, index))
      lua_rawgeti(L, index, i);
    else
      lua_pushvalue(L, index);
  }
}

static pl_extent check_size(lua_State *L, int index) {
  push_pair(L, index, "size", "a number or {height, width}");
  int64_t size[2];
  for (int i = 0; i < 2; i++) {
    size[i] = pl_check_integer(L, i - 2, "size");
    if (size[i] < 1 || size[i] > LARGEST_WINDOW) pl_expected(L, i - 2, "size", "1 to 2^20");
  }
  return (pl_extent){size[0], size[1], false};
}

static int give(lua_State *L, const pl_array *out) {
  pl_note_expression(L, pl_context_of(L), -1, out);
  return 1;
}

static int filter_gaussian(lua_State *L) {
  pl_filtering how = check_filtering(L, "gaussian", 3);
  push_pair(L, 2, "sigma", "a number or {vertical, horizontal}");
  double sigma[2];
  for (int i = 0; i < 2; i++) {
    sigma[i] = pl_check_number(L, i - 2, "sigma");
    if (!(sigma[i] >= 0 && sigma[i] <= 1e5)) pl_expected(L, i - 2, "sigma", "0 to 100000");
  }
  pl_array *out = pl_push_array(L);
  PL_CALL(L, how.image->device, pl_gaussian(out, &how, sigma[0], sigma[1]));
  return give(L, out);
}

static int filter_sobel(lua_State *L) {
  pl_filtering how = check_filtering(L, "sobel", 2);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, how.image->device, pl_sobel(out, &how));
  return give(L, out);
}

static int by_size(lua_State *L, const char *name,
                   pl_status (*filter)(pl_array *, const pl_filtering *, pl_extent)) {
  pl_filtering how = check_filtering(L, name, 3);
  pl_extent size = check_size(L, 2);
  if (filter == pl_median && size.rows * size.columns > PL_MAX_MEDIAN)
    pl_error(L, "median: expected a window of at most %d samples, got %lld by %lld", PL_MAX_MEDIAN,
             (long long)size.rows, (long long)size.columns);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, how.image->device, filter(out, &how, size));
  return give(L, out);
}

static int filter_box(lua_State *L) { return by_size(L, "box", pl_box); }
static int filter_median(lua_State *L) { return by_size(L, "median", pl_median); }
static int filter_erode(lua_State *L) { return by_size(L, "erode", pl_erode); }
static int filter_dilate(lua_State *L) { return by_size(L, "dilate", pl_dilate); }

static int read_table(lua_State *L) {
  pl_push_from_table(L, 1, PL_F64, pl_cpu_device());
  return 1;
}

// The numbers become arguments of the kernel, so reading them is no step of a graph.
static pl_array *push_table(lua_State *L, int index) {
  if (!pl_is_recording()) return pl_push_from_table(L, index, PL_F64, pl_cpu_device());
  lua_pushcfunction(L, read_table);
  lua_pushvalue(L, index);
  pl_call_in(L, 1, (pl_aside){});
  return pl_to_handle(L, -1);
}

// Pushes the weights as dense f64 on the host.
static pl_array *check_weights(lua_State *L, int index) {
  pl_device *cpu = pl_cpu_device();
  pl_array *given = pl_test_array(L, index);
  if (!given && !lua_istable(L, index))
    pl_expected(L, index, "weights", "a table of rows, or an array");
  pl_array *weights = given ? pl_push_array(L) : push_table(L, index);
  const pl_shape *shape = &(given ? given : weights)->layout.shape;
  if (shape->ndim != 2 || pl_shape_size(shape) == 0 || pl_shape_size(shape) > MOST_WEIGHTS ||
      pl_max(shape->extent[0], shape->extent[1]) > LARGEST_WINDOW)
    pl_error(L,
             "weights: expected rows and columns, as in {{1, 2, 1}}, with 1 to 2^24 numbers in all "
             "and at most 2^20 a side, got the shape %s",
             pl_shape_format(shape).text);
  if (!given) return weights;
  PL_CALL(L, cpu, pl_array_dense(weights, given, cpu));
  pl_array *doubles = pl_push_array(L);
  PL_CALL(L, cpu, pl_array_new(doubles, cpu, PL_F64, shape));
  const char *from = pl_array_data(weights);
  pl_scalar *to = pl_array_data(doubles);
  for (int64_t i = 0; i < pl_shape_size(shape); i++, from += pl_dtype_size(given->dtype))
    to[i] = pl_scalar_cast(pl_scalar_load(from, given->dtype), given->dtype, PL_F64);
  return doubles;
}

static int by_weights(lua_State *L, const char *name, bool mirrored) {
  pl_filtering how = check_filtering(L, name, 3);
  const pl_array *weights = check_weights(L, 2);
  const int64_t *extent = weights->layout.shape.extent;
  pl_array *out = pl_push_array(L);
  PL_CALL(
      L, how.image->device,
      pl_correlate(out, &how, pl_array_data(weights), (pl_extent){extent[0], extent[1], mirrored}));
  return give(L, out);
}

static int filter_convolve(lua_State *L) { return by_weights(L, "convolve", true); }
static int filter_correlate(lua_State *L) { return by_weights(L, "correlate", false); }

int pl_open_filters(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"box", filter_box},       {"convolve", filter_convolve}, {"correlate", filter_correlate},
      {"dilate", filter_dilate}, {"erode", filter_erode},       {"gaussian", filter_gaussian},
      {"median", filter_median}, {"sobel", filter_sobel},       {}};
  luaL_newlib(L, functions);
  return 1;
}
