#include "array/scan.h"

#include "array/reducers.h"
#include "core/util.h"

// A state starts with the `fields` of what joins the elements. A segmented scan's next says whether
// it has met a head. An exclusive scan's last are a copy of the first, from before the element.
typedef struct {
  pl_planner *planner;
  pl_ir *ir;
  const pl_scan *scan;
  pl_recipe recipe; // of a routine's, only the types and the number of fields matter
  pl_guest guest;
} emitter;

static pl_dtype field_type(const emitter *self, int field) {
  return field == 0 ? self->recipe.type : self->recipe.extra_type;
}

static pl_value field(const emitter *self, pl_op state, int number) {
  return pl_ir_read(self->ir, state, field_type(self, number), number);
}

static pl_value first_value(const emitter *self, int number) {
  return pl_ir_number(self->ir, field_type(self, number), self->recipe.start);
}

// ---- Products of floats. A later part's product may overflow where the whole, being 0, does not.
// So the extra field is the product of the signs, and of the elements that are 0 or not finite.

static bool guards_product(const emitter *self) {
  return !self->scan->bound && self->recipe.op == PL_OP_MUL && self->recipe.fields == 2;
}

static pl_value is_zero_or_infinite(pl_ir *ir, pl_value value) {
  return PL_EMIT(ir, EQ, PL_EMIT(ir, ADD, value, value), value);
}

static pl_value sign_or_extreme(pl_ir *ir, pl_value value) {
  pl_value is_zero = PL_EMIT(ir, EQ, value, pl_ir_number(ir, PL_F64, 0));
  pl_value is_plain = PL_EMIT(ir, AND, PL_EMIT(ir, ISFINITE, value), PL_EMIT(ir, NOT, is_zero));
  pl_value sign = PL_EMIT(ir, COPYSIGN, pl_ir_number(ir, PL_F64, 1), value);
  return PL_EMIT(ir, WHERE, is_plain, sign, value);
}

static void multiply(const emitter *self, pl_value value, pl_value extra, bool merges) {
  pl_ir *ir = self->ir;
  pl_value own = field(self, PL_OP_FIELD, 0), own_extra = field(self, PL_OP_FIELD, 1);
  if (merges) value = PL_EMIT(ir, WHERE, is_zero_or_infinite(ir, own), extra, value);
  pl_ir_write(ir, PL_OP_SET_FIELD, 0, PL_EMIT(ir, MUL, own, value));
  pl_ir_write(ir, PL_OP_SET_FIELD, 1, PL_EMIT(ir, MUL, own_extra, extra));
}

// ---- The four functions

static void take(const emitter *self, pl_value value, pl_value extra, bool merges) {
  if (self->scan->bound)
    pl_fold_take(&self->planner->job, self->guest, value, extra);
  else if (guards_product(self))
    multiply(self, value, extra, merges);
  else
    pl_recipe_take(self->ir, &self->recipe, value, extra, true);
}

static void restart_if(const emitter *self, pl_value is_head) {
  pl_ir *ir = self->ir;
  int fields = self->recipe.fields;
  for (int i = 0; i < fields; i++) {
    pl_value first = first_value(self, i), own = field(self, PL_OP_FIELD, i);
    pl_ir_write(ir, PL_OP_SET_FIELD, i, PL_EMIT(ir, WHERE, is_head, first, own));
  }
  pl_value has_met = pl_ir_read(ir, PL_OP_FIELD, PL_BOOL, fields);
  pl_ir_write(ir, PL_OP_SET_FIELD, fields, PL_EMIT(ir, OR, has_met, is_head));
}

static void emit_step(const emitter *self, pl_value element) {
  pl_ir *ir = self->ir;
  for (int i = 0; self->scan->exclusive && i < self->recipe.fields; i++)
    pl_ir_write(ir, PL_OP_SET_FIELD, self->planner->job.scan.carried + i,
                field(self, PL_OP_FIELD, i));
  element = pl_ir_cast(ir, element, self->recipe.type);
  pl_value extra = self->scan->bound      ? pl_ir_number(ir, PL_BOOL, 1)
                   : guards_product(self) ? sign_or_extreme(ir, element)
                                          : pl_ir_number(ir, PL_F64, -0.0);
  take(self, element, extra, false);
}

static void emit_start(const emitter *self) {
  pl_ir *ir = self->ir;
  int fields = self->recipe.fields, carried = self->planner->job.scan.carried;
  pl_ir_function(ir, PL_START);
  for (int i = 0; i < fields; i++) {
    pl_ir_write(ir, PL_OP_SET_FIELD, i, first_value(self, i));
    if (self->scan->exclusive) pl_ir_write(ir, PL_OP_SET_FIELD, carried + i, first_value(self, i));
  }
  if (self->scan->heads) pl_ir_write(ir, PL_OP_SET_FIELD, fields, pl_ir_number(ir, PL_BOOL, 0));
}

static void emit_merge(const emitter *self) {
  int fields = self->recipe.fields;
  pl_ir_function(self->ir, PL_MERGE);
  if (self->scan->heads) restart_if(self, pl_ir_read(self->ir, PL_OP_OTHER_FIELD, PL_BOOL, fields));
  pl_value value = field(self, PL_OP_OTHER_FIELD, 0);
  take(self, value, fields == 2 ? field(self, PL_OP_OTHER_FIELD, 1) : 0, true);
}

// The state is this function's own copy, so it may change it.
static void emit_finish(const emitter *self) {
  pl_ir *ir = self->ir;
  pl_job *job = &self->planner->job;
  const pl_scan *scan = self->scan;
  pl_ir_function(ir, PL_FINISH);
  for (int i = 0; scan->exclusive && i < self->recipe.fields; i++)
    pl_ir_write(ir, PL_OP_SET_FIELD, i,
                pl_ir_read(ir, PL_OP_FIELD, field_type(self, i), job->scan.carried + i));
  if (scan->start) {
    pl_value rest = field(self, PL_OP_FIELD, 0), has_rest = field(self, PL_OP_FIELD, 1);
    pl_ir_write(ir, PL_OP_SET_FIELD, 0, pl_plan_scalar(self->planner, scan->type, *scan->start));
    pl_ir_write(ir, PL_OP_SET_FIELD, 1, pl_ir_number(ir, PL_BOOL, 1));
    take(self, rest, has_rest, true);
  }
  pl_value result = scan->bound || guards_product(self) ? field(self, PL_OP_FIELD, 0)
                                                        : pl_recipe_value(ir, &self->recipe);
  pl_ir_write(ir, PL_OP_RESULT, 0, pl_ir_cast(ir, result, job->type[PL_OUTPUT]));
}

// ---- The job

static pl_recipe recipe_of(const pl_scan *scan, pl_dtype input, int64_t length) {
  if (scan->bound) return (pl_recipe){scan->type, PL_BOOL, .fields = 2};
  if (scan->reducer == PL_PROD && pl_is_float(input))
    return (pl_recipe){PL_F64, PL_F64, 2, PL_OP_MUL, 1};
  return pl_recipe_for(scan->reducer, input, length);
}

// Whether the CPU would fetch a cache line for each element of some large input.
static bool reads_crosswise(const pl_job *job) {
  enum { CACHED = 1 << 16, LINE = 64 };
  if (job->axes < 2 || pl_job_points(job, 0, job->axes) < CACHED) return false;
  const pl_axis *along = &job->axis[(pl_job_scans_across(job) ? job->kept : job->axes) - 1];
  for (int k = PL_FIRST_INPUT; k < job->operands && along->extent >= LINE; k++)
    if (pl_abs(along->stride[k]) * pl_dtype_size(job->type[k]) >= LINE) return true;
  return false;
}

// If `is_crosswise` is not nullptr, it may set that in place of running.
static pl_status run_kernel(pl_array *out, pl_node *pair, const pl_scan *scan, bool *is_crosswise) {
  const pl_shape *shape = &out->layout.shape;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_plan_start(&planner, out->device, shape,
                scan->axis == PL_ALL_AXES ? (1U << shape->ndim) - 1 : 1U << scan->axis);
  pl_plan_operand(&planner, PL_OUTPUT, pl_array_data(out), out->dtype, &out->layout);
  pl_plan_operand(&planner, PL_POSITION, nullptr, PL_I64, &out->layout);
  pl_ir_function(&job->ir, PL_STEP);
  pl_value values[2];
  pl_plan_pair(&planner, pair, values);
  job->in_turn = true;
  pl_job_simplify(job);
  if (is_crosswise && reads_crosswise(job)) {
    *is_crosswise = true;
    pl_ir_release(&job->ir);
    return PL_OK;
  }

  int64_t length = pl_job_points(job, job->kept, job->axes);
  emitter self = {&planner, &job->ir, scan,
                  .recipe = recipe_of(scan, pair->edge[0].node->dtype, length)};
  if (scan->bound) {
    self.guest = pl_job_admit(job, scan->bound->routine, scan->bound->scalar);
    pl_routine_will_use(scan->bound);
  }
  job->scan.carried = self.recipe.fields + (scan->heads != nullptr);
  job->scan.commutes = !scan->bound && !scan->heads && !guards_product(&self);
  job->fields = job->scan.carried + (scan->exclusive ? self.recipe.fields : 0);
  job->cost += 4 * job->scan.carried;
  if (scan->heads) restart_if(&self, values[1]);
  emit_step(&self, values[0]);
  emit_start(&self);
  emit_merge(&self);
  emit_finish(&self);
  return pl_plan_run(&planner);
}

static pl_dtype result_type(const pl_scan *scan, pl_dtype input) {
  if (!scan->bound) return pl_reducer_type(scan->reducer, input);
  return pl_is_float(input) ? input : scan->type;
}

static pl_status scan_into(pl_array *out, pl_array *array, const pl_scan *scan,
                           bool *is_crosswise) {
  pl_node *pair;
  PL_TRY(pl_node_pair(&pair, &array->layout.shape, array, scan->heads));
  pl_status status = run_kernel(out, pair, scan, is_crosswise);
  pl_node_release(pair);
  return status;
}

// A map turns transposed inputs a tile at a time, which more than pays for the pass that it adds.
static pl_status scan_a_copy(pl_array *out, pl_array *array, const pl_scan *scan) {
  pl_array dense = {};
  PL_TRY(pl_array_copy(&dense, array, array->device));
  pl_status status = scan_into(out, &dense, scan, nullptr);
  pl_array_release(&dense);
  return status;
}

pl_status pl_array_scan(pl_array *out, pl_array *array, const pl_scan *scan) {
  const pl_shape *shape = &array->layout.shape;
  if (scan->heads) {
    pl_layout spread = scan->heads->layout;
    PL_TRY(pl_same_device(array->device, scan->heads->device));
    PL_TRY(pl_layout_broadcast(&spread, shape));
  }
  PL_TRY(pl_array_new(out, array->device, result_type(scan, array->dtype), shape));
  bool is_crosswise = false;
  pl_status status =
      scan_into(out, array, scan, array->device->addressable ? &is_crosswise : nullptr);
  if (is_crosswise) status = scan_a_copy(out, array, scan);
  if (status != PL_OK)
    pl_array_release(out);
  else if (scan->axis == PL_ALL_AXES)
    pl_layout_dense(&out->layout, &(pl_shape){1, {pl_array_size(array)}});
  return status;
}
