#include "ir/ops.h"

#include <stddef.h>

#define OPERANDS_1 "$F($0)"
#define OPERANDS_2 "$F($0, $1)"
#define OPERANDS_3 "$F($0, $1, $2)"

const pl_op_info pl_ops[PL_OP_COUNT] = {
#define OP(id, name, arity, rule, cost, for_floats, for_integers)                                  \
  {name, arity, PL_RULE_##rule, cost, for_floats, for_integers, false, 0, PL_MAKES_VALUE},
#define LIBM(id, name, arity, rule, cost, vector_since)                                            \
  {#name,   arity, PL_RULE_##rule, cost,          #name OPERANDS_##arity,                          \
   nullptr, true,  vector_since,   PL_MAKES_VALUE},
#include "ir/ops.def"
#define FORM(id, arity, makes, text)                                                               \
  {"", arity, PL_RULE_KEEP, 1, text, text, false, 0, PL_MAKES_##makes},
#include "ir/structure.def"
};
