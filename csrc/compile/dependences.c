// Races on arrays. Where one iteration may write an element that another reads, both accesses
// must be atomic, or parts of one commutative update, which is then made atomic.
#include "compile/analysis.h"

// `a[k] = a[k] op x`, where nothing else uses the value that was read.
typedef struct {
  const pl_access *load, *store; // nullptr if the access is no part of one
  pl_op op;
  pl_value operand;
  bool negated, is_needed;
  bool is_nested; // as in `a[k] + x + y`: the operand is the whole sum, with zero for the element
} update;

typedef struct {
  pl_fitting *fitting;
  const pl_program_body *body;
  int *uses;
  update *update_of; // for each access; a load shares its store's
} checker;

// Looks through the conversions between an element and Lua's types.
static pl_value unconverted(const checker *self, pl_value value) {
  const pl_instruction *it = &self->fitting->code[value];
  // A u64 element is converted, and used by the check that it fits too.
  bool converts = self->uses[value] == (it->op == PL_OP_CAST      ? 1
                                        : it->op == PL_OP_CONVERT ? 2
                                                                  : -1);
  return converts ? unconverted(self, it->operand[0]) : value;
}

static bool commutes(pl_op op) {
  return op == PL_OP_ADD || op == PL_OP_SUB || op == PL_OP_MUL || op == PL_OP_AND ||
         op == PL_OP_OR || op == PL_OP_XOR || op == PL_OP_LUA_MIN || op == PL_OP_LUA_MAX ||
         op == PL_OP_MIN || op == PL_OP_MAX;
}

// Whether neither a loop nor another write to the array lies between the two.
static bool is_undisturbed(const checker *self, const pl_access *load, const pl_access *store) {
  const int *group = self->fitting->group;
  for (const pl_access *it = load + 1; it < store; it++)
    if (self->fitting->code[it->at].op != PL_OP_LOAD &&
        group[it->view->capture] == group[load->view->capture])
      return false;
  return load->loops == store->loops;
}

// Whether `sum` adds `value` to other things, and nothing else sees the steps between.
static bool is_summand(const checker *self, pl_value value, pl_value sum) {
  sum = unconverted(self, sum);
  const pl_instruction *it = &self->fitting->code[sum];
  if (sum == value) return true;
  if ((it->op != PL_OP_ADD && it->op != PL_OP_SUB) || self->uses[sum] != 1) return false;
  return is_summand(self, value, it->operand[0]) ||
         (it->op == PL_OP_ADD && is_summand(self, value, it->operand[1]));
}

static void find_update(checker *self, const pl_access *store) {
  const pl_instruction *code = self->fitting->code;
  pl_value result = code[store->at].operand[1];
  if (code[result].op == PL_OP_CAST && code[result].type != PL_I64 && self->uses[result] == 1)
    result = code[result].operand[0];
  if (code[result].op == PL_OP_CAST && self->uses[result] == 1 &&
      pl_is_float(code[code[result].operand[0]].type))
    result = code[result].operand[0];
  const pl_instruction *operation = &code[result];
  if (!commutes(operation->op) || self->uses[result] != 1) return;
  bool subtracts = operation->op == PL_OP_SUB;
  for (const pl_access *load = self->body->access; load < store; load++) {
    if (code[load->at].op != PL_OP_LOAD || self->uses[load->at] != 1 ||
        code[load->at].operand[0] != code[store->at].operand[0] ||
        !is_undisturbed(self, load, store))
      continue;
    update found = {};
    if (is_summand(self, load->at, result))
      found = (update){load, store, PL_OP_ADD, result, .is_nested = true};
    for (int side = 0; side < 2 - subtracts; side++)
      if (unconverted(self, operation->operand[side]) == load->at)
        found = (update){load, store, subtracts ? PL_OP_ADD : operation->op,
                         operation->operand[!side], .negated = subtracts};
    if (found.store)
      self->update_of[load - self->body->access] = self->update_of[store - self->body->access] =
          found;
  }
}

static pl_status refuse(const checker *self, const pl_access *write, const pl_access *read) {
  const char *written = self->body->name_of[write->view->capture],
             *other = self->body->name_of[read->view->capture];
  bool same = write->view->capture == read->view->capture;
  pl_set_message("%s: race on %s: an iteration may write here an element that another reads%s%s at "
                 "%s. Write to a second array; use par.atomic; make one update, such as `a[k] = "
                 "a[k] + x` or `a[k] = math.max(a[k], x)` with a local k; or if the elements do "
                 "differ, pass independent = true",
                 write->site, written, same ? "" : " through ", same ? "" : other, read->site);
  return PL_FAILED_THERE;
}

static bool is_atomic(const checker *self, const pl_access *access) {
  return self->fitting->code[access->at].op == PL_OP_ATOMIC;
}

// What an atomic or an update applies, or -1 for a plain access.
static int operation_of(const checker *self, const pl_access *access) {
  const update *own = &self->update_of[access - self->body->access];
  int op = is_atomic(self, access) ? self->fitting->code[access->at].number
           : own->store            ? (int)own->op
                                   : -1;
  return op == PL_OP_LUA_MIN ? PL_OP_MIN : op == PL_OP_LUA_MAX ? PL_OP_MAX : op;
}

// The user's word spares a refusal, but an update that may collide is still made atomic.
static pl_status check_pair(checker *self, const pl_access *write, const pl_access *read) {
  if (is_atomic(self, write) && is_atomic(self, read)) return PL_OK;
  int op = operation_of(self, write);
  bool is_one_update = op >= 0 && op == operation_of(self, read);
  if ((!is_one_update && self->fitting->translation->request.independent) ||
      !pl_may_collide(self->fitting, write, read))
    return PL_OK;
  if (!is_one_update) return refuse(self, write, read);
  for (int i = 0; i < 2; i++) {
    const pl_access *store = self->update_of[(i ? read : write) - self->body->access].store;
    if (store) self->update_of[store - self->body->access].is_needed = true;
  }
  return PL_OK;
}

pl_status pl_check_dependences(pl_fitting *fitting) {
  const pl_program_body *body = fitting->translation->body;
  pl_instruction *code = fitting->code;
  checker self = {fitting, body, PL_TAKE(&fitting->arena, int, fitting->count),
                  PL_TAKE(&fitting->arena, update, body->accesses)};
  for (const pl_instruction *it = code; it < code + fitting->count; it++)
    for (int i = 0; i < pl_ir_arity(it); i++) self.uses[it->operand[i]] += fitting->live[it - code];
  const pl_access *end = body->access + body->accesses;
  for (const pl_access *it = body->access; it < end; it++)
    if (code[it->at].op == PL_OP_STORE) find_update(&self, it);

  for (const pl_access *write = body->access; write < end; write++)
    for (const pl_access *read = body->access; code[write->at].op != PL_OP_LOAD && read < end;
         read++)
      if (code[read->at].op != PL_OP_STORE && fitting->live[read->at] &&
          fitting->group[write->view->capture] == fitting->group[read->view->capture])
        PL_TRY(check_pair(&self, write, read));

  for (const update *it = self.update_of; it < self.update_of + body->accesses; it++) {
    if (!it->is_needed) continue;
    pl_instruction *load = &code[it->load->at], *store = &code[it->store->at];
    if (it->is_nested) *load = (pl_instruction){.op = PL_OP_CONSTANT, .type = load->type};
    *store = (pl_instruction){PL_OP_ATOMIC,
                              store->type,
                              it->negated ? PL_OP_SUB : it->op,
                              {store->operand[0], it->operand, it->operand}};
  }
  return PL_OK;
}
