#include "array/selection.h"

#include "array/expression.h"
#include "array/plan.h"
#include "array/queued.h"
#include "array/reduce.h"
#include "array/script.h"
#include "core/stats.h"
#include "core/util.h"

#include "array/kernels/compact_plan.h"

// ---- On the CPU, from a mask of bytes

const char pl_compact_plan_text[] = {
#embed "array/kernels/compact_plan.h" suffix(, 0)
};
const char pl_compact_text[] = {
#embed "array/kernels/compact.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_compact_plan_text, pl_compact_text),
                                 PL_SCRIPT_SETTINGS("PL_STAGE")};

static pl_status compact_in_pieces(pl_array *out, const pl_array *array, const pl_array *mask) {
  enum { SHORTEST_PIECE = 16384, MOST_PIECES = 256 };
  long long starts[MOST_PIECES + 1];
  int64_t size = pl_array_size(mask);
  pl_arguments plan = {pl_array_data(mask), .starts = starts, .size = size,
                       .piece = pl_max(SHORTEST_PIECE, pl_ceil_div(size, MOST_PIECES))};
  int64_t pieces = pl_ceil_div(size, plan.piece);
  pl_script_call call = {&script,        {PL_BOOL, PL_BOOL, PL_COUNT_CHOSEN},
                         &plan,          sizeof plan,
                         pieces,         (double)size / 2,
                         .reads = {mask}};
  PL_TRY(pl_script_run(mask->device, &call));
  starts[0] = 0;
  for (int64_t i = 0; i < pieces; i++) starts[i + 1] += starts[i];

  pl_dtype type = array ? array->dtype : PL_I64;
  PL_TRY(pl_array_new(out, mask->device, type, &(pl_shape){1, {starts[pieces]}}));
  plan.from = array ? pl_array_data(array) : nullptr;
  plan.to = pl_array_data(out);
  call = (pl_script_call){&script,       {type, type, array ? PL_MOVE_CHOSEN : PL_LIST_CHOSEN},
                          &plan,         sizeof plan,
                          pieces,        8 * (double)size,
                          {mask, array}, {out}};
  pl_status status = pl_script_run(mask->device, &call);
  if (status != PL_OK) pl_array_release(out);
  return status;
}

// Copying a view first takes less time than the scan does.
static pl_status compact_on_cpu(pl_array *out, pl_array *array, pl_array *mask) {
  pl_array dense = {}, dense_mask = {};
  pl_status status = pl_dense_as(&dense_mask, mask, PL_BOOL);
  if (status == PL_OK && array) status = pl_dense_as(&dense, array, array->dtype);
  if (status == PL_OK) status = compact_in_pieces(out, array ? &dense : nullptr, &dense_mask);
  pl_array_release(&dense);
  pl_array_release(&dense_mask);
  return status;
}

// ---- Anywhere, by a scan that takes views and expressions too

enum { COUNT, IS_CHOSEN, VALUE, FIELDS };

static void add_to_count(pl_ir *ir, pl_value more) {
  pl_value count = pl_ir_read(ir, PL_OP_FIELD, PL_I64, COUNT);
  pl_ir_write(ir, PL_OP_SET_FIELD, COUNT, PL_EMIT(ir, ADD, count, pl_ir_cast(ir, more, PL_I64)));
}

static void emit_compaction(pl_ir *ir, pl_value is_chosen, pl_value value) {
  pl_dtype type = pl_ir_type(ir, value);
  add_to_count(ir, is_chosen);
  pl_ir_write(ir, PL_OP_SET_FIELD, IS_CHOSEN, is_chosen);
  pl_ir_write(ir, PL_OP_SET_FIELD, VALUE, value);

  pl_ir_function(ir, PL_START);
  const pl_dtype types[FIELDS] = {PL_I64, PL_BOOL, type};
  for (int i = 0; i < FIELDS; i++)
    pl_ir_write(ir, PL_OP_SET_FIELD, i, pl_ir_number(ir, types[i], 0));
  pl_ir_function(ir, PL_MERGE);
  add_to_count(ir, pl_ir_read(ir, PL_OP_OTHER_FIELD, PL_I64, COUNT));
  pl_ir_function(ir, PL_FINISH);
  pl_ir_write(ir, PL_OP_RESULT, 0, pl_ir_read(ir, PL_OP_FIELD, type, VALUE));
}

// A pair that has only the mask gives the positions, from 1.
static pl_status run_compaction(pl_array *out, pl_node *pair) {
  const pl_shape *shape = &pair->layout.shape;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_ir *ir = &job->ir;
  pl_plan_start(&planner, out->device, shape, (1U << shape->ndim) - 1);
  job->fields = FIELDS;
  job->in_turn = job->scan.commutes = true;
  job->scan.carried = 1;
  job->scan.room = pl_array_size(out);
  pl_layout positions;
  pl_layout_dense(&positions, shape);
  pl_plan_operand(&planner, PL_OUTPUT, pl_array_data(out), out->dtype, &(pl_layout){});
  pl_plan_operand(&planner, PL_POSITION, nullptr, PL_I64, &positions);
  pl_ir_function(ir, PL_STEP);
  pl_value values[2];
  pl_plan_pair(&planner, pair, values);
  if (pair->edges == 1) {
    pl_value position = pl_ir_read(ir, PL_OP_POSITION, PL_I64, 0);
    values[1] = PL_EMIT(ir, ADD, position, pl_ir_number(ir, PL_I64, 1));
  }
  emit_compaction(ir, values[0], values[1]);
  pl_job_simplify(job);
  if (pl_uses_queues()) pl_array_will_use(out, true);
  pl_count(PL_BYTES_MOVED, pl_array_bytes(out));
  return pl_plan_run(&planner);
}

pl_status pl_array_compact(pl_array *out, pl_array *array, pl_array *mask) {
  if (mask->device->addressable && !(array && array->pending) && !pl_is_recording())
    return compact_on_cpu(out, array, mask);
  pl_scalar count;
  pl_reduction sum = {PL_SUM, .axes = (1U << mask->layout.shape.ndim) - 1};
  PL_TRY(pl_array_total(mask, &sum, &count, &(pl_dtype){}));
  pl_node *pair;
  PL_TRY(pl_node_pair(&pair, &mask->layout.shape, mask, array));
  pl_status status =
      pl_array_new(out, mask->device, array ? array->dtype : PL_I64, &(pl_shape){1, {count.i64}});
  if (status == PL_OK && count.i64 > 0) status = run_compaction(out, pair);
  pl_node_release(pair);
  if (status != PL_OK) pl_array_release(out);
  return status;
}

static pl_status index_along(pl_array *out, pl_array *positions, int64_t below, int64_t extent) {
  const struct {
    pl_op op;
    int64_t number;
  } steps[] = {{PL_OP_SUB, 1}, {PL_OP_IDIV, below}, {PL_OP_MOD, extent}, {PL_OP_ADD, 1}};
  if (pl_array_size(positions) == 0) return pl_array_copy(out, positions, positions->device);
  PL_TRY(pl_array_view(out, positions));
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    pl_array last = *out;
    *out = (pl_array){};
    pl_operand operands[] = {{.array = &last}, {nullptr, PL_I64, {.i64 = steps[i].number}}};
    pl_status status = pl_array_apply(out, steps[i].op, operands, nullptr);
    pl_array_release(&last);
    PL_TRY(status);
  }
  return PL_OK;
}

pl_status pl_array_nonzero(pl_array *const *out, pl_array *array) {
  const pl_shape *shape = &array->layout.shape;
  pl_array mask = {}, positions = {};
  bool is_mask = array->dtype == PL_BOOL;
  if (!is_mask) PL_TRY(pl_array_cast(&mask, array, PL_BOOL));
  pl_status status =
      pl_array_compact(shape->ndim == 1 ? out[0] : &positions, nullptr, is_mask ? array : &mask);
  int64_t below = 1;
  for (int axis = shape->ndim - 1; shape->ndim > 1 && axis >= 0 && status == PL_OK; axis--) {
    status = index_along(out[axis], &positions, below, shape->extent[axis]);
    below *= shape->extent[axis];
  }
  for (int axis = 0; status != PL_OK && axis < shape->ndim; axis++) pl_array_release(out[axis]);
  pl_array_release(&mask);
  pl_array_release(&positions);
  return status;
}

pl_status pl_array_fill_where(pl_array *target, pl_array *mask, pl_scalar value) {
  pl_node *node = pl_node_new(PL_OP_WHERE, target->dtype, &target->layout.shape, 3);
  if (node) node->edge[1].constant = value;
  pl_array filled = {};
  PL_TRY(pl_node_publish(&filled, node, (pl_array *[]){mask, nullptr, target}, true));
  pl_status status = pl_array_assign(target, &filled);
  pl_array_release(&filled);
  return status;
}
