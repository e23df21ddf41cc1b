#include "array/selection.h"

#include "array/queued.h"
#include "array/reducers.h"
#include "core/stats.h"

// ---- Checks

// The index from 0. What lies below wraps around to beyond any extent.
static pl_value from_zero(pl_ir *ir, pl_value index) {
  return PL_EMIT(ir, SUB, PL_FORM(ir, CONVERT, PL_U64, 0, index), pl_ir_number(ir, PL_U64, 1));
}

static pl_value plan_array(pl_planner *planner, const pl_array *array, const pl_layout *layout) {
  int operand = planner->job.operands++;
  pl_plan_operand(planner, operand, array->storage->buffer->data, array->dtype, layout);
  return pl_ir_read(&planner->job.ir, PL_OP_INPUT, array->dtype, operand);
}

// Reduces the mask of the indices that are out of range.
static pl_status reduce_strays(const pl_array *indices, int64_t extent, pl_reducer reducer,
                               pl_scalar *result) {
  const pl_shape *shape = &indices->layout.shape;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_ir *ir = &job->ir;
  pl_plan_start(&planner, indices->device, shape, (1U << shape->ndim) - 1);
  job->fields = job->to_host = true;
  *result = (pl_scalar){0};
  pl_plan_operand(&planner, PL_OUTPUT, result, PL_I64, &(pl_layout){0});
  pl_layout positions;
  pl_layout_dense(&positions, shape);
  if (pl_finds_position(reducer)) pl_plan_operand(&planner, PL_POSITION, NULL, PL_I64, &positions);
  pl_ir_function(ir, PL_STEP);
  pl_value index = from_zero(ir, plan_array(&planner, indices, &indices->layout));
  pl_value end = pl_plan_scalar(&planner, PL_U64, (pl_scalar){.i64 = extent});
  pl_job_simplify(job);
  pl_reducer_emit(&planner, reducer, pl_ir_cast(ir, PL_EMIT(ir, GE, index, end), PL_I64), 1);
  return pl_plan_run(&planner);
}

pl_status pl_check_indices(pl_array *indices, int64_t extent, int axis_name) {
  pl_scalar found, index;
  PL_TRY(pl_array_eval(indices));
  PL_TRY(reduce_strays(indices, extent, PL_SUM, &found));
  if (found.i64 == 0) return PL_OK;
  PL_TRY(reduce_strays(indices, extent, PL_ARGMAX, &found));
  const pl_layout *layout = &indices->layout;
  pl_shape place = layout->shape;
  int64_t offset = layout->offset, rest = found.i64 - 1;
  for (int axis = place.ndim - 1; axis >= 0; rest /= layout->shape.extent[axis--]) {
    place.extent[axis] = rest % layout->shape.extent[axis] + 1;
    offset += (place.extent[axis] - 1) * layout->stride[axis];
  }
  PL_TRY(pl_array_get(indices, offset, &index));
  int64_t whole = pl_scalar_cast(index, indices->dtype, PL_I64).i64;
  uint64_t size = whole < 0 ? -(uint64_t)whole : pl_scalar_cast(index, indices->dtype, PL_U64).u64;
  return pl_fail("index %s%llu, at %s of the indices, is out of range: axis %d runs from 1 to %lld",
                 whole < 0 ? "-" : "", (unsigned long long)size, pl_shape_format(&place).text,
                 axis_name, (long long)extent);
}

// ---- The elements that are picked

typedef struct {
  pl_layout layout; // of those elements, where every index is 1
  int last_axes;    // that follow the indices' axes
} selection;

static bool is_picked(const pl_picks *picks, int axis) {
  for (int i = 0; i < picks->count; i++)
    if (picks->of[i].axis == axis) return true;
  return false;
}

static pl_status lay_out(selection *out, const pl_array *array, const pl_picks *picks) {
  pl_shape common = {0};
  for (int i = 0; i < picks->count; i++) {
    PL_TRY(pl_same_device(array->device, picks->of[i].indices->device));
    PL_TRY(pl_shape_broadcast(&common, &picks->of[i].indices->layout.shape));
  }
  const pl_layout *whole = &array->layout;
  int others = whole->shape.ndim - picks->count, first = picks->of[0].axis;
  if (others + common.ndim > PL_MAX_DIMS)
    return pl_fail("index: expected a result of at most %d axes, got %d", PL_MAX_DIMS,
                   others + common.ndim);
  if (picks->of[picks->count - 1].axis - first >= picks->count) first = 0;
  *out = (selection){.layout.shape.ndim = others + common.ndim, .last_axes = others - first};
  for (int i = 0; i < common.ndim; i++) out->layout.shape.extent[first + i] = common.extent[i];
  for (int axis = 0, to = 0; axis < whole->shape.ndim; axis++) {
    if (is_picked(picks, axis)) continue;
    if (to == first) to += common.ndim;
    out->layout.shape.extent[to] = whole->shape.extent[axis];
    out->layout.stride[to++] = whole->stride[axis];
  }
  return pl_shape_check(&out->layout.shape);
}

static pl_status check_picks(const pl_array *array, const pl_picks *picks) {
  for (int i = 0; i < picks->count; i++) {
    pl_array *indices = picks->of[i].indices;
    int64_t extent = array->layout.shape.extent[picks->of[i].axis];
    PL_TRY(picks->of[i].is_valid ? pl_array_eval(indices)
                                 : pl_check_indices(indices, extent, picks->of[i].name));
  }
  return PL_OK;
}

// Another thread may change fixed indices after their check, so they are confined as well.
static pl_value plan_address(pl_planner *planner, const pl_array *array, const pl_picks *picks,
                             const selection *chosen) {
  pl_ir *ir = &planner->job.ir;
  pl_plan_operand(planner, PL_POSITION, NULL, PL_I64, &chosen->layout);
  pl_value offset = pl_ir_read(ir, PL_OP_POSITION, PL_I64, 0);
  for (int i = 0; i < picks->count; i++) {
    pl_layout spread = picks->of[i].indices->layout;
    for (int k = 0; k < chosen->last_axes; k++) spread.shape.extent[spread.shape.ndim++] = 1;
    int axis = picks->of[i].axis;
    pl_scalar last = {.i64 = array->layout.shape.extent[axis] - 1};
    pl_value index = from_zero(ir, plan_array(planner, picks->of[i].indices, &spread));
    index = PL_EMIT(ir, MIN, index, pl_plan_scalar(planner, PL_U64, last));
    index = PL_FORM(ir, CONVERT, PL_I64, 0, index);
    pl_scalar stride = {.i64 = array->layout.stride[axis]};
    if (stride.i64 != 1) index = PL_EMIT(ir, MUL, index, pl_plan_scalar(planner, PL_I64, stride));
    offset = PL_EMIT(ir, ADD, offset, index);
  }
  pl_job *job = &planner->job;
  job->scalar[job->scalars].u64 = (uintptr_t)pl_array_data(array);
  job->cost += 8;
  pl_count(PL_BYTES_MOVED, pl_shape_size(planner->shape) * pl_dtype_size(array->dtype));
  pl_value base = pl_ir_read(ir, PL_OP_ARRAY, array->dtype, job->scalars++);
  return PL_FORM(ir, ADDRESS, array->dtype, 0, base, offset);
}

// ---- Reading

pl_status pl_array_gather(pl_array *out, const pl_array *array, const pl_picks *picks) {
  selection chosen;
  PL_TRY(lay_out(&chosen, array, picks));
  PL_TRY(check_picks(array, picks));
  PL_TRY(pl_array_new(out, array->device, array->dtype, &chosen.layout.shape));
  if (pl_array_size(out) == 0) return PL_OK;
  pl_planner planner;
  pl_map_start(&planner, out->storage->buffer, out->dtype, &out->layout);
  pl_value address = plan_address(&planner, array, picks, &chosen);
  if (pl_uses_queues()) pl_array_will_use(array, false);
  pl_status status =
      pl_map_finish(&planner, PL_FORM(&planner.job.ir, LOAD, array->dtype, 0, address));
  if (status != PL_OK) pl_array_release(out);
  return status;
}

// ---- Writing

// A map must write its output everywhere. So this is a reduction, whose steps store and whose one
// result nobody reads.
static pl_status run_scatter(pl_array *target, const pl_picks *picks, const selection *chosen,
                             const pl_array *values, pl_scalar value) {
  const pl_shape *shape = &chosen->layout.shape;
  pl_buffer *unread;
  PL_TRY(pl_scratch_new(target->device, sizeof(pl_scalar), &unread));
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_ir *ir = &job->ir;
  pl_plan_start(&planner, target->device, shape, (1U << shape->ndim) - 1);
  job->fields = 1;
  job->traits = PL_IN_PLACE;
  pl_plan_operand(&planner, PL_OUTPUT, unread->data, PL_BOOL, &(pl_layout){0});
  pl_ir_function(ir, PL_STEP);
  pl_value address = plan_address(&planner, target, picks, chosen);
  pl_value element = values ? plan_array(&planner, values, &values->layout)
                            : pl_plan_scalar(&planner, target->dtype, value);
  PL_FORM(ir, STORE, target->dtype, 0, address, pl_ir_cast(ir, element, target->dtype));
  pl_job_simplify(job);
  pl_reducer_emit(&planner, PL_ANY, pl_ir_number(ir, PL_BOOL, 0), 1);
  if (pl_uses_queues()) pl_array_will_use(target, true);
  pl_status status = pl_plan_run(&planner);
  pl_buffer_release(unread);
  return status;
}

// A computed view of `array` that writing to `target` cannot change.
static pl_status set_apart(pl_array *out, pl_array *array, const pl_array *target) {
  PL_TRY(pl_array_eval(array));
  bool shares = array->storage->buffer == target->storage->buffer;
  return shares ? pl_array_copy(out, array, array->device) : pl_array_view(out, array);
}

pl_status pl_array_scatter(pl_array *target, const pl_picks *picks, pl_array *values,
                           pl_scalar value) {
  selection chosen;
  PL_TRY(lay_out(&chosen, target, picks));
  if (values) {
    PL_TRY(pl_same_device(target->device, values->device));
    PL_TRY(pl_check_assignable(&values->layout, &chosen.layout.shape));
  }
  PL_TRY(check_picks(target, picks));
  pl_array held[PL_MAX_DIMS + 1] = {0}, *held_values = values ? &held[PL_MAX_DIMS] : NULL;
  pl_picks safe = *picks;
  pl_status status = values ? set_apart(held_values, values, target) : PL_OK;
  for (int i = 0; i < picks->count && status == PL_OK; i++) {
    status = set_apart(&held[i], picks->of[i].indices, target);
    safe.of[i].indices = &held[i];
  }
  if (status == PL_OK) status = pl_array_will_write(target);
  if (status == PL_OK && pl_shape_size(&chosen.layout.shape) > 0)
    status = run_scatter(target, &safe, &chosen, held_values, value);
  for (int i = 0; i <= PL_MAX_DIMS; i++) pl_array_release(&held[i]);
  return status;
}
