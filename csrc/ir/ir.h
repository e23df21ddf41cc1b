// The kernel IR: what happens to one element, as a flat list of typed instructions. A value is
// the index of the instruction that makes it. The list holds no pointer and no padding, so its
// bytes are the kernel's key.
#pragma once

#include "core/dtype.h"
#include "core/status.h"
#include "ir/ops.h"

// A map has the first function alone; a reduction has the next four; a stencil has one a plane.
typedef enum {
  PL_ELEMENT, // from the inputs' elements, the output's
  PL_START,   // sets the state before any element
  PL_STEP,    // takes the inputs' elements into the state
  PL_MERGE,   // takes another state into the state, in either order
  PL_FINISH,  // from the state, the output's element
  PL_SOURCE,  // from the inputs' elements, a plane's
  PL_STAGE,   // from taps on earlier planes, a plane's elements
} pl_role;

// A FOR counts downwards; it is known to run at least once; it is to be unrolled whole.
enum { PL_LOOP_FALLS = 1, PL_LOOP_RUNS = 2, PL_LOOP_UNROLLS = 4 };

typedef int32_t pl_value;

typedef struct {
  uint8_t op, type; // the type of the value that it makes, or else of the one it stores
  uint16_t number;
  pl_value operand[3]; // a constant has its bits here
} pl_instruction;

// Starts zeroed. Building cannot fail: running out of memory sets `failed`, to be seen at the end.
typedef struct {
  pl_instruction *code;
  int count, capacity;
  int labels; // label numbers below this are taken
  bool failed;
} pl_ir;

void pl_ir_release(pl_ir *ir);

// How many values the instruction takes.
static inline int pl_ir_arity(const pl_instruction *instruction) {
  return pl_ops[instruction->op].arity;
}

pl_dtype pl_ir_type(const pl_ir *ir, pl_value value);

pl_scalar pl_ir_bits(const pl_instruction *constant);

// Makes room for `more` instructions, or else sets `failed`.
bool pl_ir_reserve(pl_ir *ir, int more);

static inline pl_value pl_ir_append(pl_ir *ir, pl_instruction instruction) {
  if (ir->count == ir->capacity && !pl_ir_reserve(ir, 1)) return 0;
  ir->code[ir->count] = instruction;
  return ir->count++;
}

// An operation of ops.def. Its operands have one type, apart from the mask of PL_OP_WHERE.
pl_value pl_ir_apply(pl_ir *ir, pl_op op, const pl_value *operands);
#define PL_EMIT(ir, op, ...) pl_ir_apply(ir, PL_OP_##op, (const pl_value[3]){__VA_ARGS__})
pl_value pl_ir_cast(pl_ir *ir, pl_value value, pl_dtype type);
pl_value pl_ir_constant(pl_ir *ir, pl_dtype type, pl_scalar value);
// A constant from a double, converted as a cast would: infinities give an integer type's limits.
pl_value pl_ir_number(pl_ir *ir, pl_dtype type, double value);
// An instruction that takes no value, such as PL_OP_INPUT, or one, such as PL_OP_SET_FIELD.
pl_value pl_ir_read(pl_ir *ir, pl_op op, pl_dtype type, int number);
void pl_ir_write(pl_ir *ir, pl_op op, int number, pl_value value);
// Any other form of structure.def.
#define PL_FORM(ir, form, of_type, its_number, ...)                                                \
  pl_ir_append(ir, (pl_instruction){PL_OP_##form, of_type, its_number, {__VA_ARGS__}})
void pl_ir_function(pl_ir *ir, pl_role role);

// In one function with no jumps, drops the values that are not used, and constants that repeat.
void pl_ir_tidy(pl_ir *ir);

// Whether any instruction is one of `first` to `last`.
bool pl_ir_uses(const pl_ir *ir, pl_op first, pl_op last);

// Finds what the C compiler would let pass: operands of unlike types, or from another function.
pl_status pl_ir_check(const pl_ir *ir);
