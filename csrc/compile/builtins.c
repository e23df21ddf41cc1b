// Calls of C functions, other than the maths.
#include "compile/translator.h"

#include "core/util.h"

#include <string.h>

static void call_error(pl_translator *t, const pl_term *values) {
  pl_literal level = {.number = {1}};
  if (values[1].species != V_NIL && (!pl_as_key(t, values[1], &level) || level.text))
    pl_refuse(t, "cannot compile error with a level that is not a constant");
  pl_speak(t, PL_OP_FAIL, (int)pl_min(pl_max(level.number.i64, 0), PL_MAX_CELLS), values[0]);
}

// The message is made on the failing path alone, as making it may have checks of its own.
static void call_assert(pl_translator *t, pl_term *values) {
  pl_value holds = pl_is_true(t, values[0]);
  pl_term message =
      values[1].species == V_NIL ? pl_literal_text(t, "assertion failed!") : values[1];
  pl_scalar truth;
  if (pl_is_constant(t, holds, &truth)) {
    if (!truth.u8) pl_speak(t, PL_OP_FAIL, 1, message);
    return;
  }
  if (!pl_may_act(t)) return;
  const pl_block *before = t->now.path.block;
  int passed = t->body->ir.labels++;
  PUT(t, JUMP_IF, PL_BOOL, passed, holds);
  pl_enter_block(t, before, holds, false);
  pl_speak(t, PL_OP_FAIL, 1, message);
  pl_enter_block(t, before, holds, true);
  PUT(t, LABEL, PL_BOOL, passed, 0);
}

static void call_print(pl_translator *t, const pl_term *values, int count) {
  pl_term line = pl_literal_text(t, "");
  for (int i = 0; i < count; i++) {
    if (i > 0) line = pl_concatenate(t, line, pl_literal_text(t, "\t"));
    line = pl_concatenate(t, line, pl_to_text(t, values[i]));
  }
  pl_speak(t, PL_OP_PRINT, 0, line);
}

static int call_select(pl_translator *t, pl_term *values, int count) {
  pl_literal key;
  bool is_constant = pl_as_key(t, values[0], &key);
  if (is_constant && key.text) {
    values[0] = pl_term_of(t, pl_integer(t, count - 1));
    return 1;
  }
  int64_t first = key.number.i64 < 0 ? key.number.i64 + count : key.number.i64;
  if (!is_constant || first < 1) {
    pl_refuse(t, "cannot compile select with an index that is not a constant in range");
    return 0;
  }
  int given = first < count ? count - (int)first : 0;
  for (int i = 0; i < given; i++) values[i] = values[first + i];
  return given;
}

static pl_term call_type(pl_translator *t, pl_term term) {
  if (term.species == V_UNUSABLE) pl_usable(t, term);
  if (term.otherwise == OR_NIL || term.otherwise == OR_FALSE)
    return pl_refuse(
        t, "cannot compile the type of a value that may be nil or false: test the value itself");
  return pl_literal_text(t, pl_type_name(t, term));
}

static pl_term ask(pl_translator *t, pl_question question) {
  pl_value answer = PUT(t, ASK, question == PL_WTIME ? PL_F64 : PL_I64, question, 0);
  return pl_widen(t, answer);
}

int pl_call_builtin(pl_translator *t, pl_term callee, pl_term values[PL_MAX_VALUES], int count) {
  int builtin = callee.species == V_FORMAT ? PL_BUILTIN_FORMAT : t->found[callee.id].guard.builtin;
  pl_term *result = &values[0];
  switch (builtin) {
  case PL_BUILTIN_ASSERT: call_assert(t, values); return count;
  case PL_BUILTIN_ERROR: call_error(t, values); return 0;
  case PL_BUILTIN_RAISE: pl_speak(t, PL_OP_FAIL, 2, values[0]); return 0;
  case PL_BUILTIN_PRINT: call_print(t, values, count); return 0;
  case PL_BUILTIN_SELECT: return call_select(t, values, count);
  case PL_BUILTIN_TOSTRING: *result = pl_to_text(t, values[0]); break;
  case PL_BUILTIN_TYPE: *result = call_type(t, values[0]); break;
  case PL_BUILTIN_IS_ARRAY:
    *result = pl_term_of(t, pl_truth(t, values[0].species == V_VIEW));
    break;
  case PL_BUILTIN_FORMAT: *result = pl_format(t, values, count); break;
  case PL_BUILTIN_ATOMIC_ADD: *result = pl_view_atomic(t, PL_OP_ADD, values); break;
  case PL_BUILTIN_ATOMIC_MIN: *result = pl_view_atomic(t, PL_OP_LUA_MIN, values); break;
  case PL_BUILTIN_ATOMIC_MAX: *result = pl_view_atomic(t, PL_OP_LUA_MAX, values); break;
  case PL_BUILTIN_ATOMIC_EXCHANGE: *result = pl_view_atomic(t, PL_EXCHANGE, values); break;
  case PL_BUILTIN_ATOMIC_CAS: *result = pl_view_atomic(t, PL_COMPARE_EXCHANGE, values); break;
  case PL_BUILTIN_THREAD_NUM: *result = ask(t, PL_THREAD_NUM); break;
  case PL_BUILTIN_NUM_THREADS: *result = ask(t, PL_NUM_THREADS); break;
  case PL_BUILTIN_WTIME: *result = ask(t, PL_WTIME); break;
  case PL_BUILTIN_UNKNOWN: {
    const char *name = pl_name_of(t, callee.id);
    bool iterates = strstr(name, "pairs'") || strstr(name, "next'");
    bool synchronizes = strstr(name, "'omp.") || strstr(name, ".omp.");
    pl_refuse(t, "cannot compile a call of %s%s", name,
              iterates       ? ": write a numeric for"
              : synchronizes ? ": use a reduction or par.atomic, or omp.loop with ordered = true, "
                               "whose body is ordinary Lua"
                             : ", which is written in C");
    return 0;
  }
  default: return pl_call_maths(t, builtin, values, count);
  }
  return 1;
}
