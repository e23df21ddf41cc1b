// Writes a call's routine: without what is needless, in 32 bits where they do, and with atomic
// updates and general loops spelled out in simpler instructions.
#include "compile/analysis.h"

#include "core/util.h"

typedef struct {
  const pl_fitting *fitting;
  const pl_routine *routine;
  pl_ir *ir;
  pl_value *moved, *narrowed; // each old value's new one, and for a constant its narrow form
} writer;

// ---- What matters

static bool is_root(const pl_fitting *fitting, pl_value at) {
  const pl_instruction *it = &fitting->code[at];
  if (it->op == PL_OP_SET) return fitting->live[it->operand[0]];
  if (it->op == PL_OP_LABEL || (pl_awaits_use(fitting->code, it) && !fitting->live[it->operand[1]]))
    return false;
  pl_product makes = pl_ops[it->op].makes;
  return it->op == PL_OP_FOR || it->op == PL_OP_INPUT || makes == PL_MAKES_EFFECT ||
         (makes == PL_MAKES_NOTHING && !fitting->fact[at].needless);
}

static bool jumps_to_next(const pl_fitting *fitting, pl_value at) {
  const pl_instruction *code = fitting->code;
  for (pl_value next = at + 1;
       next < fitting->count && (code[next].op == PL_OP_LABEL || !fitting->live[next]); next++)
    if (code[next].op == PL_OP_LABEL && code[next].number == code[at].number) return true;
  return false;
}

void pl_find_live(pl_fitting *fitting) {
  const pl_instruction *code = fitting->code;
  bool *live = fitting->live = PL_TAKE(&fitting->arena, bool, fitting->count);
  for (bool grew = true; grew;) {
    grew = false;
    for (pl_value at = fitting->count - 1; at >= 0; at--) {
      live[at] = live[at] || is_root(fitting, at);
      for (int i = 0; live[at] && i < pl_ir_arity(&code[at]); i++) {
        grew |= code[code[at].operand[i]].op == PL_OP_VARIABLE && !live[code[at].operand[i]];
        live[code[at].operand[i]] = true;
      }
    }
  }
  bool *is_target = PL_TAKE(&fitting->arena, bool, fitting->translation->body->ir.labels);
  for (pl_value at = fitting->count - 1; at >= 0; at--) {
    if (code[at].op == PL_OP_JUMP && jumps_to_next(fitting, at)) live[at] = false;
    if (live[at] && (code[at].op == PL_OP_JUMP || code[at].op == PL_OP_JUMP_IF))
      is_target[code[at].number] = true;
  }
  for (pl_value at = 0; at < fitting->count; at++)
    if (code[at].op == PL_OP_LABEL) live[at] = is_target[code[at].number];
}

// ---- Instructions

// The new form of an old value, in a type that holds it here.
static pl_value use(writer *self, pl_value old, pl_dtype type) {
  pl_value value = self->moved[old];
  if (pl_ir_type(self->ir, value) == type) return value;
  const pl_instruction *it = &self->fitting->code[old];
  if (it->op != PL_OP_CONSTANT) return PL_FORM(self->ir, CONVERT, type, 0, value);
  if (!self->narrowed[old] || pl_ir_type(self->ir, self->narrowed[old]) != type)
    self->narrowed[old] =
        pl_ir_constant(self->ir, type, pl_scalar_cast(pl_ir_bits(it), it->type, type));
  return self->narrowed[old];
}

static pl_value as_before(writer *self, pl_value old) {
  return use(self, old, self->fitting->code[old].type);
}

static pl_op plain_form(pl_op op) {
  switch (op) {
  case PL_OP_ADD: return PL_OP_PLAIN_ADD;
  case PL_OP_SUB: return PL_OP_PLAIN_SUB;
  case PL_OP_MUL: return PL_OP_PLAIN_MUL;
  case PL_OP_IDIV: return PL_OP_PLAIN_DIV;
  case PL_OP_MOD: return PL_OP_PLAIN_MOD;
  case PL_OP_SHL: return PL_OP_PLAIN_SHL;
  case PL_OP_SHR: return PL_OP_PLAIN_SHR;
  default: return op;
  }
}

static pl_dtype integer_type(const pl_fact *fact) {
  return fact->sample_type != PL_BOOL ? fact->sample_type : fact->narrow ? PL_I32 : PL_I64;
}

static pl_value write_operation(writer *self, const pl_instruction *it, const pl_fact *fact) {
  if (it->op == PL_OP_EXCESS && fact->plain) return pl_ir_number(self->ir, PL_I64, 0);
  pl_value operands[3] = {};
  for (int i = 0; i < pl_ir_arity(it); i++) {
    pl_dtype type = self->fitting->code[it->operand[i]].type;
    operands[i] = use(self, it->operand[i], type == PL_I64 ? integer_type(fact) : type);
  }
  return pl_ir_apply(self->ir, fact->plain ? plain_form(it->op) : it->op, operands);
}

// Where the counter could overflow, or the step's sign is not known, the loop counts its rounds.
static pl_value write_counted_for(writer *self, const pl_instruction *it) {
  pl_ir *ir = self->ir;
  pl_value first = as_before(self, it->operand[0]), limit = as_before(self, it->operand[1]),
           step = as_before(self, it->operand[2]);
  pl_value rises = PL_EMIT(ir, GT, step, pl_ir_number(ir, PL_I64, 0));
  pl_value low = PL_EMIT(ir, WHERE, rises, first, limit),
           high = PL_EMIT(ir, WHERE, rises, limit, first);
  pl_value is_empty = PL_EMIT(ir, GT, low, high), zero = pl_ir_number(ir, PL_U64, 0);
  pl_value distance = PL_FORM(ir, CONVERT, PL_U64, 0, PL_EMIT(ir, SUB, high, low));
  pl_value rounds =
      PL_EMIT(ir, IDIV, distance, PL_FORM(ir, CONVERT, PL_U64, 0, PL_EMIT(ir, ABS, step)));
  pl_value from = pl_ir_cast(ir, is_empty, PL_U64), to = PL_EMIT(ir, WHERE, is_empty, zero, rounds);
  pl_value round = PL_FORM(ir, FOR, PL_U64, 0, from, to, pl_ir_number(ir, PL_U64, 1));
  return PL_EMIT(ir, ADD, first, PL_EMIT(ir, MUL, PL_FORM(ir, CONVERT, PL_I64, 0, round), step));
}

// The tally of the array that an ARRAY, or an ADDRESS in it, stands for; or nullptr.
static const pl_tally *tally_of(const writer *self, const pl_instruction *it) {
  if (it->op == PL_OP_ADDRESS) it = &self->fitting->code[it->operand[0]];
  for (int i = 0; it->op == PL_OP_ARRAY && i < self->routine->tallies; i++)
    if (self->routine->tally[i].scalar == it->number) return &self->routine->tally[i];
  return nullptr;
}

static pl_value write_own_copy(writer *self, const pl_tally *tally) {
  pl_ir *ir = self->ir;
  pl_value copies = PL_FORM(ir, ARRAY_ALONE, tally->type, tally->scalar, 0),
           worker = PL_FORM(ir, WORKER, PL_I64, 0, 0);
  return PL_FORM(ir, ADDRESS, tally->type, 0, copies,
                 PL_EMIT(ir, PLAIN_MUL, worker, pl_ir_number(ir, PL_I64, tally->stride)));
}

// Returns the element's old value.
static pl_value write_atomic(writer *self, const pl_instruction *it) {
  pl_ir *ir = self->ir;
  pl_dtype type = it->type, own = self->fitting->code[it->operand[1]].type;
  pl_value address = self->moved[it->operand[0]], operand = as_before(self, it->operand[1]);
  int kind = it->number;
  if (kind == PL_OP_SUB) {
    operand = PL_EMIT(ir, NEG, operand);
    kind = PL_OP_ADD;
  }
  const pl_tally *tally = tally_of(self, &self->fitting->code[it->operand[0]]);
  if (tally)
    return PL_FORM(ir, TALLY, tally->type, 0, address, pl_ir_cast(ir, operand, tally->type));
  pl_range range = self->fitting->fact[it->operand[1]].range;
  bool is_small = range.low >= -INT32_MAX && range.high <= INT32_MAX;
  bool has_hardware = pl_is_float(type) ||
                      (own == PL_I64 && (type == PL_I64 || (pl_dtype_size(type) == 4 && is_small)));
  if (kind == PL_OP_ADD && has_hardware)
    return PL_FORM(ir, FETCH_ADD, type, 0, address,
                   pl_ir_cast(ir, operand, pl_is_float(type) ? PL_F64 : PL_I64));

  int again = ir->labels++;
  PL_FORM(ir, LABEL, PL_BOOL, again, 0);
  pl_value old = PL_FORM(ir, SHARED_LOAD, type, 0, address), updated = operand;
  if (kind == PL_COMPARE_EXCHANGE) {
    pl_value replacement = as_before(self, it->operand[2]);
    updated = PL_EMIT(ir, WHERE, PL_EMIT(ir, EQ, old, operand), replacement, old);
  } else if (kind != PL_EXCHANGE) {
    updated = pl_ir_cast(ir, pl_ir_apply(ir, kind, (pl_value[]){pl_ir_cast(ir, old, own), operand}),
                         type);
  }
  pl_value swapped = PL_FORM(ir, TRY_SWAP, PL_BOOL, 0, address, old, updated);
  PL_FORM(ir, JUMP_IF, PL_BOOL, again, PL_EMIT(ir, NOT, swapped));
  return old;
}

// Whether the array shares no storage with another, or none of those that share it is written.
static bool is_alone(const pl_fitting *fitting, int array) {
  bool is_shared = false, is_written = false;
  for (int i = 0; i < fitting->translation->captures; i++) {
    if (fitting->group[i] != fitting->group[array]) continue;
    is_shared |= i != array;
    is_written |= fitting->translation->capture[i].written;
  }
  return !is_shared || !is_written;
}

static pl_value write_instruction(writer *self, pl_instruction it, const pl_fact *fact) {
  pl_ir *ir = self->ir;
  if (it.op < PL_TABLE_OPS) return write_operation(self, &it, fact);
  if (it.op == PL_OP_ATOMIC) return write_atomic(self, &it);
  if (it.op == PL_OP_FOR && !fact->plain) return write_counted_for(self, &it);
  const pl_tally *tally = tally_of(self, &it);
  if (tally) {
    pl_value copy = it.op == PL_OP_ADDRESS ? write_own_copy(self, tally) : 0;
    return copy ? PL_FORM(ir, ADDRESS, tally->type, 0, copy, self->moved[it.operand[1]]) : 0;
  }
  if (integer_type(fact) != PL_I64) it.type = integer_type(fact);
  if (it.op == PL_OP_GET || it.op == PL_OP_SET)
    it.type = pl_ir_type(ir, self->moved[it.operand[0]]);
  for (int i = 0; i < pl_ir_arity(&it); i++) {
    bool takes_own_type = it.op == PL_OP_FOR || it.op == PL_OP_SET || it.op == PL_OP_STORE ||
                          it.op == PL_OP_SET_FIELD || it.op == PL_OP_RESULT;
    it.operand[i] = takes_own_type ? use(self, it.operand[i], it.type) : self->moved[it.operand[i]];
  }
  switch (it.op) {
  case PL_OP_CAST:
    if (pl_ir_type(ir, it.operand[0]) == it.type) return it.operand[0];
    if (fact->plain) it.op = PL_OP_CONVERT;
    break;
  case PL_OP_FOR: it.number = fact->down * PL_LOOP_FALLS | fact->runs * PL_LOOP_RUNS; break;
  case PL_OP_POLL: it.number = fact->weight; break;
  case PL_OP_LOCAL:
    it.number = fact->weight <= 16 ? pl_max(fact->weight, 1) : pl_ceil_div(fact->weight, 32) * 32;
    break;
  case PL_OP_ARRAY:
    if (is_alone(self->fitting, self->fitting->translation->body->source[it.number].capture))
      it.op = PL_OP_ARRAY_ALONE;
    break;
  default: break;
  }
  return pl_ir_append(ir, it);
}

static unsigned traits_of(const pl_fitting *fitting, const pl_ir *ir) {
  unsigned traits = 0;
  if (pl_ir_uses(ir, PL_OP_CHECK, PL_OP_PRINT)) traits |= PL_SPEAKS;
  if (pl_ir_uses(ir, PL_OP_PRINT, PL_OP_PRINT)) traits |= PL_PRINTS;
  if (fitting->is_uneven || pl_ir_uses(ir, PL_OP_POLL, PL_OP_POLL)) traits |= PL_UNEVEN;
  if (pl_ir_uses(ir, PL_OP_ASK, PL_OP_ASK)) traits |= PL_ASKS;
  if (pl_ir_uses(ir, PL_OP_TALLY, PL_OP_TALLY)) traits |= PL_USES_TALLIES;
  if (traits || pl_ir_uses(ir, PL_OP_LOCAL, PL_OP_LOCAL) ||
      pl_ir_uses(ir, PL_OP_SHARED_LOAD, PL_OP_FETCH_ADD))
    traits |= PL_SCALAR_ONLY;
  const pl_translation *translation = fitting->translation;
  for (int i = 0; i < translation->captures; i++)
    if (translation->capture[i].written && (translation->capture[i].read || !is_alone(fitting, i)))
      traits |= PL_IN_PLACE;
  return traits;
}

void pl_specialize(pl_fitting *fitting, pl_routine *routine) {
  const pl_program_body *body = fitting->translation->body;
  writer self = {fitting, routine, &routine->ir, PL_TAKE(&fitting->arena, pl_value, fitting->count),
                 PL_TAKE(&fitting->arena, pl_value, fitting->count)};
  routine->ir.labels = body->ir.labels;
  for (pl_value at = 0; at < fitting->count; at++)
    if (fitting->live[at])
      self.moved[at] = write_instruction(&self, fitting->code[at], &fitting->fact[at]);
  routine->traits = traits_of(fitting, &routine->ir);

  for (pl_value at = 0, first = routine->ir.count; at < body->tail.count; at++) {
    pl_instruction it = body->tail.code[at];
    for (int i = 0; i < pl_ir_arity(&it); i++) it.operand[i] += first;
    pl_ir_append(&routine->ir, it);
  }
}
