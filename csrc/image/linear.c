// Filters that weigh and add.
#include "image/pass.h"

#include "core/util.h"
#include "omp/cpu.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SCALARS = 121, MOST_WRITTEN_OUT = 161 }; // of weights, and of samples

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

// A weight of zero leaves its sample out, so that a NaN there does not spread.
static pl_value add_written_out(pl_pass *pass, weights list) {
  pl_value scalar[MOST_WRITTEN_OUT] = {0}, sum = 0;
  for (int i = 0; i < list.count; i++) {
    int place = place_of(list, i);
    if (list.values[place] == 0) continue;
    if (!scalar[place]) scalar[place] = pl_pass_scalar(pass, list.values[place]);
    pl_value sample =
        pl_pass_sample(pass, i / (int)pass->size.columns, i % (int)pass->size.columns);
    sum = sum ? PL_EMIT(pass->ir, FMA, sample, scalar[place], sum)
              : PL_EMIT(pass->ir, MUL, sample, scalar[place]);
  }
  return sum ? sum : pl_ir_number(pass->ir, pass->type, 0);
}

static pl_value add_in_loop(pl_pass *pass, pl_array *table, bool skips_zeros) {
  pl_ir *ir = pass->ir;
  pl_value base = pl_pass_array(pass, table), zero = pl_ir_number(ir, pass->type, 0);
  pl_sweep sweep = pl_sweep_start(pass, zero);
  pl_value address = PL_FORM(ir, ADDRESS, pass->type, 0, base, sweep.index);
  pl_value weight = PL_FORM(ir, LOAD, pass->type, 0, address);
  pl_value sum = PL_EMIT(ir, FMA, sweep.sample, weight, sweep.so_far);
  if (skips_zeros) sum = PL_EMIT(ir, WHERE, PL_EMIT(ir, NE, weight, zero), sum, sweep.so_far);
  return pl_sweep_finish(pass, sweep, sum);
}

static pl_status make_table(pl_array *table, weights list, pl_dtype type, pl_device *device,
                            bool *has_zero) {
  pl_array on_host = {0};
  PL_TRY(pl_array_new(&on_host, pl_cpu_device(), type, &(pl_shape){1, {list.count}}));
  for (int i = 0; i < list.count; i++) {
    pl_scalar weight = {.f64 = list.values[place_of(list, i)]};
    *has_zero |= weight.f64 == 0;
    pl_scalar_store((char *)pl_array_data(&on_host) + (int64_t)i * pl_dtype_size(type), type,
                    pl_scalar_cast(weight, PL_F64, type));
  }
  pl_status status = pl_array_dense(table, &on_host, device);
  pl_array_release(&on_host);
  return status;
}

static pl_status weigh(pl_array *out, pl_array *input, const pl_filtering *how, pl_extent size,
                       weights list, pl_dtype dtype) {
  bool is_short = list.count <= (list.is_symmetric ? MOST_WRITTEN_OUT : MOST_SCALARS),
       has_zero = false;
  pl_array table = {0};
  if (!is_short) PL_TRY(make_table(&table, list, working_type(how), input->device, &has_zero));
  pl_pass pass;
  pl_status status = pl_pass_start(&pass, size, working_type(how));
  if (status == PL_OK) {
    pl_value sum = is_short
                       ? add_written_out(&pass, list)
                       : add_in_loop(&pass, &table, has_zero && pl_is_float(how->image->dtype));
    status = pl_pass_finish(&pass, sum, dtype, out, input, how);
  }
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

static pl_status average_axis(pl_array *out, pl_array *input, const pl_filtering *how,
                              pl_extent size, bool is_last, const void *context) {
  pl_pass pass;
  PL_TRY(pl_pass_start(&pass, size, working_type(how)));
  pl_sweep sweep = pl_sweep_start(&pass, pl_ir_number(pass.ir, pass.type, -0.0));
  pl_value sum = pl_sweep_finish(&pass, sweep, PL_EMIT(pass.ir, ADD, sweep.so_far, sweep.sample));
  pl_value mean =
      PL_EMIT(pass.ir, MUL, sum, pl_pass_scalar(&pass, 1.0 / (double)(size.rows * size.columns)));
  return pl_pass_finish(&pass, mean, is_last ? result_type(how) : pass.type, out, input, how);
}

pl_status pl_box(pl_array *out, const pl_filtering *how, pl_extent size) {
  return pl_separate(out, how, size, average_axis, NULL);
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

pl_status pl_sobel(pl_array *out, const pl_filtering *how) {
  pl_pass pass;
  PL_TRY(pl_pass_start(&pass, (pl_extent){3, 3, false}, working_type(how)));
  pl_value down = slope(&pass, true), across = slope(&pass, false);
  pl_value square = PL_EMIT(pass.ir, FMA, down, down, PL_EMIT(pass.ir, MUL, across, across));
  return pl_pass_finish(&pass, PL_EMIT(pass.ir, SQRT, square), pass.type, out, how->image, how);
}
