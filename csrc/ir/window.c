// Decides which of a window function's loops are unrolled. A tap whose column is then a constant
// can share a vector load with its neighbours.
#include "ir/stencil.h"

#include "core/util.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_UNROLLED = 2500, MOST_ROUNDS = 80 }; // additions, and rounds of a whole nest

static double rounds_of(const pl_ir *ir, const pl_instruction *loop) {
  double bound[3];
  for (int i = 0; i < 3; i++) {
    const pl_instruction *it = &ir->code[loop->operand[i]];
    if (it->op != PL_OP_CONSTANT) return INFINITY;
    bound[i] = pl_scalar_cast(pl_ir_bits(it), it->type, PL_F64).f64;
  }
  return fmax(floor((bound[1] - bound[0]) / bound[2]) + 1, 1);
}

// Infinite where a loop stays rolled.
typedef struct {
  double size, rounds;
} unrolled;

// Passes over one loop's body.
static unrolled unroll_within(pl_ir *ir, pl_value *at) {
  unrolled body = {0, 1};
  while (*at < ir->count && ir->code[*at].op != PL_OP_END_FOR) {
    pl_instruction *it = &ir->code[(*at)++];
    if (it->op != PL_OP_FOR) {
      body.size += it->op == PL_OP_POLL ? INFINITY : pl_ops[it->op].cost;
      continue;
    }
    double rounds = rounds_of(ir, it);
    unrolled inner = unroll_within(ir, at),
             whole = {rounds * (1 + inner.size), rounds * inner.rounds};
    bool unrolls = whole.rounds <= MOST_ROUNDS && whole.size <= MOST_UNROLLED;
    if (unrolls) it->number = (it->number & PL_LOOP_FALLS) | PL_LOOP_UNROLLS;
    body = (unrolled){unrolls ? body.size + whole.size : INFINITY, fmax(body.rounds, whole.rounds)};
  }
  ++*at;
  return body;
}

// What a value depends on. It is in STEPS if it is a constant plus some multiple of four.
enum { CONSTANTS, STEPS, ARGUMENTS, SAMPLES };

static bool counts_in_steps(const pl_ir *ir, const pl_instruction *it) {
  const pl_instruction *factor = &ir->code[it->operand[1]];
  return it->op == PL_OP_PLAIN_MUL && factor->op == PL_OP_CONSTANT &&
         pl_ir_bits(factor).u64 % 4 == 0;
}

static int origin_of(const pl_ir *ir, const pl_instruction *it, const char *origin) {
  bool is_pure = it->op < PL_TABLE_OPS || it->op == PL_OP_CONSTANT || it->op == PL_OP_CAST ||
                 it->op == PL_OP_CONVERT || (it->op == PL_OP_FOR && it->number & PL_LOOP_UNROLLS);
  int own = it->op == PL_OP_TAP || it->op == PL_OP_GET ? SAMPLES : is_pure ? CONSTANTS : ARGUMENTS;
  for (int i = 0; i < pl_ir_arity(it); i++) own = (int)pl_max(own, origin[it->operand[i]]);
  if (own == STEPS && it->op != PL_OP_PLAIN_ADD) own = ARGUMENTS;
  return own == ARGUMENTS && pl_ir_arity(it) == 2 && counts_in_steps(ir, it) ? STEPS : own;
}

static double cost_within(const pl_ir *ir, const char *origin, pl_value *at) {
  double cost = 0;
  while (*at < ir->count && ir->code[*at].op != PL_OP_END_FOR) {
    const pl_instruction *it = &ir->code[*at];
    bool counts = origin[(*at)++] == SAMPLES && (it->op < PL_TABLE_OPS || it->op == PL_OP_LOAD);
    if (it->op == PL_OP_FOR)
      cost += rounds_of(ir, it) * fmax(cost_within(ir, origin, at), 1);
    else
      cost += it->op == PL_OP_POLL ? INFINITY : counts ? pl_ops[it->op].cost : 0;
  }
  ++*at;
  return cost;
}

double pl_survey_window(pl_ir *ir, pl_window *window) {
  char *origin = ir->failed ? nullptr : malloc((size_t)ir->count);
  ir->failed = !origin;
  if (!origin) return 0;
  window->wanders = false;
  window->loops = isinf(unroll_within(ir, &(pl_value){}).size);
  for (pl_value at = 0; at < ir->count; at++) {
    const pl_instruction *it = &ir->code[at];
    origin[at] = (char)origin_of(ir, it, origin);
    if (it->op == PL_OP_TAP) window->wanders |= origin[it->operand[2]] > STEPS;
  }
  double cost = cost_within(ir, origin, &(pl_value){});
  free(origin);
  return cost;
}
