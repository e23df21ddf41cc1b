// Interval analysis. It knows the call's sizes and numbers, and the tests on the way to each
// instruction, so it finds most indices to be in range before the loop starts.
#include "compile/analysis.h"

#include "core/util.h"

#include <math.h>
#include <stdlib.h>

typedef __int128 wide;

static const pl_range anything = {INT64_MIN, INT64_MAX, false};

enum { MOST_TESTS = 32 }; // on the way to a block, the nearest

typedef struct {
  pl_fitting *fitting;
  pl_range *here;                   // each value's range in the current block
  pl_value refined[4 * MOST_TESTS]; // each test confines two values, and what they were cast from
  int refinements;
  bool *was_read, *was_set; // of each variable: in this pass, and ever
  pl_range *set_in_pass;
  bool *is_set_in_pass;
  bool changed;
} analysis;

// ---- Which scalars steer

static void mark_operands(const pl_ir *ir, pl_value at, bool *steers, bool *grew) {
  const pl_instruction *it = &ir->code[at];
  for (int i = 0; i < (it->op == PL_OP_CHECK ? 1 : pl_ir_arity(it)); i++) {
    *grew |= !steers[it->operand[i]];
    steers[it->operand[i]] = true;
  }
}

pl_status pl_find_steering(pl_program_body *body) {
  const pl_ir *ir = &body->ir;
  bool *steers = calloc((size_t)ir->count, sizeof *steers);
  if (!steers) return pl_out_of_memory();
  for (bool grew = true; grew;) {
    grew = false;
    for (pl_value at = ir->count - 1; at > 0; at--) {
      const pl_instruction *it = &ir->code[at];
      bool compares = it->op < PL_TABLE_OPS && pl_ops[it->op].rule == PL_RULE_COMPARE &&
                      pl_ir_type(ir, it->operand[0]) == PL_I64;
      if (steers[at] || compares || it->op == PL_OP_CHECK || it->op == PL_OP_FOR ||
          it->op == PL_OP_ADDRESS || it->op == PL_OP_TAP ||
          (it->op == PL_OP_SET && steers[it->operand[0]]))
        mark_operands(ir, at, steers, &grew);
      if (it->op == PL_OP_SCALAR) body->source[it->number].steers = steers[at];
    }
  }
  free(steers);
  return PL_OK;
}

// ---- Arithmetic on ranges

bool pl_is_whole_number(double number) { return number == trunc(number) && fabs(number) < 0x1p52; }

static pl_range between(wide low, wide high) {
  return low < INT64_MIN || high > INT64_MAX ? anything
                                             : (pl_range){(int64_t)low, (int64_t)high, true};
}

static pl_range spanning(wide a, wide b, wide c, wide d) {
  wide low = a < b ? a : b, high = a < b ? b : a;
  low = c < low ? c : low, high = c > high ? c : high;
  return between(d < low ? d : low, d > high ? d : high);
}

static pl_range either(pl_range a, pl_range b) {
  return (pl_range){pl_min(a.low, b.low), pl_max(a.high, b.high), a.whole && b.whole};
}

static pl_range of_type(pl_dtype type) {
  if (pl_is_float(type) || type == PL_U64) return anything;
  return between(pl_dtypes[type].min, pl_dtypes[type].max);
}

static pl_range of_number(pl_scalar number, pl_dtype type) {
  if (pl_is_float(type) && !pl_is_whole_number(pl_scalar_cast(number, type, PL_F64).f64))
    return anything;
  if (!pl_scalar_fits(number, type, PL_I64)) return anything;
  int64_t integer = pl_scalar_cast(number, type, PL_I64).i64;
  return between(integer, integer);
}

static wide floor_div(wide a, wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

static pl_range quotient(pl_range a, pl_range b) {
  if (b.low <= 0 && b.high >= 0) return anything;
  return spanning(floor_div(a.low, b.low), floor_div(a.low, b.high), floor_div(a.high, b.low),
                  floor_div(a.high, b.high));
}

static pl_range modulo(pl_range a, pl_range b) {
  if (a.low >= 0 && a.high < b.low) return a;
  return between(b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0);
}

static pl_range bitwise(pl_op op, pl_range a, pl_range b) {
  if (op == PL_OP_AND && (a.low >= 0 || b.low >= 0))
    return between(0, pl_min(a.low >= 0 ? a.high : INT64_MAX, b.low >= 0 ? b.high : INT64_MAX));
  // No bit changes above the highest that either has, apart from the sign's.
  uint64_t bits = (uint64_t)pl_max(pl_max(a.high, b.high), pl_max(~a.low, ~b.low));
  int64_t top = bits ? (int64_t)(UINT64_MAX >> __builtin_clzll(bits)) : 0;
  return between(a.low < 0 || b.low < 0 ? ~top : 0, top);
}

static pl_range shifted(pl_op op, pl_range a, pl_range b) {
  if (b.low < 0 || b.high > 63) return anything;
  if (a.low < 0) return op == PL_OP_SHR && b.low > 0 ? between(0, UINT64_MAX >> b.low) : anything;
  if (op == PL_OP_SHR) return between(a.low >> b.high, a.high >> b.low);
  return between((wide)a.low << b.low, (wide)a.high << b.high);
}

static pl_range verdict(bool always, bool never) { return between(always, !never); }

static pl_range compared(pl_op op, pl_range a, pl_range b) {
  bool apart = a.high < b.low || b.high < a.low;
  switch (op) {
  case PL_OP_BELOW: return verdict(a.low >= 0 && a.high < b.low, false);
  case PL_OP_LT: return verdict(a.high < b.low, false);
  case PL_OP_LE: return verdict(a.high <= b.low, false);
  case PL_OP_GT: return verdict(a.low > b.high, false);
  case PL_OP_GE: return verdict(a.low >= b.high, false);
  case PL_OP_NE: return verdict(apart, false);
  default: return verdict(false, false);
  }
}

// For integers, or floats that are all whole. The result is `whole` unless it may have wrapped.
static pl_range operation(pl_op op, pl_range a, pl_range b) {
  switch (op) {
  case PL_OP_ADD: return between((wide)a.low + b.low, (wide)a.high + b.high);
  case PL_OP_SUB: return between((wide)a.low - b.high, (wide)a.high - b.low);
  case PL_OP_MUL:
    return spanning((wide)a.low * b.low, (wide)a.low * b.high, (wide)a.high * b.low,
                    (wide)a.high * b.high);
  case PL_OP_DIV:
    return a.low == a.high && b.low == b.high && b.low && a.low % b.low == 0 ? quotient(a, b)
                                                                             : anything;
  case PL_OP_IDIV: return quotient(a, b);
  case PL_OP_MOD: return b.low > 0 || b.high < 0 ? modulo(a, b) : anything;
  case PL_OP_NEG: return between(-(wide)a.high, -(wide)a.low);
  case PL_OP_NOT: return between(~a.high, ~a.low);
  case PL_OP_ABS: return a.low >= 0 ? a : between(0, -(wide)a.low > a.high ? -(wide)a.low : a.high);
  case PL_OP_AND:
  case PL_OP_OR:
  case PL_OP_XOR: return bitwise(op, a, b);
  case PL_OP_SHL:
  case PL_OP_SHR: return shifted(op, a, b);
  case PL_OP_MIN:
  case PL_OP_LUA_MIN: return between(pl_min(a.low, b.low), pl_min(a.high, b.high));
  case PL_OP_MAX:
  case PL_OP_LUA_MAX: return between(pl_max(a.low, b.low), pl_max(a.high, b.high));
  case PL_OP_FLOOR:
  case PL_OP_CEIL:
  case PL_OP_TRUNC: return a;
  case PL_OP_EXCESS: return a.low >= -(1LL << 53) && a.high <= 1LL << 53 ? between(0, 0) : anything;
  case PL_OP_IS_WHOLE: return between(1, 1);
  default: return pl_ops[op].rule == PL_RULE_COMPARE ? compared(op, a, b) : anything;
  }
}

static bool lies_within(pl_range range, pl_range bounds) {
  return range.low >= bounds.low && range.high <= bounds.high;
}

static bool fits_32(pl_range range) { return lies_within(range, of_type(PL_I32)); }

// A float holds an integer exactly only up to its digits.
static pl_range as_type(pl_range range, pl_dtype type) {
  if (!pl_is_float(type)) {
    pl_range all = of_type(type);
    return range.whole && lies_within(range, all) ? range : all;
  }
  int64_t limit = type == PL_F32 ? 1 << 23 : 1LL << 52;
  return range.whole && range.low > -limit && range.high < limit ? range : anything;
}

// ---- Instructions

static void analyse_operation(analysis *self, const pl_instruction *it, pl_fact *fact) {
  const pl_instruction *code = self->fitting->code, *first = &code[it->operand[0]];
  int arity = pl_ir_arity(it), skipped = it->op == PL_OP_WHERE;
  pl_range a = self->here[it->operand[skipped]], b = self->here[it->operand[arity - 1]];
  pl_dtype type = code[it->operand[arity - 1]].type;
  pl_op op = it->op;
  if (op == PL_OP_FLOOR && first->op == PL_OP_DIV && !a.whole) {
    a = self->here[first->operand[0]], b = self->here[first->operand[1]];
    op = PL_OP_IDIV;
  }
  // This is how a loop's float limit is kept from being NaN.
  if (op == PL_OP_LUA_MAX && first->op == PL_OP_CONSTANT &&
      pl_scalar_cast(pl_ir_bits(first), type, PL_F64).f64 == -INFINITY)
    a = b;

  pl_range result =
      !a.whole || !b.whole || (type == PL_BOOL && !skipped) || (arity == 3 && !skipped) ? anything
      : skipped ? either(a, b)
                : operation(op, a, b);
  fact->range = as_type(result, it->type);
  if (type != PL_I64) return;
  bool shifts = op == PL_OP_SHL || op == PL_OP_SHR, divides = op == PL_OP_IDIV || op == PL_OP_MOD;
  fact->plain = result.whole && (!shifts || a.low >= 0) && (!divides || (a.low >= 0 && b.low > 0));
  fact->narrow = result.whole && fits_32(a) && fits_32(b) && fits_32(result) &&
                 (!shifts || (fact->plain && b.high < 32));
}

static void analyse_for(analysis *self, const pl_instruction *it, pl_fact *fact) {
  pl_range first = self->here[it->operand[0]], limit = self->here[it->operand[1]],
           step = self->here[it->operand[2]];
  fact->down = step.high < 0;
  fact->runs = fact->down ? first.low >= limit.high : first.high <= limit.low;
  fact->range = step.low > 0 ? between(first.low, pl_max(first.low, limit.high))
                : fact->down ? between(pl_min(first.high, limit.low), first.high)
                             : either(first, limit);
  if (first.low == first.high && step.low == step.high && step.low != 0) {
    wide last = first.low + ((fact->down ? fact->range.low : fact->range.high) - (wide)first.low) /
                                step.low * step.low;
    fact->range = spanning(first.low, last, last, last);
  }
  // The counter goes one step past the limit.
  pl_range beyond = operation(PL_OP_ADD, either(first, limit), step);
  fact->plain = beyond.whole && (step.low > 0 || fact->down);
  fact->narrow = fact->plain && fits_32(beyond) && fits_32(either(either(first, limit), step));
}

// A variable that grows after it has been read is in a loop. It jumps to the next of a few bounds,
// so that the passes come to an end.
static void analyse_set(analysis *self, const pl_instruction *it) {
  pl_value variable = it->operand[0];
  pl_range *range = &self->fitting->fact[variable].range, value = self->here[it->operand[1]];
  pl_range both = self->was_set[variable] ? either(*range, value) : value;
  if (self->was_read[variable] && (!lies_within(both, *range) || both.whole != range->whole)) {
    if (both.low < range->low)
      both.low = both.low >= 0 ? 0 : both.low >= INT32_MIN ? INT32_MIN : INT64_MIN;
    if (both.high > range->high) both.high = both.high <= INT32_MAX ? INT32_MAX : INT64_MAX;
    self->changed = true;
  }
  *range = as_type(both, it->type);
  pl_range *all_set = &self->set_in_pass[variable];
  *all_set = self->is_set_in_pass[variable] ? either(*all_set, value) : value;
  self->is_set_in_pass[variable] = true;
  self->was_set[variable] = true;
  self->fitting->fact[variable].narrow = it->type == PL_I64 && fits_32(*range);
}

static pl_range scalar_range(const pl_fitting *fitting, const pl_instruction *it) {
  pl_scalar number = fitting->scalars[it->number];
  if (fitting->translation->body->source[it->number].steers) return of_number(number, it->type);
  return it->type == PL_I64 && pl_is_small(number.i64) ? between(-32768, 32768) : of_type(it->type);
}

static void analyse(analysis *self, pl_value at) {
  pl_fitting *fitting = self->fitting;
  const pl_instruction *it = &fitting->code[at];
  const int64_t *extent = fitting->call->extent;
  bool is_loop = fitting->translation->request.axes > 0;
  pl_fact *fact = &fitting->fact[at];
  pl_range operand = pl_ir_arity(it) ? self->here[it->operand[0]] : anything;
  switch (it->op) {
  case PL_OP_VARIABLE: return;
  case PL_OP_SET: analyse_set(self, it); return;
  case PL_OP_FOR: analyse_for(self, it, fact); return;
  case PL_OP_CHECK: fact->needless = operand.low == 1; return;
  case PL_OP_CONSTANT: fact->range = of_number(pl_ir_bits(it), it->type); return;
  case PL_OP_SCALAR: fact->range = scalar_range(fitting, it); return;
  case PL_OP_INPUT:
    fact->range = is_loop ? between(0, pl_max(extent[it->number - PL_FIRST_INPUT] - 1, 0))
                          : of_type(it->type);
    fact->narrow = is_loop && fact->range.high < INT32_MAX;
    return;
  case PL_OP_GET:
    self->was_read[it->operand[0]] = true;
    fact->range = fitting->fact[it->operand[0]].range;
    return;
  case PL_OP_CAST:
    fact->range = as_type(operand, it->type);
    fact->plain = operand.whole && it->type != PL_BOOL &&
                  lies_within(operand, of_type(it->type == PL_U64 ? PL_U32 : it->type));
    fact->narrow = it->type == PL_I64 && fits_32(fact->range);
    return;
  case PL_OP_ADDRESS: return;
  case PL_OP_STORE: {
    // A local table needs room for what is stored in it.
    const pl_instruction *address = &fitting->code[it->operand[0]];
    pl_fact *table = &fitting->fact[address->operand[0]];
    table->weight = (int)pl_max(
        table->weight, pl_min(self->here[address->operand[1]].high, PL_MAX_LOCAL_TABLE - 1) + 1);
    return;
  }
  default:
    if (it->op < PL_TABLE_OPS)
      analyse_operation(self, it, fact);
    else
      fact->range = of_type(it->type);
  }
}

// ---- Tests

// Where nothing is left the block cannot be reached, and the old range is as true as any.
static void confine(analysis *self, pl_value value, wide low, wide high) {
  pl_range *range = &self->here[value];
  if (low < range->low) low = range->low;
  if (high > range->high) high = range->high;
  if (low > high || (low == range->low && high == range->high)) return;
  *range = between(low, high);
  self->refined[self->refinements++] = value;
  const pl_instruction *it = &self->fitting->code[value];
  if (it->op == PL_OP_CAST && pl_is_float(it->type) &&
      self->fitting->code[it->operand[0]].type == PL_I64)
    confine(self, it->operand[0], low, high);
}

bool pl_read_test(const pl_fitting *fitting, const pl_block *block, pl_relation *relation) {
  const pl_instruction *code = fitting->code, *it = &code[block->condition];
  // An exact comparison of an integer with a float is the rounded one, where both are whole.
  if (it->op == PL_OP_WHERE) it = &code[it->operand[2]];
  if (!block->condition || it->op < PL_OP_LT || it->op > PL_OP_NE) return false;
  const pl_value *operand = it->operand;
  if (code[operand[0]].type == PL_BOOL || !fitting->fact[operand[0]].range.whole ||
      !fitting->fact[operand[1]].range.whole)
    return false;
  pl_op op = it->op;
  if (op >= PL_OP_EQ) {
    *relation = (pl_relation){(op == PL_OP_EQ) == block->truth ? PL_OP_EQ : PL_OP_NE, operand[0],
                              operand[1]};
  } else {
    bool strict = (op == PL_OP_LT || op == PL_OP_GT) == block->truth;
    bool rises = (op == PL_OP_LT || op == PL_OP_LE) == block->truth;
    *relation = (pl_relation){strict ? PL_OP_LT : PL_OP_LE, operand[!rises], operand[rises]};
  }
  return true;
}

static void assume(analysis *self, pl_relation relation) {
  pl_value pair[] = {relation.left, relation.right};
  for (int i = 0; i < 2; i++) {
    pl_range own = self->here[pair[i]], other = self->here[pair[!i]];
    int gap = relation.op == PL_OP_LT;
    if (relation.op == PL_OP_EQ)
      confine(self, pair[i], other.low, other.high);
    else if (relation.op != PL_OP_NE)
      confine(self, pair[i], i ? (wide)other.low + gap : INT64_MIN,
              i ? INT64_MAX : (wide)other.high - gap);
    else if (other.low == other.high)
      confine(self, pair[i], (wide)own.low + (own.low == other.low),
              (wide)own.high - (own.high == other.low));
  }
}

static void enter(analysis *self, const pl_block *block) {
  while (self->refinements > 0) {
    pl_value value = self->refined[--self->refinements];
    self->here[value] = self->fitting->fact[value].range;
  }
  pl_relation relations[MOST_TESTS];
  int count = 0;
  for (; block && count < MOST_TESTS; block = block->parent)
    count += pl_read_test(self->fitting, block, &relations[count]);
  while (count > 0) assume(self, relations[--count]);
}

void pl_find_ranges(pl_fitting *fitting) {
  pl_arena *arena = &fitting->arena;
  const pl_block *const *block_of = fitting->translation->body->block_of;
  analysis self = {fitting, PL_TAKE(arena, pl_range, fitting->count),
                   .was_set = PL_TAKE(arena, bool, fitting->count)};
  do {
    self.changed = false;
    self.was_read = PL_TAKE(arena, bool, fitting->count);
    self.is_set_in_pass = PL_TAKE(arena, bool, fitting->count);
    self.set_in_pass = PL_TAKE(arena, pl_range, fitting->count);
    for (pl_value at = 1; at < fitting->count; at++) {
      if (block_of[at] != block_of[at - 1] || at == 1) enter(&self, block_of[at]);
      analyse(&self, at);
      self.here[at] = fitting->fact[at].range;
    }
  } while (self.changed);
  // The bounds that were jumped to hold, and so the closer ones of what was really set do too.
  for (pl_value at = 1; at < fitting->count; at++)
    if (self.is_set_in_pass[at]) fitting->fact[at].range = self.set_in_pass[at];
}
