// Whether two accesses can reach one element from different iterations. All that is known of their
// indices, with the call's own numbers in it, becomes linear conditions for the solver.
#include "compile/analysis.h"
#include "compile/solver.h"
#include "core/util.h"

#define LARGEST ((int64_t)1 << 60)

typedef struct {
  const pl_fitting *fitting;
  pl_system *system;
  int side;                        // which of the two iterations is being described
  pl_value named[PL_MAX_UNKNOWNS]; // for each unknown, twice its value plus its side; or 0
  int steps;                       // left, since shared values are followed once for each use
} problem;

typedef pl_condition sum;

static bool add_term(problem *self, sum *to, pl_value value, int64_t times);

static bool add_product(int64_t *to, int64_t a, int64_t b) {
  __int128 result = *to + (__int128)a * b;
  *to = (int64_t)result;
  return result > -LARGEST && result < LARGEST;
}

static void state(problem *self, sum condition, int is) {
  condition.is = is;
  if (self->system->count < PL_MAX_CONDITIONS / 2)
    self->system->condition[self->system->count++] = condition;
}

// States `known + value * times`, if that is linear.
static void state_with(problem *self, sum known, pl_value value, int64_t times, int is) {
  if (add_term(self, &known, value, times)) state(self, known, is);
}

static sum unknown_times(int unknown, int64_t factor, int64_t constant) {
  sum result = {.constant = constant};
  result.factor[unknown] = factor;
  return result;
}

static int new_unknown(problem *self) {
  return self->system->unknowns < PL_MAX_UNKNOWNS ? self->system->unknowns++ : -1;
}

// The value's number, if it has only one and that is of a workable size; else 0.
static int64_t fixed(const problem *self, pl_value value) {
  pl_range range = self->fitting->fact[value].range;
  return range.low == range.high && range.low > -LARGEST && range.low < LARGEST ? range.low : 0;
}

// What the instruction divides by, if that is a fixed positive number; else 0.
static int64_t divisor_of(const problem *self, const pl_instruction *it) {
  int64_t number = pl_ir_arity(it) == 2 ? fixed(self, it->operand[1]) : 0;
  if (number <= 0 || !self->fitting->fact[it->operand[0]].range.whole) return 0;
  switch (it->op) {
  case PL_OP_IDIV:
  case PL_OP_MOD: return number;
  case PL_OP_AND: return number & (number + 1) ? 0 : number + 1;
  case PL_OP_SHR:
    return number < 60 && self->fitting->fact[it->operand[0]].range.low >= 0 ? (int64_t)1 << number
                                                                             : 0;
  default: return 0;
  }
}

// States what ties a value that is not linear to its operands.
static void describe(problem *self, pl_value value, int own) {
  const pl_instruction *it = &self->fitting->code[value];
  const pl_value *operand = it->operand;
  int64_t divisor = divisor_of(self, it), step = it->op == PL_OP_FOR ? fixed(self, operand[2]) : 0;
  bool is_least = it->op == PL_OP_MIN || it->op == PL_OP_LUA_MIN;
  if (divisor && (it->op == PL_OP_IDIV || it->op == PL_OP_SHR)) {
    state_with(self, unknown_times(own, -divisor, 0), operand[0], 1, PL_NOT_NEGATIVE);
    state_with(self, unknown_times(own, divisor, divisor - 1), operand[0], -1, PL_NOT_NEGATIVE);
  } else if (divisor || step) {
    // A remainder, or a loop's counter, is a whole number of steps from its first operand.
    int steps = new_unknown(self);
    if (steps < 0) return;
    sum distance = unknown_times(own, -1, 0);
    distance.factor[steps] = step ? step : divisor;
    state_with(self, distance, operand[0], 1, PL_ZERO);
    if (!step) return;
    state(self, unknown_times(steps, 1, 0), PL_NOT_NEGATIVE);
    state_with(self, unknown_times(own, step > 0 ? -1 : 1, 0), operand[1], step > 0 ? 1 : -1,
               PL_NOT_NEGATIVE);
  } else if (is_least || it->op == PL_OP_MAX || it->op == PL_OP_LUA_MAX) {
    for (int i = 0; i < 2; i++)
      state_with(self, unknown_times(own, is_least ? -1 : 1, 0), operand[i], is_least ? 1 : -1,
                 PL_NOT_NEGATIVE);
  }
}

static int unknown_for(problem *self, pl_value value) {
  for (int i = 0; i < self->system->unknowns; i++)
    if (self->named[i] == 2 * value + self->side) return i;
  int own = new_unknown(self);
  if (own < 0) return -1;
  self->named[own] = 2 * value + self->side;
  pl_range range = self->fitting->fact[value].range;
  if (range.low > -LARGEST && range.low < LARGEST)
    state(self, unknown_times(own, 1, -range.low), PL_NOT_NEGATIVE);
  if (range.high > -LARGEST && range.high < LARGEST)
    state(self, unknown_times(own, -1, range.high), PL_NOT_NEGATIVE);
  describe(self, value, own);
  return own;
}

static bool add_scaled(problem *self, sum *to, pl_value value, int64_t times, int64_t scale) {
  int64_t product = 0;
  return add_product(&product, times, scale) && add_term(self, to, value, product);
}

static bool add_term(problem *self, sum *to, pl_value value, int64_t times) {
  const pl_fact *fact = &self->fitting->fact[value];
  const pl_instruction *it = &self->fitting->code[value];
  const pl_value *operand = it->operand;
  if (!fact->range.whole || --self->steps < 0) return false;
  if (fact->range.low == fact->range.high && it->op != PL_OP_INPUT)
    return add_product(&to->constant, fact->range.low, times);
  if (fact->plain || (pl_is_float(it->type) && it->op < PL_TABLE_OPS)) {
    if (it->op == PL_OP_CAST || ((it->op == PL_OP_FLOOR || it->op == PL_OP_CEIL) &&
                                 self->fitting->fact[operand[0]].range.whole))
      return add_term(self, to, operand[0], times);
    if (it->op == PL_OP_ADD || it->op == PL_OP_SUB)
      return add_term(self, to, operand[0], times) &&
             add_term(self, to, operand[1], it->op == PL_OP_ADD ? times : -times);
    for (int i = 0; it->op == PL_OP_MUL && i < 2; i++)
      if (fixed(self, operand[i]))
        return add_scaled(self, to, operand[!i], times, fixed(self, operand[i]));
    if (it->op == PL_OP_SHL && fixed(self, operand[1]))
      return add_scaled(self, to, operand[0], times,
                        (int64_t)1 << pl_min(fixed(self, operand[1]), 62));
  }
  int unknown = unknown_for(self, value);
  return unknown >= 0 && add_product(&to->factor[unknown], times, 1);
}

// An access happens only with its indices in range, and after the tests on the way to it.
static void state_surroundings(problem *self, const pl_access *access) {
  const pl_fitting *fitting = self->fitting;
  const pl_view *view = access->view;
  for (int axis = 0; axis < view->axes; axis++) {
    int64_t extent = fitting->call->found[view->capture].layout->shape.extent[axis];
    state_with(self, (sum){}, view->index[axis], 1, PL_NOT_NEGATIVE);
    state_with(self, (sum){.constant = extent - 1}, view->index[axis], -1, PL_NOT_NEGATIVE);
  }
  pl_relation test;
  for (const pl_block *block = fitting->translation->body->block_of[access->at]; block;
       block = block->parent) {
    if (!pl_read_test(fitting, block, &test)) continue;
    sum difference = {.constant = -(test.op == PL_OP_LT)};
    if (add_term(self, &difference, test.right, 1))
      state_with(self, difference, test.left, -1,
                 test.op == PL_OP_EQ   ? PL_ZERO
                 : test.op == PL_OP_NE ? PL_NOT_ZERO
                                       : PL_NOT_NEGATIVE);
  }
}

// In one view equal elements have equal indices. In two, they have equal addresses.
static void state_same_element(problem *self, const pl_view *views[2]) {
  const pl_layout *layouts[] = {self->fitting->call->found[views[0]->capture].layout,
                                self->fitting->call->found[views[1]->capture].layout};
  bool by_index = pl_layout_equal(layouts[0], layouts[1]) && !pl_layout_repeats(layouts[0]);
  for (int only = 0; only < (by_index ? views[0]->axes : 1); only++) {
    sum difference = {.constant = layouts[0]->offset - layouts[1]->offset};
    bool is_linear = true;
    for (self->side = 0; self->side < 2; self->side++)
      for (int axis = 0; axis < views[self->side]->axes; axis++) {
        int64_t stride = by_index ? axis == only : layouts[self->side]->stride[axis];
        if (stride)
          is_linear &= add_term(self, &difference, views[self->side]->index[axis],
                                self->side ? -stride : stride);
      }
    if (is_linear) state(self, difference, PL_ZERO);
  }
}

bool pl_may_collide(pl_fitting *fitting, const pl_access *a, const pl_access *b) {
  const pl_found *found = fitting->call->found;
  if (!pl_layout_may_overlap(found[a->view->capture].layout, found[b->view->capture].layout))
    return false;
  if (!fitting->systems) fitting->systems = PL_TAKE(&fitting->arena, pl_system, 2);
  pl_system *system = fitting->systems;
  system->unknowns = system->count = 0;
  problem self = {fitting, system, .steps = 4000};

  // The counters come first, so that they are sure to get unknowns.
  int axes = 0;
  sum apart[PL_MAX_LOOP_AXES] = {};
  for (pl_value at = 1; at < fitting->count; at++) {
    if (fitting->code[at].op != PL_OP_INPUT) continue;
    for (self.side = 0; self.side < 2; self.side++)
      add_term(&self, &apart[axes], at, self.side ? -1 : 1);
    axes++;
  }
  state_same_element(&self, (const pl_view *[]){a->view, b->view});
  for (self.side = 0; self.side < 2; self.side++) state_surroundings(&self, self.side ? b : a);
  system->count++;
  for (int axis = 0; axis < axes; axis++) {
    apart[axis].is = PL_NOT_ZERO;
    system->condition[system->count - 1] = apart[axis];
    if (!pl_is_unsolvable(system, system + 1)) return true;
  }
  return false;
}
