#include "array/routines.h"

#include "array/expression.h"
#include "array/plan.h"
#include "array/queued.h"
#include "array/reduce.h"
#include "core/stats.h"

#include <stdlib.h>

void pl_routine_will_use(const pl_bound_routine *bound) {
  for (int i = 0; pl_uses_queues() && i < bound->routine->scalars; i++)
    if (bound->array[i]) pl_array_will_use(bound->array[i], bound->written[i]);
}

// ---- Maps

// Keeps the values that the routine's arrays have now. False if they could change their layout
// or their contents while the expression waits.
static pl_status keep_arrays(pl_application *call, const pl_bound_routine *bound, bool *can_wait) {
  *can_wait = true;
  for (int i = 0; i < bound->routine->scalars; i++) {
    const pl_array *array = bound->array[i];
    call->argument[i].constant = bound->scalar[i];
    if (!array) continue;
    *can_wait &= pl_layout_is_dense(&array->layout) && !pl_storage_is_fixed(array->storage);
    call->argument[i].node = pl_node_of(array);
    if (!call->argument[i].node) return pl_out_of_memory();
  }
  return PL_OK;
}

pl_status pl_array_map(pl_array *out, const pl_bound_routine *bound, pl_outlet outlet,
                       const pl_shape *shape, pl_array *const *inputs, int count) {
  pl_routine *routine = bound->routine;
  pl_node *node = pl_node_new(PL_OP_FUNCTION, outlet.dtype, shape, count);
  if (!node) return pl_out_of_memory();
  node->call = calloc(1, sizeof *node->call + (size_t)routine->scalars * sizeof(pl_edge));
  bool can_wait = true;
  pl_status status = node->call ? PL_OK : pl_out_of_memory();
  if (status == PL_OK) {
    *node->call = (pl_application){routine, outlet.result, outlet.border,
                                   outlet.border == PL_CONSTANT ? outlet.fill : 0};
    routine->references++;
    node->can_fault = routine->traits & (PL_SPEAKS | PL_UNEVEN);
    status = keep_arrays(node->call, bound, &can_wait);
  }
  if (status == PL_OK) return pl_node_publish(out, node, inputs, can_wait);
  pl_node_release(node);
  return status;
}

// ---- Folds. No value is known to be neutral, so a state says whether it has one yet.

enum { VALUE, HAS_VALUE };

void pl_fold_take(pl_job *job, pl_guest guest, pl_value value, pl_value is_there) {
  pl_ir *ir = &job->ir;
  pl_dtype type = pl_ir_type(ir, value);
  pl_value own = pl_ir_read(ir, PL_OP_FIELD, type, VALUE),
           has = pl_ir_read(ir, PL_OP_FIELD, PL_BOOL, HAS_VALUE);
  pl_value result = PL_FORM(ir, VARIABLE, type, 0, 0);
  int end = ir->labels++;
  PL_FORM(ir, SET, type, 0, result, PL_EMIT(ir, WHERE, is_there, value, own));
  PL_FORM(ir, JUMP_IF, PL_BOOL, end, PL_EMIT(ir, NOT, PL_EMIT(ir, AND, has, is_there)));
  pl_value joined = pl_routine_splice(job, guest, (pl_value[]){own, value}, 0);
  PL_FORM(ir, SET, type, 0, result, pl_ir_cast(ir, joined, type));
  PL_FORM(ir, LABEL, PL_BOOL, end, 0);
  pl_ir_write(ir, PL_OP_SET_FIELD, VALUE, PL_FORM(ir, GET, type, 0, result));
  pl_ir_write(ir, PL_OP_SET_FIELD, HAS_VALUE, PL_EMIT(ir, OR, has, is_there));
}

static void emit_fold(pl_planner *planner, pl_guest guest, pl_value element, pl_dtype type,
                      pl_scalar start) {
  pl_job *job = &planner->job;
  pl_ir *ir = &job->ir;
  element = pl_ir_cast(ir, element, type);
  pl_fold_take(job, guest, element, pl_ir_number(ir, PL_BOOL, 1));

  pl_ir_function(ir, PL_START);
  pl_ir_write(ir, PL_OP_SET_FIELD, VALUE, pl_ir_number(ir, type, 0));
  pl_ir_write(ir, PL_OP_SET_FIELD, HAS_VALUE, pl_ir_number(ir, PL_BOOL, 0));

  pl_ir_function(ir, PL_MERGE);
  pl_value other = pl_ir_read(ir, PL_OP_OTHER_FIELD, type, VALUE);
  pl_fold_take(job, guest, other, pl_ir_read(ir, PL_OP_OTHER_FIELD, PL_BOOL, HAS_VALUE));

  pl_ir_function(ir, PL_FINISH);
  pl_value first = pl_plan_scalar(planner, type, start),
           rest = pl_ir_read(ir, PL_OP_FIELD, type, VALUE);
  pl_ir_write(ir, PL_OP_RESULT, 0,
              pl_ir_cast(ir, pl_routine_splice(job, guest, (pl_value[]){first, rest}, 0), type));
}

static pl_status fold(pl_node *node, pl_device *device, const pl_bound_routine *bound,
                      bool commutes, pl_dtype type, pl_scalar *value) {
  PL_TRY(pl_node_prepare(node, device));
  const pl_shape *shape = &node->layout.shape;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_plan_start(&planner, device, shape, (1U << shape->ndim) - 1);
  job->fields = 2;
  job->to_host = true;
  job->ordered = job->in_turn = !commutes;
  pl_scalar result = {};
  pl_plan_operand(&planner, PL_OUTPUT, &result, type, &(pl_layout){});
  pl_ir_function(&job->ir, PL_STEP);
  pl_value element = pl_plan_graph(&planner, node);
  pl_job_simplify(job);
  emit_fold(&planner, pl_job_admit(job, bound->routine, bound->scalar), element, type, *value);
  pl_routine_will_use(bound);
  PL_TRY(pl_plan_run(&planner));
  *value = result;
  return PL_OK;
}

pl_status pl_array_fold(pl_array *array, const pl_bound_routine *bound, bool commutes,
                        pl_dtype type, pl_scalar *value) {
  pl_node *node = pl_node_of(array);
  if (!node) return pl_out_of_memory();
  pl_status status = fold(node, array->device, bound, commutes, type, value);
  pl_node_release(node);
  return status;
}

// ---- Loops

static pl_status run_loop(pl_device *device, const pl_bound_routine *bound, const pl_shape *shape,
                          pl_dealing dealing, pl_scalar fields[PL_MAX_FIELDS]) {
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_plan_start(&planner, device, shape, 0);
  pl_job_admit(job, bound->routine, bound->scalar);
  job->ir = bound->routine->ir; // borrowed
  job->is_loop = true;
  job->dealing = dealing;
  job->fields = bound->routine->fields;
  job->to_host = job->fields > 0;
  job->operands = PL_FIRST_INPUT + shape->ndim;
  for (int k = 0; k < job->operands; k++)
    pl_plan_operand(&planner, k, k == PL_OUTPUT ? fields : nullptr, PL_I64, &(pl_layout){});
  pl_routine_will_use(bound);
  PL_TRY(device->backend->run(device, job));
  pl_count(PL_LAUNCHES, 1);
  return PL_OK;
}

// Other threads may be adding to the array too.
static void add_atomically(const pl_array *target, const pl_array *sums) {
  int size = pl_dtype_size(target->dtype);
  for (int64_t i = 0, count = pl_array_size(target); i < count; i++) {
    pl_scalar more = ((const pl_scalar *)pl_array_data(sums))[i], old = {}, sum;
    do {
      sum = pl_scalar_cast(old, target->dtype, sums->dtype);
      if (sums->dtype == PL_F64)
        sum.f64 += more.f64;
      else
        sum.u64 += more.u64;
    } while (!pl_scalar_swap((char *)pl_array_data(target) + i * size, size, &old,
                             pl_scalar_cast(sum, sums->dtype, target->dtype)));
  }
}

static pl_status add_copies(pl_array *target, pl_array *copies) {
  pl_array sums = {}, total = {};
  PL_TRY(pl_array_reduce(&sums, copies, &(pl_reduction){PL_SUM, .axes = 1}));
  if (target->storage->is_shared) {
    add_atomically(target, &sums);
    pl_array_release(&sums);
    return PL_OK;
  }
  pl_layout_dense(&sums.layout, &target->layout.shape);
  pl_status status = pl_array_apply(&total, PL_OP_ADD,
                                    (pl_operand[]){{.array = target}, {.array = &sums}}, nullptr);
  if (status == PL_OK) status = pl_array_assign(target, &total);
  pl_array_release(&total);
  pl_array_release(&sums);
  return status;
}

pl_status pl_run_loop(pl_device *device, pl_bound_routine *bound, const pl_shape *shape,
                      pl_dealing dealing, int threads, pl_scalar fields[PL_MAX_FIELDS]) {
  const pl_routine *routine = bound->routine;
  pl_array copies[PL_MAX_TALLIES];
  pl_status status = PL_OK;
  int made = 0;
  for (; made < routine->tallies && status == PL_OK; made++) {
    const pl_tally *tally = &routine->tally[made];
    copies[made] = (pl_array){};
    pl_shape all = {2, {device->addressable ? threads : PL_GPU_WORKERS, tally->stride}};
    status = pl_array_new(&copies[made], device, tally->type, &all);
    if (status == PL_OK) status = pl_array_fill(&copies[made], (pl_scalar){});
    if (status == PL_OK) bound->scalar[tally->scalar].u64 = (uintptr_t)pl_array_data(&copies[made]);
  }
  if (status == PL_OK) status = run_loop(device, bound, shape, dealing, fields);
  for (int i = 0; i < made; i++) {
    if (status == PL_OK) status = add_copies(bound->array[routine->tally[i].scalar], &copies[i]);
    pl_array_release(&copies[i]);
  }
  return status;
}
