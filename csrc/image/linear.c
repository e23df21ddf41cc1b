// Filters that weigh and add.
#include "image/pass.h"

#include "core/util.h"
#include "omp/cpu.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SCALARS = 128 }; // more weights than these are read from a table
enum { MOST_BYTES_IN_U16 = UINT16_MAX / UINT8_MAX };

static pl_dtype working_type(const pl_filtering *how) {
  return pl_promote(how->image->dtype, PL_F32);
}

static pl_dtype result_type(const pl_filtering *how) {
  return how->image->dtype == PL_BOOL ? PL_F32 : how->image->dtype;
}

// Weights in row-major order. In a symmetric list, only the first half and the middle are read.
typedef struct {
  const double *values;
  int count;
  bool is_symmetric, is_reversed;
} weights;

static int place_of(weights list, int index) {
  int opposite = list.count - 1 - index;
  return list.is_symmetric ? (int)pl_min(index, opposite) : list.is_reversed ? opposite : index;
}

// A weight of zero leaves its sample out, so that a NaN there does not spread. The recipe's detail
// has a bit for each such weight.
static pl_value add_written_out(pl_pass *pass) {
  const pl_recipe *recipe = pass->recipe;
  int count = pass->rows * pass->columns;
  weights list = {nullptr, count, recipe->scalars < count, recipe->size.mirrored};
  pl_value scalar[MOST_SCALARS], sum = 0;
  for (int i = 0; i < recipe->scalars; i++)
    scalar[i] = pl_ir_read(pass->ir, PL_OP_SCALAR, pass->type, i);
  for (int i = 0; i < count; i++) {
    int place = place_of(list, i);
    if (recipe->detail[place / 64] >> place % 64 & 1) continue;
    pl_value sample = pl_pass_sample(pass, i / pass->columns, i % pass->columns);
    sum = sum ? PL_EMIT(pass->ir, FMA, sample, scalar[place], sum)
              : PL_EMIT(pass->ir, MUL, sample, scalar[place]);
  }
  return sum ? sum : pl_ir_number(pass->ir, pass->type, 0);
}

// Here the detail says whether any weight is zero.
static pl_value add_weighted(pl_pass *pass, pl_value so_far, pl_value sample, pl_value place,
                             pl_value table) {
  pl_ir *ir = pass->ir;
  pl_value address = PL_FORM(ir, ADDRESS, pass->type, 0, table, place);
  pl_value weight = PL_FORM(ir, LOAD, pass->type, 0, address),
           sum = PL_EMIT(ir, FMA, sample, weight, so_far);
  if (!pass->recipe->detail[0]) return sum;
  return PL_EMIT(ir, WHERE, PL_EMIT(ir, NE, weight, pl_ir_number(ir, pass->type, 0)), sum, so_far);
}

static pl_value add_in_loop(pl_pass *pass) {
  pl_value table = pl_ir_read(pass->ir, PL_OP_ARRAY_ALONE, pass->type, 0);
  return pl_sweep(pass, pl_ir_number(pass->ir, pass->type, 0), add_weighted, table);
}

static pl_status make_table(pl_array *table, weights list, pl_dtype type, pl_device *device,
                            bool *has_zero) {
  pl_array on_host = {};
  PL_TRY(pl_array_new(&on_host, pl_cpu_device(), type, &(pl_shape){1, {list.count}}));
  for (int i = 0; i < list.count; i++) {
    pl_scalar weight = {.f64 = list.values[place_of(list, i)]};
    *has_zero |= weight.f64 == 0;
    pl_scalar_store((char *)pl_array_data(&on_host) + (int64_t)i * pl_dtype_size(type), type,
                    pl_scalar_cast(weight, PL_F64, type));
  }
  pl_status status =
      device->addressable ? pl_array_view(table, &on_host) : pl_array_copy(table, &on_host, device);
  pl_array_release(&on_host);
  return status;
}

static pl_status weigh(pl_array *out, pl_array *input, const pl_filtering *how, pl_extent size,
                       weights list, pl_dtype dtype) {
  pl_recipe recipe = {add_written_out, size, working_type(how), dtype,
                      .scalars = list.is_symmetric ? (list.count + 1) / 2 : list.count};
  if (list.count <= MOST_SCALARS) {
    for (int i = 0; i < recipe.scalars; i++)
      recipe.detail[i / 64] |= (uint64_t)(list.values[i] == 0) << i % 64;
    return pl_run_pass(out, input, how, &recipe, list.values, nullptr);
  }
  pl_array table = {};
  bool has_zero = false;
  PL_TRY(make_table(&table, list, recipe.type, input->device, &has_zero));
  recipe = (pl_recipe){add_in_loop, size, recipe.type, dtype,
                       .detail = {has_zero && pl_is_float(how->image->dtype)}};
  pl_status status = pl_run_pass(out, input, how, &recipe, nullptr, &table);
  pl_array_release(&table);
  return status;
}

pl_status pl_correlate(pl_array *out, const pl_filtering *how, const double *values,
                       pl_extent size) {
  weights list = {values, (int)(size.rows * size.columns), .is_reversed = size.mirrored};
  return weigh(out, how->image, how, size, list, result_type(how));
}

// `context` is the sigmas.
static pl_status blur_axis(pl_array *out, pl_array *input, const pl_filtering *how, pl_extent size,
                           bool is_last, const void *context) {
  double sigma = ((const double *)context)[size.rows == 1], total = 1;
  int radius = (int)(size.rows * size.columns / 2);
  double *half = malloc((size_t)(radius + 1) * sizeof *half);
  if (!half) return pl_out_of_memory();
  half[radius] = 1;
  for (int i = 0; i < radius; i++)
    total += 2 * (half[i] = exp(-0.5 / (sigma * sigma) * (radius - i) * (radius - i)));
  for (int i = 0; i <= radius; i++) half[i] /= total;
  pl_status status =
      weigh(out, input, how, size, (weights){half, 2 * radius + 1, .is_symmetric = true},
            is_last ? result_type(how) : working_type(how));
  free(half);
  return status;
}

pl_status pl_gaussian(pl_array *out, const pl_filtering *how, double sigma_y, double sigma_x) {
  pl_extent size = {2 * (int64_t)(4 * sigma_y + 0.5) + 1, 2 * (int64_t)(4 * sigma_x + 0.5) + 1,
                    false};
  return pl_separate(out, how, size, blur_axis, (const double[]){sigma_y, sigma_x});
}

static pl_value add(pl_pass *pass, pl_value so_far, pl_value sample, pl_value place,
                    pl_value given) {
  return PL_EMIT(pass->ir, ADD, so_far, pl_ir_cast(pass->ir, sample, pl_ir_type(pass->ir, so_far)));
}

// The detail is the sum's type, and what to divide it by unless that is 0.
static pl_value average(pl_pass *pass) {
  pl_ir *ir = pass->ir;
  const uint64_t *detail = pass->recipe->detail;
  pl_value sum = pl_sweep(pass, pl_ir_number(ir, (pl_dtype)detail[0], -0.0), add, 0);
  if (detail[1] == 0) return sum;
  pl_dtype real = pl_is_float(pass->type) ? pass->type : PL_F32;
  return PL_EMIT(ir, MUL, pl_ir_cast(ir, sum, real), pl_ir_number(ir, real, 1 / (double)detail[1]));
}

static pl_status average_axis(pl_array *out, pl_array *input, const pl_filtering *how,
                              pl_extent size, bool is_last, const void *context) {
  pl_dtype type = working_type(how);
  pl_recipe recipe = {average, size, type, is_last ? result_type(how) : type,
                      .detail = {type, (uint64_t)(size.rows * size.columns)}};
  return pl_run_pass(out, input, how, &recipe, nullptr, nullptr);
}

// `context` is the whole window's area.
static pl_status add_bytes_along_axis(pl_array *out, pl_array *input, const pl_filtering *how,
                                      pl_extent size, bool is_last, const void *context) {
  uint64_t area = *(const uint64_t *)context;
  pl_recipe recipe = {
      average, size, input->dtype, is_last ? PL_U8 : PL_U16,
      .detail = {is_last && area > MOST_BYTES_IN_U16 ? PL_I32 : PL_U16, is_last ? area : 0}};
  return pl_run_pass(out, input, how, &recipe, nullptr, nullptr);
}

pl_status pl_box(pl_array *out, const pl_filtering *how, pl_extent size) {
  // A vector holds twice as many sums of bytes as floats.
  if (how->image->dtype == PL_U8 && how->fill == 0 &&
      pl_max(size.rows, size.columns) <= MOST_BYTES_IN_U16)
    return pl_separate(out, how, size, add_bytes_along_axis,
                       &(uint64_t){(uint64_t)(size.rows * size.columns)});
  return pl_separate(out, how, size, average_axis, nullptr);
}

// Three differences across the window, with the middle one doubled.
static pl_value slope(pl_pass *pass, bool downwards) {
  pl_ir *ir = pass->ir;
  pl_value difference[3];
  for (int i = 0; i < 3; i++) {
    pl_value before = pl_pass_sample(pass, downwards ? 0 : i, downwards ? i : 0);
    pl_value after = pl_pass_sample(pass, downwards ? 2 : i, downwards ? i : 2);
    difference[i] = PL_EMIT(ir, SUB, after, before);
  }
  pl_value outer = PL_EMIT(ir, ADD, difference[0], difference[2]);
  return PL_EMIT(ir, FMA, difference[1], pl_ir_number(ir, pass->type, 2), outer);
}

static pl_value steepness(pl_pass *pass) {
  pl_value down = slope(pass, true), across = slope(pass, false);
  return PL_EMIT(pass->ir, SQRT,
                 PL_EMIT(pass->ir, FMA, down, down, PL_EMIT(pass->ir, MUL, across, across)));
}

pl_status pl_sobel(pl_array *out, const pl_filtering *how) {
  pl_recipe recipe = {steepness, {3, 3, false}, working_type(how), .result = working_type(how)};
  return pl_run_pass(out, how->image, how, &recipe, nullptr, nullptr);
}
