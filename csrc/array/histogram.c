#include "array/histogram.h"

#include "array/plan.h"
#include "array/queued.h"

#include <float.h>
#include <math.h>

static double width_of(const pl_binning *binning) {
  return (binning->high - binning->low) / (double)binning->bins;
}

static double magnitude_of(const pl_binning *binning) {
  return fmax(fabs(binning->low), fabs(binning->high));
}

static pl_value scalar(pl_planner *planner, pl_dtype type, double number) {
  return pl_plan_scalar(planner, type, pl_scalar_cast((pl_scalar){.f64 = number}, PL_F64, type));
}

static pl_value convert(pl_ir *ir, pl_value value, pl_dtype type) {
  return PL_FORM(ir, CONVERT, type, 0, value);
}

// The last bin takes the upper end too, and elements beyond the ends get the one after it.
static pl_value confine(pl_planner *planner, pl_value bin, pl_value is_inside, int64_t bins) {
  pl_ir *ir = &planner->job.ir;
  bin = PL_EMIT(ir, MIN, bin, scalar(planner, PL_U32, (double)bins - 1));
  return PL_EMIT(ir, WHERE, is_inside, bin, scalar(planner, PL_U32, (double)bins));
}

// ---- Integers, in bins that start at a whole number and are a power of two wide

static bool needs_only_shift(const pl_binning *binning, pl_dtype type) {
  int exponent;
  double width = width_of(binning), lowest = type == PL_U32 ? 0 : INT32_MIN;
  return !pl_is_float(type) && binning->low == floor(binning->low) && width >= 1 &&
         frexp(width, &exponent) == 0.5 &&
         binning->high == binning->low + width * (double)binning->bins && binning->low >= lowest &&
         binning->high <= lowest + UINT32_MAX && type != PL_U64;
}

static pl_value shift_to_bin(pl_planner *planner, pl_value element, const pl_binning *binning) {
  pl_ir *ir = &planner->job.ir;
  pl_dtype type = pl_ir_type(ir, element), wide = type == PL_I64 ? PL_U64 : PL_U32;
  bool covers_type =
      binning->low == 0 && pl_dtypes[type].min == 0 && binning->high > (double)pl_dtypes[type].max;
  if (covers_type && width_of(binning) == 1) return element;

  // What lies below the lower end wraps around to beyond the upper.
  pl_value low = convert(ir, scalar(planner, PL_I64, binning->low), wide);
  pl_value above = PL_EMIT(ir, SUB, convert(ir, element, wide), low);
  pl_value shift = scalar(planner, PL_U32, log2(width_of(binning)));
  pl_value bin = PL_EMIT(ir, PLAIN_SHR, convert(ir, above, PL_U32), shift);
  if (covers_type) return bin;
  pl_value span = scalar(planner, wide, binning->high - binning->low);
  return confine(planner, bin, PL_EMIT(ir, LE, above, span), binning->bins);
}

// ---- Any other bins

// The types in which an element's place is estimated, an edge is worked out, and they are compared.
typedef struct {
  pl_dtype estimate, edge, comparison;
} precision;

static precision choose_precision(const pl_binning *binning, pl_dtype type) {
  double width = width_of(binning), magnitude = magnitude_of(binning);
  bool suits_f32 = magnitude < 1e30 && width > 1e-30;
  bool is_coarse = suits_f32 && width >= magnitude * 16 * FLT_EPSILON;
  if (type != PL_F32)
    return (precision){is_coarse && pl_dtype_size(type) < 4 ? PL_F32 : PL_F64, PL_F64, PL_F64};
  if (is_coarse) return (precision){PL_F32, binning->is_measured ? PL_F32 : PL_F64, PL_F32};
  // NumPy rounds edges to f32, and refuses those that then fall together.
  bool are_distinct =
      magnitude <= FLT_MAX && width > ldexp(FLT_EPSILON, ilogb(fmax(magnitude, FLT_MIN)));
  return (precision){PL_F64, PL_F64, are_distinct ? PL_F32 : PL_F64};
}

// As numpy.linspace rounds it.
static pl_value edge_at(pl_planner *planner, pl_value index, const pl_binning *binning,
                        pl_dtype type) {
  pl_ir *ir = &planner->job.ir;
  double width = type == PL_F32 ? (float)(binning->high - binning->low) / (float)binning->bins
                                : width_of(binning);
  pl_value rise = PL_EMIT(ir, MUL, convert(ir, index, type), scalar(planner, type, width));
  return PL_EMIT(ir, ADD, rise, scalar(planner, type, binning->low));
}

// An estimate may be a little off, but it finds the nearest edge, and that decides.
static pl_value compare_to_bin(pl_planner *planner, pl_value element, const pl_binning *binning) {
  pl_ir *ir = &planner->job.ir;
  precision in = choose_precision(binning, pl_ir_type(ir, element));
  pl_value exact = pl_ir_cast(ir, element, in.comparison);
  pl_value from_low = PL_EMIT(ir, GE, exact, scalar(planner, in.comparison, binning->low));
  pl_value to_high = PL_EMIT(ir, LE, exact, scalar(planner, in.comparison, binning->high));
  pl_value is_inside = PL_EMIT(ir, AND, from_low, to_high);

  pl_value place = pl_ir_cast(ir, element, in.estimate);
  place = PL_EMIT(ir, SUB, place, scalar(planner, in.estimate, binning->low));
  place = PL_EMIT(ir, MUL, place, scalar(planner, in.estimate, 1 / width_of(binning)));
  place = PL_EMIT(ir, ADD, place, pl_ir_number(ir, in.estimate, 0.5));
  place = PL_EMIT(ir, WHERE, is_inside, place, pl_ir_number(ir, in.estimate, 0));
  pl_value nearest = convert(ir, place, PL_I32);

  pl_value edge = pl_ir_cast(ir, edge_at(planner, nearest, binning, in.edge), in.comparison);
  pl_value bin = PL_EMIT(ir, SUB, nearest, convert(ir, PL_EMIT(ir, LT, exact, edge), PL_I32));
  planner->job.cost += 12;
  return confine(planner, convert(ir, bin, PL_U32), is_inside, binning->bins);
}

// ---- The job

static pl_status count(pl_array *counts, pl_node *node, const pl_binning *binning) {
  PL_TRY(pl_node_prepare(node, counts->device));
  PL_TRY(pl_array_fill(counts, (pl_scalar){}));
  const pl_shape *shape = &node->layout.shape;
  if (pl_shape_size(shape) == 0) return PL_OK;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_plan_start(&planner, counts->device, shape, (1U << shape->ndim) - 1);
  job->fields = 1;
  job->bins = binning->bins;
  pl_plan_operand(&planner, PL_OUTPUT, pl_array_data(counts), PL_I64, &(pl_layout){});
  pl_ir_function(&job->ir, PL_STEP);
  pl_value element = pl_plan_graph(&planner, node);
  pl_value bin = needs_only_shift(binning, node->dtype)
                     ? shift_to_bin(&planner, element, binning)
                     : compare_to_bin(&planner, element, binning);
  pl_ir_write(&job->ir, PL_OP_SET_FIELD, 0, bin);
  pl_job_simplify(job);
  if (pl_uses_queues()) pl_array_will_use(counts, true);
  return pl_plan_run(&planner);
}

pl_status pl_array_histogram(pl_array *out, pl_array *array, const pl_binning *binning) {
  double width = width_of(binning);
  if (!(width >= fmax(8 * DBL_EPSILON * magnitude_of(binning), DBL_MIN) && isfinite(width)))
    return pl_fail("histogram: expected bins that f64 can tell apart, got %lld from %.17g to %.17g",
                   (long long)binning->bins, binning->low, binning->high);
  PL_TRY(pl_array_new(out, array->device, PL_I64, &(pl_shape){1, {binning->bins}}));
  pl_node *node = pl_node_of(array);
  pl_status status = node ? count(out, node, binning) : pl_out_of_memory();
  pl_node_release(node);
  if (status != PL_OK) pl_array_release(out);
  return status;
}
