// A stencil's short loops are translated once for each round. Their counters are then constants, so
// sums have exact ranges, a local table stays in registers, and a list of offsets shows its reach.
#include "compile/translator.h"

#include <math.h>

enum { MOST_ROUNDS = 81, MOST_INSTRUCTIONS = 6000, MOST_SCALARS = 128, MOST_CAPTURES = 180 };

static bool apply(pl_op op, double a, double b, double *result) {
  switch (op) {
  case PL_OP_ADD: *result = a + b; break;
  case PL_OP_SUB: *result = a - b; break;
  case PL_OP_MUL: *result = a * b; break;
  case PL_OP_DIV: *result = a / b; break;
  case PL_OP_IDIV: *result = floor(a / b); break;
  case PL_OP_NEG: *result = -a; break;
  case PL_OP_FLOOR: *result = floor(a); break;
  case PL_OP_CEIL: *result = ceil(a); break;
  case PL_OP_LUA_MIN: *result = fmin(a, b); break;
  case PL_OP_LUA_MAX: *result = fmax(a, b); break;
  case PL_OP_CAST: *result = a; break;
  default: return false;
  }
  return true;
}

// Finds a small value that constants and captured numbers decide. With `pins`, the translation
// holds from now on only while those numbers stay the same.
static bool evaluate(pl_translator *t, pl_value value, bool pins, int depth, double *number) {
  const pl_instruction *it = &t->body->ir.code[value];
  double operand[3] = {};
  if (it->op == PL_OP_SCALAR) {
    const pl_source *source = &t->body->source[it->number];
    if (source->part != PL_ITS_NUMBER) return false;
    pl_capture *capture = &t->out->capture[source->capture];
    capture->number = t->found[source->capture].number;
    capture->is_pinned |= pins;
    pl_dtype type = capture->guard.sort == PL_IS_FLOAT ? PL_F64 : PL_I64;
    *number = pl_scalar_cast(capture->number, type, PL_F64).f64;
  } else if (it->op == PL_OP_CONSTANT) {
    *number = pl_scalar_cast(pl_ir_bits(it), it->type, PL_F64).f64;
  } else {
    for (int i = 0; i < pl_ir_arity(it); i++)
      if (depth == 0 || !evaluate(t, it->operand[i], pins, depth - 1, &operand[i])) return false;
    if (!apply(it->op, operand[0], operand[1], number)) return false;
  }
  if (it->type == PL_F32) *number = (float)*number;
  return fabs(*number) < 1 << 20 && (pl_is_float(it->type) || *number == trunc(*number));
}

static pl_lesson *lesson_of_loop(pl_translator *t) {
  const pl_frame *frame = t->now.frame;
  return pl_lesson_at(t, pl_site_in((uintptr_t)frame->closure->prototype, (uint64_t)frame->pc));
}

[[noreturn]] static void keep_outermost_rolled(pl_translator *t) {
  t->now.unrolling.outermost->learned = true;
  pl_start_over(t);
}

bool pl_plan_rounds(pl_translator *t, const pl_term *bounds, pl_rounds *rounds) {
  enum { DEEPEST = 8 };
  if (!t->unrolls || t->now.path.side || lesson_of_loop(t)->learned) return false;
  double number[3];
  for (int i = 0; i < 3; i++) {
    pl_term term = bounds[i];
    if (!pl_is_number(term) || term.carried || (term.otherwise && !term.as_float) ||
        !evaluate(t, term.id, false, DEEPEST, &number[i]))
      return false;
  }
  if (number[2] == 0 || number[0] != trunc(number[0]) || number[2] != trunc(number[2]))
    return false;
  double count = fmax(floor((number[1] - number[0]) / number[2]) + 1, 0);
  if (count > MOST_ROUNDS) return false;
  pl_unrolling *now = &t->now.unrolling;
  *rounds = (pl_rounds){(int64_t)number[0], (int64_t)number[2], (int)count,
                        bounds[0].species == V_FLOAT || bounds[2].species == V_FLOAT, *now};
  if (!now->outermost) *now = (pl_unrolling){lesson_of_loop(t), 1};
  now->rounds *= rounds->count;
  if (now->rounds > MOST_ROUNDS) keep_outermost_rolled(t);
  for (int i = 0; i < 3; i++) evaluate(t, bounds[i].id, true, DEEPEST, &number[i]);
  t->has_unrolled = true;
  return true;
}

pl_term pl_counter_of_round(pl_translator *t, const pl_rounds *rounds, int round) {
  if (t->body->ir.count > MOST_INSTRUCTIONS || t->body->scalars > MOST_SCALARS ||
      (t->out->captures > MOST_CAPTURES && t->out->captures > t->now.captures_before))
    keep_outermost_rolled(t);
  int64_t counter = rounds->first + round * rounds->step;
  return pl_term_of(t, rounds->is_real ? pl_real(t, (double)counter) : pl_integer(t, counter));
}
