#include "array/reduce.h"

#include "array/expression.h"
#include "array/reducers.h"

#include <math.h>

// Where the results go: dense, on the array's device or, if there is only one, on the host.
typedef struct {
  void *data;
  pl_dtype type;
  bool on_host;
} destination;

// The shape with the axes in `collapsed` at extent 1.
static pl_shape collapse(const pl_shape *shape, unsigned collapsed) {
  pl_shape result = *shape;
  for (int axis = 0; axis < shape->ndim; axis++)
    if (collapsed >> axis & 1) result.extent[axis] = 1;
  return result;
}

static int64_t reduced_count(const pl_array *array, const pl_reduction *how) {
  pl_shape reduced = collapse(&array->layout.shape, ~how->axes);
  return pl_shape_size(&reduced);
}

// Whether walking the memory meets positions in rising order, in runs long enough to keep to it.
static bool walks_in_order(const pl_job *job) {
  for (int i = job->kept + 1; i < job->axes; i++)
    if (job->axis[i].stride[PL_POSITION] > job->axis[i - 1].stride[PL_POSITION]) return false;
  return job->axes <= job->kept + 1 || job->axis[job->axes - 1].extent >= 64;
}

static pl_status run_kernel(pl_node *node, pl_device *device, const pl_reduction *how,
                            double divisor, destination to) {
  const pl_shape *shape = &node->layout.shape;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_plan_start(&planner, device, shape, how->axes);
  planner.listing = how->listing;
  job->to_host = to.on_host;
  job->fields = 1;

  pl_layout layout;
  pl_shape kept = collapse(shape, how->axes), reduced = collapse(shape, ~how->axes);
  pl_layout_dense(&layout, &kept);
  pl_plan_operand(&planner, PL_OUTPUT, to.data, to.type, &layout);
  pl_layout_dense(&layout, &reduced);
  if (pl_finds_position(how->reducer))
    pl_plan_operand(&planner, PL_POSITION, nullptr, PL_I64, &layout);

  pl_ir_function(&job->ir, PL_STEP);
  pl_value element = pl_plan_graph(&planner, node);
  pl_job_simplify(job);
  job->ordered = pl_finds_position(how->reducer) && walks_in_order(job);
  pl_reducer_emit(&planner, how->reducer, element, divisor);
  return pl_plan_run(&planner);
}

static pl_status reduce_once(pl_array *array, const pl_reduction *how, double divisor,
                             destination to) {
  pl_node *node = pl_node_of(array);
  if (!node) return pl_out_of_memory();
  pl_status status = pl_node_prepare(node, array->device);
  if (status == PL_OK) status = run_kernel(node, array->device, how, divisor, to);
  pl_node_release(node);
  return status;
}

// Replaces `*array` by an expression of it.
static pl_status extend(pl_array *array, pl_op op, pl_array *second) {
  pl_array result = {};
  PL_TRY(pl_array_apply(&result, op, (pl_operand[]){{.array = array}, {.array = second}}, nullptr));
  pl_array_release(array);
  *array = result;
  return PL_OK;
}

// Two passes, because sums of squares cancel badly where the mean is large.
static pl_status reduce_variance(pl_array *array, const pl_reduction *how, destination to) {
  pl_reduction mean = *how;
  mean.reducer = PL_MEAN;
  double count = (double)reduced_count(array, how);
  pl_shape kept = collapse(&array->layout.shape, how->axes);
  pl_array centre = {}, squares = {};
  PL_TRY(pl_array_new(&centre, array->device, PL_F64, &kept));
  pl_status status =
      reduce_once(array, &mean, count, (destination){pl_array_data(&centre), PL_F64, false});
  if (status == PL_OK) status = pl_array_cast(&squares, array, PL_F64);
  if (status == PL_OK) status = extend(&squares, PL_OP_SUB, &centre);
  if (status == PL_OK) status = extend(&squares, PL_OP_MUL, &squares);
  if (status == PL_OK)
    status = reduce_once(&squares, &mean, fmax(count - (double)how->ddof, 0), to);
  pl_array_release(&centre);
  pl_array_release(&squares);
  return status;
}

// A few channels of small integers fill vectors badly, but whole rows of them do, and gather in
// 32 bits. The order cannot change these results.
static bool is_faster_by_rows(const pl_array *array, const pl_reduction *how) {
  const pl_shape *shape = &array->layout.shape;
  int last = shape->ndim - 1;
  return pl_dtype_size(array->dtype) < 4 && how->reducer <= PL_MEAN && how->reducer != PL_PROD &&
         last >= 2 && last < PL_MAX_DIMS && how->axes == (1U << last) - 1 &&
         shape->extent[last] <= 8 && shape->extent[0] >= 256 &&
         pl_array_size(array) / shape->extent[0] >= 1024;
}

static pl_status reduce_by_rows(pl_array *array, const pl_reduction *how, destination to) {
  pl_reduction down = *how;
  down.axes = 1;
  down.keep_dims = true;
  if (down.reducer == PL_MEAN) down.reducer = PL_SUM;
  pl_array row = {};
  PL_TRY(pl_array_reduce(&row, array, &down));
  pl_status status = reduce_once(&row, how, (double)reduced_count(array, how), to);
  pl_array_release(&row);
  return status;
}

static pl_status reduce_into(pl_array *array, const pl_reduction *how, destination to) {
  if (how->reducer == PL_VAR || how->reducer == PL_STD) return reduce_variance(array, how, to);
  if (is_faster_by_rows(array, how)) return reduce_by_rows(array, how, to);
  return reduce_once(array, how, (double)reduced_count(array, how), to);
}

static pl_status value_of_nothing(pl_reducer reducer, pl_dtype type, pl_scalar *value) {
  if (reducer == PL_MIN || reducer == PL_MAX || pl_finds_position(reducer))
    return pl_fail("%s: expected at least one element, got none", pl_reducer_names[reducer]);
  bool is_statistic = reducer == PL_MEAN || reducer == PL_VAR || reducer == PL_STD;
  double number = is_statistic ? NAN : (double)(reducer == PL_PROD || reducer == PL_ALL);
  *value = pl_scalar_cast((pl_scalar){.f64 = number}, PL_F64, type);
  return PL_OK;
}

static pl_status fill_results(pl_array *out, pl_array *array, const pl_reduction *how) {
  if (reduced_count(array, how) == 0) {
    pl_scalar value;
    PL_TRY(value_of_nothing(how->reducer, out->dtype, &value));
    return pl_array_fill(out, value);
  }
  return reduce_into(array, how, (destination){pl_array_data(out), out->dtype, false});
}

pl_status pl_array_reduce(pl_array *out, pl_array *array, const pl_reduction *how) {
  const pl_shape *full = &array->layout.shape;
  pl_shape shape = {};
  for (int axis = 0; axis < full->ndim; axis++) {
    bool reduced = how->axes >> axis & 1;
    if (!reduced || how->keep_dims) shape.extent[shape.ndim++] = reduced ? 1 : full->extent[axis];
  }
  pl_dtype type = pl_reducer_type(how->reducer, array->dtype);
  // A variance may overflow f32 where its root does not.
  bool takes_root = how->reducer == PL_STD;
  PL_TRY(pl_array_new(out, array->device, takes_root ? PL_F64 : type, &shape));
  pl_status status = fill_results(out, array, how);
  if (status == PL_OK && takes_root) {
    pl_array variance = *out;
    out->storage = nullptr;
    status = extend(&variance, PL_OP_SQRT, nullptr);
    if (status == PL_OK) status = pl_array_cast(out, &variance, type);
    pl_array_release(&variance);
  }
  if (status != PL_OK) pl_array_release(out);
  return status;
}

pl_status pl_array_total(pl_array *array, const pl_reduction *how, pl_scalar *value,
                         pl_dtype *type) {
  *type = pl_reducer_type(how->reducer, array->dtype);
  if (pl_is_float(*type)) *type = PL_F64;
  *value = (pl_scalar){};
  if (pl_array_size(array) == 0) return value_of_nothing(how->reducer, *type, value);
  PL_TRY(reduce_into(array, how, (destination){value, *type, true}));
  if (how->reducer == PL_STD) value->f64 = sqrt(value->f64);
  return PL_OK;
}
