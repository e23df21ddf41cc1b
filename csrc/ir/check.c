// The IR's checker. It runs before each compile, and what it finds is a fault in parlua.
#include "ir/ir.h"

#include <stddef.h>

static const char *check_operation(const pl_ir *ir, const pl_instruction *instruction) {
  const pl_op_info *info = &pl_ops[instruction->op];
  pl_dtype type = pl_ir_type(ir, instruction->operand[info->arity - 1]);
  for (int i = 0; i < info->arity; i++) {
    bool is_mask = info->rule == PL_RULE_CHOOSE && i == 0;
    if (pl_ir_type(ir, instruction->operand[i]) != (is_mask ? PL_BOOL : type))
      return "its operands differ in type";
  }
  if (!(pl_is_float(type) ? info->for_floats : info->for_integers))
    return "it is not defined for its operands' type";
  return nullptr;
}

static const char *check_instruction(const pl_ir *ir, pl_value at, pl_value function) {
  const pl_instruction *instruction = &ir->code[at];
  if (function < 0) return "it is in no function";
  for (int i = 0; i < pl_ir_arity(instruction); i++)
    if (instruction->operand[i] <= function || instruction->operand[i] >= at)
      return "an operand is not an earlier value of its function";
  const pl_value *operand = instruction->operand;
  switch (instruction->op) {
  case PL_OP_CHECK:
  case PL_OP_JUMP_IF: return pl_ir_type(ir, operand[0]) == PL_BOOL ? nullptr : "it tests no bool";
  case PL_OP_SET:
  case PL_OP_STORE:
    return pl_ir_type(ir, operand[0]) == pl_ir_type(ir, operand[1]) ? nullptr
                                                                    : "it stores another type";
  case PL_OP_ATOMIC: return "it has not been lowered";
  default: return instruction->op < PL_TABLE_OPS ? check_operation(ir, instruction) : nullptr;
  }
}

pl_status pl_ir_check(const pl_ir *ir) {
  pl_value function = -1;
  for (pl_value at = 0; at < ir->count; at++) {
    if (ir->code[at].op == PL_OP_FUNCTION) function = at;
    const char *fault = check_instruction(ir, at, function);
    if (fault) return pl_fail("internal error at instruction %d of a kernel: %s", at, fault);
  }
  return PL_OK;
}
