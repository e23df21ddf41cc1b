// Adds instructions and messages, and reports what cannot be translated.
#include "compile/translator.h"

#include <stdarg.h>
#include <string.h>

enum { MAX_INSTRUCTIONS = 20000 };

const char *pl_line(pl_translator *t, int level) {
  const pl_frame *frame = t->now.frame;
  while (--level > 0 && frame && frame->caller) frame = frame->caller;
  if (!frame) {
    const pl_prototype *whole = t->closure_of[0] ? t->closure_of[0]->prototype : nullptr;
    return whole ? PL_TEXT(t, "%s:%d", whole->file, whole->line) : "?";
  }
  const pl_prototype *function = frame->closure->prototype;
  int pc = frame->pc < function->count ? frame->pc : function->count - 1;
  return PL_TEXT(t, "%s:%d", function->file, function->code[pc].line);
}

static void note_error(pl_translator *t, const char *format, va_list arguments) {
  char text[1024];
  vsnprintf(text, sizeof text, format, arguments);
  // A race is found after the line that causes it, and brings that line along.
  t->now.error =
      *text == '@' ? PL_TEXT(t, "%s", text + 1) : PL_TEXT(t, "%s: %s", pl_line(t, 1), text);
}

pl_term pl_refuse(pl_translator *t, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (t->now.path.block && !t->now.error) note_error(t, format, arguments);
  va_end(arguments);
  t->now.path.block = nullptr;
  return pl_term_of(t, pl_integer(t, 1));
}

void pl_refuse_now(pl_translator *t, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  note_error(t, format, arguments);
  va_end(arguments);
  longjmp(t->escape, PL_ESCAPE_REFUSED);
}

void pl_start_over(pl_translator *t) { longjmp(t->escape, PL_ESCAPE_AGAIN); }

uint64_t pl_site_in(uint64_t site, uint64_t part) {
  pl_key key = {site, 0};
  pl_key_add(&key, &part, sizeof part);
  return key.low;
}

pl_lesson *pl_find_lesson(const pl_translator *t, uint64_t site) {
  pl_lesson *it = t->lessons[site % PL_BUCKETS];
  while (it && it->site != site) it = it->next;
  return it;
}

pl_lesson *pl_lesson_at(pl_translator *t, uint64_t site) {
  pl_lesson **bucket = &t->lessons[site % PL_BUCKETS], *added = pl_find_lesson(t, site);
  if (added) return added;
  added = PL_TAKE(&t->body->lasting, pl_lesson, 1);
  *added = (pl_lesson){.site = site, .next = *bucket};
  return *bucket = added;
}

// ---- Instructions

typedef struct pl_known {
  pl_value value;
  int epoch;
  struct pl_known *next;
} known;

static bool passes_through(const pl_block *block, const pl_block *earlier) {
  while (block && earlier && block->depth > earlier->depth) block = block->parent;
  return block && block == earlier;
}

static pl_value append(pl_translator *t, pl_instruction instruction) {
  pl_program_body *body = t->body;
  if (body->ir.count == MAX_INSTRUCTIONS)
    pl_refuse_now(t, "cannot compile so long a function: with its helpers, the limit is %d steps",
                  MAX_INSTRUCTIONS);
  int count = body->ir.count;
  *PL_PUSH(&body->arena, body->block_of, count) = t->now.path.block;
  pl_value value = pl_ir_append(&body->ir, instruction);
  if (body->ir.failed) longjmp(t->escape, PL_ESCAPE_NO_MEMORY);
  return value;
}

pl_value pl_put(pl_translator *t, pl_instruction instruction) {
  pl_op op = instruction.op;
  pl_product makes = pl_ops[op].makes;
  bool repeatable = makes == PL_MAKES_UNIFORM ||
                    (op == PL_OP_CHECK && !pl_awaits_use(t->body->ir.code, &instruction)) ||
                    (makes == PL_MAKES_VALUE && op != PL_OP_GET && op != PL_OP_FOR);
  if (op == PL_OP_STORE || op == PL_OP_ATOMIC) t->now.epoch++;
  if (!repeatable) return append(t, instruction);

  // A check is repeated whatever it would say.
  pl_instruction essence =
      op == PL_OP_CHECK ? (pl_instruction){op, .operand = {instruction.operand[0]}} : instruction;
  pl_key key = {};
  pl_key_add(&key, &essence, sizeof essence);
  int epoch = op == PL_OP_LOAD ? t->now.epoch : 0;
  known **bucket = &t->now.known[key.low % PL_BUCKETS];
  for (const known *it = *bucket; it; it = it->next) {
    const pl_instruction *old = &t->body->ir.code[it->value];
    bool same = op == PL_OP_CHECK ? old->op == op && old->operand[0] == instruction.operand[0]
                                  : memcmp(old, &instruction, sizeof instruction) == 0;
    if (same && it->epoch == epoch &&
        (makes == PL_MAKES_UNIFORM ||
         passes_through(t->now.path.block, t->body->block_of[it->value])))
      return it->value;
  }
  known *added = PL_NEW(t, known);
  *added = (known){append(t, instruction), epoch, *bucket};
  *bucket = added;
  return added->value;
}

pl_dtype pl_type_of(const pl_translator *t, pl_value value) { return t->body->ir.code[value].type; }

bool pl_is_constant(const pl_translator *t, pl_value value, pl_scalar *bits) {
  const pl_instruction *instruction = &t->body->ir.code[value];
  *bits = pl_ir_bits(instruction);
  return instruction->op == PL_OP_CONSTANT;
}

static pl_value constant(pl_translator *t, pl_scalar bits, pl_dtype type) {
  pl_instruction instruction = {.op = PL_OP_CONSTANT, .type = type};
  memcpy(instruction.operand, &bits, sizeof bits);
  return pl_put(t, instruction);
}

pl_value pl_integer(pl_translator *t, int64_t number) {
  return constant(t, (pl_scalar){.i64 = number}, PL_I64);
}

pl_value pl_real(pl_translator *t, double number) {
  return constant(t, pl_scalar_cast((pl_scalar){.f64 = number}, PL_F64, t->real), t->real);
}

pl_value pl_truth(pl_translator *t, bool truth) { return constant(t, (pl_scalar){truth}, PL_BOOL); }

pl_value pl_cast(pl_translator *t, pl_value value, pl_dtype type) {
  pl_scalar bits;
  pl_dtype from = pl_type_of(t, value);
  if (from == type) return value;
  if (pl_is_constant(t, value, &bits)) return constant(t, pl_scalar_cast(bits, from, type), type);
  return PUT(t, CAST, type, 0, value);
}

// Folds only what decides keys and branches, and leaves the rest to the C compiler. 0 if it cannot.
static pl_value fold(pl_translator *t, pl_op op, const pl_value *operands) {
  pl_scalar a, b;
  bool has_a = pl_is_constant(t, operands[0], &a), has_b = pl_is_constant(t, operands[1], &b);
  pl_dtype type = pl_type_of(t, operands[0]);
  if (type == PL_BOOL && (op == PL_OP_AND || op == PL_OP_OR) && (has_a || has_b))
    return operands[has_a == ((has_a ? a : b).u8 == (op == PL_OP_AND))];
  if (type == PL_BOOL && has_a && op == PL_OP_NOT) return pl_truth(t, !a.u8);
  if (type == PL_BOOL && has_a && op == PL_OP_WHERE) return operands[a.u8 ? 1 : 2];
  if (pl_is_float(type) || !has_a || !has_b) return 0;
  switch (op) {
  case PL_OP_ADD: return pl_integer(t, (int64_t)(a.u64 + b.u64));
  case PL_OP_SUB: return pl_integer(t, (int64_t)(a.u64 - b.u64));
  case PL_OP_MUL: return pl_integer(t, (int64_t)(a.u64 * b.u64));
  case PL_OP_LT: return pl_truth(t, a.i64 < b.i64);
  case PL_OP_LE: return pl_truth(t, a.i64 <= b.i64);
  case PL_OP_GT: return pl_truth(t, a.i64 > b.i64);
  case PL_OP_GE: return pl_truth(t, a.i64 >= b.i64);
  case PL_OP_EQ: return pl_truth(t, a.i64 == b.i64);
  case PL_OP_NE: return pl_truth(t, a.i64 != b.i64);
  default: return 0;
  }
}

pl_value pl_operate(pl_translator *t, pl_op op, const pl_value *operands) {
  pl_value folded = fold(t, op, operands);
  if (folded) return folded;
  int arity = pl_ops[op].arity;
  pl_instruction instruction = {
      .op = op, .type = pl_op_gives_bool(op) ? PL_BOOL : pl_type_of(t, operands[arity - 1])};
  memcpy(instruction.operand, operands, (size_t)arity * sizeof *operands);
  return pl_put(t, instruction);
}

pl_value pl_scalar_from(pl_translator *t, pl_source source, pl_dtype type) {
  pl_program_body *body = t->body;
  int number = 0;
  while (number < body->scalars &&
         (body->source[number].capture != source.capture ||
          body->source[number].part != source.part || body->source[number].axis != source.axis))
    number++;
  if (number == PL_MAX_ROUTINE_SCALARS)
    pl_refuse_now(t,
                  "cannot compile a function that uses so many outer values: the limit is %d "
                  "numbers, where an array counts twice for each axis",
                  PL_MAX_ROUTINE_SCALARS);
  if (number == body->scalars) body->source[body->scalars++] = source;
  pl_op op = source.part == PL_ITS_ADDRESS ? PL_OP_ARRAY : PL_OP_SCALAR;
  return pl_put(t, (pl_instruction){op, type, number, {0}});
}

// ---- Messages

const char *pl_escaped(pl_translator *t, const char *text) {
  char *escaped = PL_TAKE(&t->body->arena, char, 2 * strlen(text) + 1);
  for (char *to = escaped; *text; text++) {
    if (*text == '%') *to++ = '%';
    *to++ = *text;
  }
  return escaped;
}

int pl_add_message(pl_translator *t, int level, const char *format) {
  pl_program_body *body = t->body;
  const char *whole =
      level ? PL_TEXT(t, "%s: %s", pl_escaped(t, pl_line(t, level)), format) : format;
  do *PL_PUSH(&body->arena, body->messages, body->message_bytes) = *whole;
  while (*whole++);
  return body->message_count++;
}

void pl_require(pl_translator *t, pl_value condition, const char *format, pl_value first,
                pl_value second) {
  pl_scalar truth;
  if (pl_is_constant(t, condition, &truth) && truth.u8) return;
  pl_value check = PUT(t, CHECK, PL_BOOL, t->body->message_count, condition,
                       first ? first : condition, second ? second : condition);
  if (t->body->ir.code[check].number == t->body->message_count) pl_add_message(t, 1, format);
}
