#include "array/expression.h"

#include "array/plan.h"
#include "array/typing.h"

static thread_local struct {
  int depth;
  bool cannot_wait;
} statement;

void pl_begin_statement() { statement.depth++; }

pl_status pl_end_statement(pl_array *out, pl_status status) {
  if (--statement.depth > 0 || !statement.cannot_wait) return status;
  statement.cannot_wait = false;
  if (status == PL_OK) status = pl_array_eval(out);
  if (status != PL_OK) pl_array_release(out);
  return status;
}

pl_status pl_node_publish(pl_array *out, pl_node *node, pl_array *const *operands, bool can_wait) {
  if (!node) return pl_out_of_memory();
  pl_device *device = nullptr;
  for (int i = 0; i < node->edges && !device; i++)
    device = operands[i] ? operands[i]->device : nullptr;
  out->pending = node;
  out->storage = nullptr;
  out->device = device;
  out->dtype = node->dtype;
  pl_layout_dense(&out->layout, &node->layout.shape);

  pl_status status = PL_OK;
  for (int i = 0; i < node->edges; i++) {
    const pl_array *array = operands[i];
    if (!array) continue;
    node->edge[i].node = pl_node_of(array);
    if (!node->edge[i].node) status = pl_out_of_memory();
    can_wait &= !array->storage || !pl_storage_is_fixed(array->storage);
  }
  if (status == PL_OK) status = pl_node_bound(node, device);
  if (!can_wait && statement.depth > 0)
    statement.cannot_wait = true;
  else if (status == PL_OK && !can_wait)
    status = pl_array_eval(out);
  if (status != PL_OK) pl_array_release(out);
  return status;
}

pl_status pl_array_cast(pl_array *out, pl_array *array, pl_dtype dtype) {
  pl_node *node = pl_node_new(PL_OP_CAST, dtype, &array->layout.shape, 1);
  return pl_node_publish(out, node, (pl_array *[3]){array}, true);
}

static bool divides(pl_op op) { return op == PL_OP_IDIV || op == PL_OP_MOD; }

bool pl_needs_site(pl_op op, const pl_operand *operands) {
  return divides(op) && operands[1].array;
}

// No type holds both u64 and negative numbers, so those are compared apart from the rest.
static pl_status compare_across_signs(pl_array *out, pl_op op, const pl_operand *operands) {
  int side = operands[0].array->dtype == PL_U64; // of the signed operand
  pl_array converted = {}, plain = {}, negative = {};
  pl_operand unsigned_pair[] = {operands[0], operands[1]};
  unsigned_pair[side].array = &converted;
  bool holds_if_negative =
      op == PL_OP_NE || op == (side ? PL_OP_GT : PL_OP_LT) || op == (side ? PL_OP_GE : PL_OP_LE);
  pl_operand sign_test[] = {operands[side], {.type = PL_I64}};
  pl_operand both[] = {{.array = &plain}, {.array = &negative}};

  pl_status status = pl_array_cast(&converted, operands[side].array, PL_U64);
  if (status == PL_OK) status = pl_array_apply(&plain, op, unsigned_pair, nullptr);
  if (status == PL_OK)
    status = pl_array_apply(&negative, holds_if_negative ? PL_OP_LT : PL_OP_GE, sign_test, nullptr);
  if (status == PL_OK)
    status = pl_array_apply(out, holds_if_negative ? PL_OP_OR : PL_OP_AND, both, nullptr);
  pl_array_release(&converted);
  pl_array_release(&plain);
  pl_array_release(&negative);
  return status;
}

static bool is_integer_array(const pl_operand *operand) {
  return operand->array && pl_is_integer(operand->array->dtype);
}

pl_status pl_array_apply(pl_array *out, pl_op op, const pl_operand *operands, const char *site) {
  int arity = pl_ops[op].arity;
  const pl_operand *first = operands;
  while (!first->array) first++;
  pl_device *device = first->array->device;
  const pl_shape *shape = &first->array->layout.shape;
  pl_shape widened;
  for (const pl_operand *it = first + 1; it < operands + arity; it++) {
    if (!it->array) continue;
    PL_TRY(pl_same_device(device, it->array->device));
    if (pl_shape_equal(shape, &it->array->layout.shape)) continue;
    widened = *shape;
    shape = &widened;
    PL_TRY(pl_shape_broadcast(&widened, &it->array->layout.shape));
  }
  pl_dtype type;
  pl_scalar constants[3] = {};
  PL_TRY(pl_operand_type(op, operands, &type, constants));

  pl_rule rule = pl_ops[op].rule;
  if (rule == PL_RULE_ROUND && !pl_is_float(type)) return pl_array_cast(out, first->array, type);
  if (rule == PL_RULE_COMPARE && pl_is_float(type) && is_integer_array(&operands[0]) &&
      is_integer_array(&operands[1]))
    return compare_across_signs(out, op, operands);
  pl_operand square[2];
  // Lua squares by multiplying too, and pow would cost forty times as much.
  if (op == PL_OP_POW && !operands[1].array &&
      pl_scalar_cast(constants[1], type, PL_F64).f64 == 2) {
    square[0] = square[1] = operands[0];
    operands = square;
    op = PL_OP_MUL;
  }
  bool checks_divisor = divides(op) && !pl_is_float(type);
  if (checks_divisor && !operands[1].array && constants[1].u64 == 0)
    return pl_fail("integer division by zero");

  pl_node *node = pl_node_new(op, pl_op_gives_bool(op) ? PL_BOOL : type, shape, arity);
  if (!node) return pl_out_of_memory();
  node->operand_type = type;
  pl_array *arrays[3] = {};
  for (int i = 0; i < arity; i++) {
    node->edge[i].constant = constants[i];
    arrays[i] = operands[i].array;
  }
  if (checks_divisor && arrays[1]) {
    node->can_fault = true;
    node->site = pl_message_quoting("integer division by zero, in the expression built at ", site);
    if (!node->site) {
      pl_node_release(node);
      return pl_out_of_memory();
    }
  }
  return pl_node_publish(out, node, arrays, true);
}

pl_status pl_array_count(pl_array *array, pl_dtype type, pl_scalar first, pl_scalar step,
                         pl_scalar last) {
  pl_planner planner;
  pl_ir *ir = &planner.job.ir;
  pl_map_start(&planner, array->storage->buffer, array->dtype, &array->layout);
  pl_plan_operand(&planner, PL_POSITION, nullptr, PL_I64, &array->layout);
  pl_value position = pl_ir_read(ir, PL_OP_POSITION, PL_I64, 0);
  pl_value stride = pl_plan_scalar(&planner, type, step);
  pl_value distance = PL_EMIT(ir, MUL, pl_ir_cast(ir, position, type), stride);
  pl_value value = PL_EMIT(ir, ADD, pl_plan_scalar(&planner, type, first), distance);
  pl_value end = pl_plan_scalar(&planner, PL_I64, (pl_scalar){.i64 = pl_array_size(array) - 1});
  pl_value at_end = PL_EMIT(ir, EQ, position, end);
  return pl_map_finish(&planner,
                       PL_EMIT(ir, WHERE, at_end, pl_plan_scalar(&planner, type, last), value));
}

pl_status pl_array_print_source(pl_array *array, FILE *out) {
  pl_node *node = pl_node_of(array);
  if (!node) return pl_out_of_memory();
  pl_status status = pl_node_print(node, array->device, out);
  pl_node_release(node);
  return status;
}
