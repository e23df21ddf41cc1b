// Estimates the work of one iteration, and decides which loops must ask now and then whether to
// stop.
#include "compile/analysis.h"

#include <math.h>

// A loop whose length the data decides is taken to go round so often.
enum { USUAL_ROUNDS = 32 };

// Work so far: what is likely, and the most that can pass with no poll.
typedef struct {
  double likely, unpolled;
} work;

// Few classes, so that other sizes seldom need another kernel.
static int weight_of(double unpolled) { return unpolled <= 256 ? 4 : unpolled <= 65536 ? 12 : 22; }

static double most_rounds(const pl_fitting *fitting, pl_value loop) {
  pl_range counter = fitting->fact[loop].range,
           step = fitting->fact[fitting->code[loop].operand[2]].range;
  double stride = step.low > 0 ? (double)step.low : step.high < 0 ? -(double)step.high : 1;
  return ((double)counter.high - (double)counter.low) / stride + 1;
}

// Returns the work up to the end of a loop that goes round at most so often.
static work close_loop(pl_fact *poll, double rounds, work before, work now) {
  double unpolled = now.unpolled - before.unpolled;
  // A poll costs little itself, but keeps its loop and those around it out of vectors.
  *poll =
      (pl_fact){.needless = rounds * unpolled <= 128.0 * PL_FUEL, .weight = weight_of(unpolled)};
  double likely = (now.likely - before.likely) * (rounds > INT32_MAX ? USUAL_ROUNDS : rounds);
  return (work){fmin(before.likely + likely, 0x1p40),
                before.unpolled + (poll->needless ? rounds : 1) * unpolled};
}

// The variable that the jump back after `poll` has just raised, as in `while steps < 256`; or 0.
static pl_value rising_variable(const pl_fitting *fitting, pl_value label, pl_value poll) {
  const pl_instruction *code = fitting->code;
  // The sets for the next round stand together, with only conversions and constants among them.
  for (pl_value at = poll - 1;
       code[at].op == PL_OP_SET || code[at].op == PL_OP_CAST || code[at].op == PL_OP_CONSTANT;
       at--) {
    if (code[at].op != PL_OP_SET) continue;
    pl_value variable = code[at].operand[0], sum = code[at].operand[1], old = code[sum].operand[0];
    if (code[sum].op == PL_OP_ADD && fitting->fact[sum].plain &&
        fitting->fact[code[sum].operand[1]].range.low > 0 && code[old].op == PL_OP_GET &&
        code[old].operand[0] == variable &&
        fitting->translation->body->block_of[old] == fitting->translation->body->block_of[label])
      return variable;
  }
  return 0;
}

typedef struct {
  pl_value at;
  bool has_jump;
} loop_head;

// Only a loop's first jump back may go by a counter, as a second could undo the count.
static double most_jumps(const pl_fitting *fitting, loop_head *head, pl_value poll) {
  pl_value variable = head->has_jump ? 0 : rising_variable(fitting, head->at, poll);
  head->has_jump = true;
  pl_range range = fitting->fact[variable].range;
  return variable ? (double)range.high - (double)range.low + 1 : INFINITY;
}

void pl_find_costs(pl_fitting *fitting) {
  pl_arena *arena = &fitting->arena;
  work *before = PL_TAKE(arena, work, fitting->count), now = {};
  loop_head *head = PL_TAKE(arena, loop_head, fitting->translation->body->ir.labels);
  pl_value *open = PL_TAKE(arena, pl_value, fitting->count);
  fitting->is_uneven = false;
  for (pl_value at = 1, depth = 0; at < fitting->count; at++) {
    const pl_instruction *it = &fitting->code[at];
    before[at] = now;
    bool is_free = pl_ops[it->op].makes == PL_MAKES_UNIFORM || fitting->fact[at].needless;
    int cost = is_free ? 0 : pl_ops[it->op].cost;
    now = (work){now.likely + cost, now.unpolled + cost};
    if (it->op == PL_OP_LABEL) head[it->number].at = at;
    if (it->op == PL_OP_FOR) open[depth++] = at;
    if (it->op == PL_OP_END_FOR) {
      pl_value loop = open[--depth]; // its poll follows it
      now = close_loop(&fitting->fact[loop + 1], most_rounds(fitting, loop), before[loop], now);
    } else if (it->op == PL_OP_POLL && it[-1].op != PL_OP_FOR) {
      loop_head *own = &head[it[1].number]; // the jump back follows
      now = close_loop(&fitting->fact[at], most_jumps(fitting, own, at), before[own->at], now);
      fitting->is_uneven = true;
    }
  }
  fitting->cost = now.likely;
}
