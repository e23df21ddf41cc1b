#include "ir/ir.h"

#include <stdlib.h>
#include <string.h>

void pl_ir_release(pl_ir *ir) {
  free(ir->code);
  *ir = (pl_ir){};
}

bool pl_ir_uses(const pl_ir *ir, pl_op first, pl_op last) {
  for (int i = 0; i < ir->count; i++)
    if (ir->code[i].op >= first && ir->code[i].op <= last) return true;
  return false;
}

pl_dtype pl_ir_type(const pl_ir *ir, pl_value value) {
  return ir->failed ? PL_BOOL : ir->code[value].type;
}

pl_scalar pl_ir_bits(const pl_instruction *constant) {
  return pl_scalar_load(constant->operand, PL_U64);
}

bool pl_ir_reserve(pl_ir *ir, int more) {
  int capacity = ir->capacity ? ir->capacity : 64;
  while (capacity < ir->count + more) capacity *= 4;
  pl_instruction *code =
      capacity == ir->capacity ? ir->code : realloc(ir->code, (size_t)capacity * sizeof *code);
  ir->failed |= !code;
  if (!code) return false;
  ir->code = code;
  ir->capacity = capacity;
  return true;
}

pl_value pl_ir_apply(pl_ir *ir, pl_op op, const pl_value *operands) {
  int arity = pl_ops[op].arity;
  pl_instruction instruction = {
      .op = op, .type = pl_op_gives_bool(op) ? PL_BOOL : pl_ir_type(ir, operands[arity - 1])};
  for (int i = 0; i < arity; i++) instruction.operand[i] = operands[i];
  return pl_ir_append(ir, instruction);
}

pl_value pl_ir_cast(pl_ir *ir, pl_value value, pl_dtype type) {
  if (pl_ir_type(ir, value) == type) return value;
  return pl_ir_append(ir, (pl_instruction){.op = PL_OP_CAST, .type = type, .operand = {value}});
}

pl_value pl_ir_constant(pl_ir *ir, pl_dtype type, pl_scalar value) {
  pl_instruction instruction = {.op = PL_OP_CONSTANT, .type = type};
  memcpy(instruction.operand, &value, sizeof value);
  return pl_ir_append(ir, instruction);
}

pl_value pl_ir_number(pl_ir *ir, pl_dtype type, double value) {
  return pl_ir_constant(ir, type, pl_scalar_cast((pl_scalar){.f64 = value}, PL_F64, type));
}

pl_value pl_ir_read(pl_ir *ir, pl_op op, pl_dtype type, int number) {
  return pl_ir_append(ir, (pl_instruction){.op = op, .type = type, .number = number});
}

void pl_ir_write(pl_ir *ir, pl_op op, int number, pl_value value) {
  pl_dtype type = pl_ir_type(ir, value);
  pl_ir_append(ir, (pl_instruction){.op = op, .type = type, .number = number, .operand = {value}});
}

void pl_ir_function(pl_ir *ir, pl_role role) { pl_ir_read(ir, PL_OP_FUNCTION, PL_BOOL, (int)role); }

// Where the instruction is, once it has been appended unless it is a constant that is there.
static pl_value share(pl_ir *ir, pl_instruction it) {
  for (pl_value at = 1; it.op == PL_OP_CONSTANT && at < ir->count; at++)
    if (memcmp(&ir->code[at], &it, sizeof it) == 0) return at;
  return pl_ir_append(ir, it);
}

void pl_ir_tidy(pl_ir *ir) {
  int count = ir->count;
  pl_value *moved =
      ir->failed ? nullptr : calloc((size_t)count, sizeof *moved); // at first, whether it is needed
  ir->failed = !moved;
  if (!moved) return;
  for (pl_value at = count - 1; at > 0; at--) {
    const pl_instruction *it = &ir->code[at];
    moved[at] |= pl_ops[it->op].makes == PL_MAKES_NOTHING || it->op == PL_OP_FOR;
    for (int i = 0; moved[at] && i < pl_ir_arity(it); i++) moved[it->operand[i]] = true;
  }
  ir->count = 1;
  for (pl_value at = 1; at < count; at++) {
    if (!moved[at]) continue;
    pl_instruction it = ir->code[at];
    for (int i = 0; i < pl_ir_arity(&it); i++) it.operand[i] = moved[it.operand[i]];
    moved[at] = share(ir, it);
  }
  free(moved);
}
