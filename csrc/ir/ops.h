// The instructions of the kernel IR: the operations of ops.def, and the forms of structure.def.
#pragma once

#include <stdint.h>

typedef enum {
#define OP(id, ...) PL_OP_##id,
#define LIBM OP
#include "ir/ops.def"
  PL_TABLE_OPS,

  PL_LAST_TABLE_OP = PL_TABLE_OPS - 1, // so that the next takes the number PL_TABLE_OPS
#define FORM(id, ...) PL_OP_##id,
#include "ir/structure.def"
  PL_OP_COUNT
} pl_op;

// How an array expression finds the type that its operands are converted to.
typedef enum {
  PL_RULE_KEEP,     // the operands' common type
  PL_RULE_WIDEN,    // that, but i32 at least
  PL_RULE_REAL,     // that, made a float type
  PL_RULE_SCALE,    // as REAL, from the first operand alone
  PL_RULE_ROUND,    // as REAL, but wide integers pass unchanged
  PL_RULE_BITS,     // as KEEP, for integers and bool
  PL_RULE_SHIFT,    // as WIDEN, for integers
  PL_RULE_UNSHIFT,  // as KEEP, for integers
  PL_RULE_CHOOSE,   // as KEEP, after a mask
  PL_RULE_COMPARE,  // as KEEP, and the result is bool
  PL_RULE_CLASSIFY, // as REAL, and the result is bool
} pl_rule;

typedef enum {
  PL_MAKES_VALUE,
  PL_MAKES_UNIFORM, // a value that is the same throughout its function, wherever it stands
  PL_MAKES_EFFECT,  // a value, and must run even if that is not used
  PL_MAKES_STORAGE,
  PL_MAKES_NOTHING,
} pl_product;

typedef struct {
  const char *name;
  int arity;
  pl_rule rule;
  int cost;
  const char *for_floats, *for_integers; // nullptr where the operation has no such form
  bool in_libm;
  int vector_since;
  pl_product makes;
} pl_op_info;

extern const pl_op_info pl_ops[PL_OP_COUNT];

static inline bool pl_op_gives_bool(pl_op op) {
  return pl_ops[op].rule == PL_RULE_COMPARE || pl_ops[op].rule == PL_RULE_CLASSIFY;
}
