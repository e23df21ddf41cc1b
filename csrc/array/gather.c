#include "array/picks.h"

#include "array/keyed.h"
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
  *result = (pl_scalar){};
  pl_plan_operand(&planner, PL_OUTPUT, result, PL_I64, &(pl_layout){});
  pl_layout positions;
  pl_layout_dense(&positions, shape);
  if (pl_finds_position(reducer))
    pl_plan_operand(&planner, PL_POSITION, nullptr, PL_I64, &positions);
  pl_ir_function(ir, PL_STEP);
  pl_value index = from_zero(ir, plan_array(&planner, indices, &indices->layout));
  pl_value end = pl_plan_scalar(&planner, PL_U64, (pl_scalar){.i64 = extent});
  pl_job_simplify(job);
  pl_reducer_emit(&planner, reducer, pl_ir_cast(ir, PL_EMIT(ir, GE, index, end), PL_I64), 1);
  return pl_plan_run(&planner);
}

// Whether keyed.c can take these computed indices.
static bool are_at_hand(const pl_array *indices) {
  return indices->device->addressable && pl_layout_is_dense(&indices->layout) && !pl_is_recording();
}

// Fails at the first index that is not in 1..extent.
static pl_status check_indices(pl_array *indices, int64_t extent, int axis_name) {
  pl_scalar found, index;
  PL_TRY(pl_array_eval(indices));
  bool may_stray = true;
  if (are_at_hand(indices)) PL_TRY(pl_keyed_check(&may_stray, indices, extent));
  if (!may_stray) return PL_OK;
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

static bool is_picked(const pl_picks *picks, int axis) {
  for (int i = 0; i < picks->count; i++)
    if (picks->of[i].axis == axis) return true;
  return false;
}

pl_status pl_lay_out_picks(pl_selection *out, const pl_array *array, const pl_picks *picks) {
  pl_shape common = {};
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
  *out = (pl_selection){
      .layout.shape.ndim = others + common.ndim, .common = common, .last_axes = others - first};
  for (int i = 0; i < common.ndim; i++) out->layout.shape.extent[first + i] = common.extent[i];
  for (int axis = 0, to = 0; axis < whole->shape.ndim; axis++) {
    if (is_picked(picks, axis)) continue;
    if (to == first) to += common.ndim;
    out->layout.shape.extent[to] = whole->shape.extent[axis];
    out->layout.stride[to++] = whole->stride[axis];
  }
  return pl_shape_check(&out->layout.shape);
}

pl_status pl_check_picks(const pl_array *array, const pl_picks *picks) {
  for (int i = 0; i < picks->count; i++) {
    pl_array *indices = picks->of[i].indices;
    int64_t extent = array->layout.shape.extent[picks->of[i].axis];
    PL_TRY(picks->of[i].is_valid ? pl_array_eval(indices)
                                 : check_indices(indices, extent, picks->of[i].name));
  }
  return PL_OK;
}

// Reads an array that has the indices' axes.
static pl_value plan_beside_indices(pl_planner *planner, const pl_array *array, int last_axes) {
  pl_layout spread = array->layout;
  for (int k = 0; k < last_axes; k++) spread.shape.extent[spread.shape.ndim++] = 1;
  return plan_array(planner, array, &spread);
}

// Adds the picks' steps through `layout` to the offset. Another thread may change fixed indices
// after their check, so they are confined as well.
static pl_value plan_offset(pl_planner *planner, pl_value offset, const pl_layout *layout,
                            const pl_picks *picks, int last_axes) {
  pl_ir *ir = &planner->job.ir;
  for (int i = 0; i < picks->count; i++) {
    int axis = picks->of[i].axis;
    pl_scalar last = {.i64 = layout->shape.extent[axis] - 1};
    pl_value index = from_zero(ir, plan_beside_indices(planner, picks->of[i].indices, last_axes));
    index = PL_EMIT(ir, MIN, index, pl_plan_scalar(planner, PL_U64, last));
    index = PL_FORM(ir, CONVERT, PL_I64, 0, index);
    pl_scalar stride = {.i64 = layout->stride[axis]};
    if (stride.i64 != 1) index = PL_EMIT(ir, MUL, index, pl_plan_scalar(planner, PL_I64, stride));
    offset = PL_EMIT(ir, ADD, offset, index);
  }
  return offset;
}

static pl_value plan_element(pl_planner *planner, const pl_array *array, pl_value offset) {
  pl_job *job = &planner->job;
  job->scalar[job->scalars].u64 = (uintptr_t)pl_array_data(array);
  job->cost += 8;
  pl_count(PL_BYTES_MOVED, pl_shape_size(planner->shape) * pl_dtype_size(array->dtype));
  pl_value base = pl_ir_read(&job->ir, PL_OP_ARRAY, array->dtype, job->scalars++);
  return PL_FORM(&job->ir, ADDRESS, array->dtype, 0, base, offset);
}

static pl_value plan_address(pl_planner *planner, const pl_array *array, const pl_picks *picks,
                             const pl_selection *chosen) {
  pl_plan_operand(planner, PL_POSITION, nullptr, PL_I64, &chosen->layout);
  pl_value start = pl_ir_read(&planner->job.ir, PL_OP_POSITION, PL_I64, 0);
  return plan_element(planner, array,
                      plan_offset(planner, start, &array->layout, picks, chosen->last_axes));
}

// ---- Reading

// The array as a matrix. False unless there are rows, and each is dense.
static bool as_dense_rows(pl_array *rows, const pl_array *array) {
  *rows = *array;
  int64_t size = pl_array_size(array), count = array->layout.shape.extent[0];
  return size > 0 && pl_layout_reshape(&rows->layout, &(pl_shape){2, {count, size / count}}) &&
         (size == count || rows->layout.stride[1] == 1);
}

// The CPU checks the indices of whole rows as it reads. Leaves `out` empty if one is out of range.
static pl_status read_rows(pl_array *out, const pl_shape *shape, const pl_array *rows,
                           const pl_array *indices) {
  bool has_strays = false;
  PL_TRY(pl_array_new(out, rows->device, rows->dtype, shape));
  pl_status status = pl_keyed_read(&has_strays, out, rows, indices);
  if (status != PL_OK || has_strays) pl_array_release(out);
  return status;
}

pl_status pl_array_gather(pl_array *out, const pl_array *array, const pl_picks *picks) {
  pl_selection chosen;
  PL_TRY(pl_lay_out_picks(&chosen, array, picks));
  pl_array *first = picks->of[0].indices;
  PL_TRY(pl_array_eval(first));
  pl_array rows;
  if (picks->count == 1 && picks->of[0].axis == 0 && are_at_hand(first) &&
      as_dense_rows(&rows, array)) {
    PL_TRY(read_rows(out, &chosen.layout.shape, &rows, first));
    if (out->storage) return PL_OK;
  }
  PL_TRY(pl_check_picks(array, picks));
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

// ---- Keys

// A row-major layout of the picked axes alone, in which the others do not move.
static pl_layout layout_of_keys(const pl_array *array, const pl_picks *picks) {
  pl_layout layout = {array->layout.shape, 0, {0}};
  int64_t stride = 1;
  for (int i = picks->count - 1; i >= 0; stride *= layout.shape.extent[picks->of[i--].axis])
    layout.stride[picks->of[i].axis] = stride;
  return layout;
}

int64_t pl_count_keys(const pl_array *array, const pl_picks *picks) {
  int64_t keys = 1;
  for (int i = 0; i < picks->count; i++) keys *= array->layout.shape.extent[picks->of[i].axis];
  return keys;
}

pl_status pl_find_keys(pl_array *out, const pl_array *array, const pl_picks *picks,
                       const pl_selection *chosen) {
  PL_TRY(pl_array_new(out, array->device,
                      pl_count_keys(array, picks) > UINT32_MAX ? PL_U64 : PL_U32, &chosen->common));
  pl_planner planner;
  pl_map_start(&planner, out->storage->buffer, out->dtype, &out->layout);
  pl_ir *ir = &planner.job.ir;
  pl_layout layout = layout_of_keys(array, picks);
  pl_value key = plan_offset(&planner, pl_ir_number(ir, PL_I64, 1), &layout, picks, 0);
  return pl_map_finish(&planner, PL_FORM(ir, CONVERT, out->dtype, 0, key));
}

// ---- Writing. A map must write its output everywhere, so these are reductions whose steps store.

static void start_writing(pl_planner *planner, pl_device *device, const pl_shape *shape,
                          void *result) {
  pl_plan_start(planner, device, shape, (1U << shape->ndim) - 1);
  planner->job.fields = 1;
  planner->job.traits = PL_IN_PLACE;
  pl_plan_operand(planner, PL_OUTPUT, result, PL_BOOL, &(pl_layout){});
  pl_ir_function(&planner->job.ir, PL_STEP);
}

// The result says whether any element's `flag` was set.
static pl_status finish_writing(pl_planner *planner, const pl_array *written, pl_value flag) {
  pl_job_simplify(&planner->job);
  pl_reducer_emit(planner, PL_ANY, flag, 1);
  if (pl_uses_queues()) pl_array_will_use(written, true);
  return pl_plan_run(planner);
}

// Each element adds its key's bit to a map. The first that repeats in a word finds its bit set.
pl_status pl_find_repeats(bool *found, const pl_array *array, const pl_picks *picks,
                          const pl_selection *chosen) {
  pl_array bits = {};
  pl_shape words = {1, {pl_count_keys(array, picks) / 64 + 1}};
  PL_TRY(pl_array_new(&bits, array->device, PL_I64, &words));
  pl_scalar result = {};
  pl_status status = pl_array_fill(&bits, result);
  if (status == PL_OK) {
    pl_planner planner;
    pl_ir *ir = &planner.job.ir;
    start_writing(&planner, array->device, &chosen->common, &result);
    planner.job.to_host = true;
    pl_layout layout = layout_of_keys(array, picks);
    pl_value zero = pl_ir_number(ir, PL_I64, 0),
             key = plan_offset(&planner, zero, &layout, picks, 0);
    pl_value word = PL_EMIT(ir, PLAIN_SHR, key, pl_ir_number(ir, PL_I64, 6));
    pl_value place = PL_EMIT(ir, AND, key, pl_ir_number(ir, PL_I64, 63));
    pl_value bit = PL_EMIT(ir, SHL, pl_ir_number(ir, PL_I64, 1), place);
    pl_value old = PL_FORM(ir, FETCH_ADD, PL_I64, 0, plan_element(&planner, &bits, word), bit);
    status = finish_writing(&planner, &bits, PL_EMIT(ir, NE, PL_EMIT(ir, AND, old, bit), zero));
  }
  pl_array_release(&bits);
  *found = result.u8;
  return status;
}

pl_status pl_store_picks(const pl_array *target, const pl_picks *picks, const pl_selection *chosen,
                         const pl_array *values, pl_scalar value, const pl_array *wanted) {
  pl_buffer *unread;
  PL_TRY(pl_scratch_new(target->device, sizeof(pl_scalar), &unread));
  pl_planner planner;
  pl_ir *ir = &planner.job.ir;
  start_writing(&planner, target->device, &chosen->layout.shape, unread->data);
  pl_value address = plan_address(&planner, target, picks, chosen);
  pl_value element = values ? plan_array(&planner, values, &values->layout)
                            : pl_plan_scalar(&planner, target->dtype, value);
  element = pl_ir_cast(ir, element, target->dtype);
  int skip = ir->labels++;
  if (wanted) {
    pl_value is_wanted = plan_beside_indices(&planner, wanted, chosen->last_axes);
    PL_FORM(ir, JUMP_IF, PL_BOOL, skip, PL_EMIT(ir, NOT, is_wanted));
  }
  PL_FORM(ir, STORE, target->dtype, 0, address, element);
  if (wanted) PL_FORM(ir, LABEL, PL_BOOL, skip, 0);
  pl_status status = finish_writing(&planner, target, pl_ir_number(ir, PL_BOOL, 0));
  pl_buffer_release(unread);
  return status;
}
