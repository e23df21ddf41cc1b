// Translates a function for its purpose: gives it its arguments and takes its results.
#include "compile/translator.h"

#include "compile/analysis.h"

#include <stdlib.h>
#include <string.h>

static int argument(pl_translator *t, int index) {
  return pl_capture_step(
      t, (pl_capture){PL_FROM_ARGUMENT, 0, index, .name = index ? "input" : "function"});
}

static pl_term counter(pl_translator *t, int axis, pl_term first) {
  pl_term count = pl_term_of(t, PUT(t, INPUT, PL_I64, PL_FIRST_INPUT + axis, 0));
  if (t->out->request.purpose == PL_FOR_LOOP && t->out->request.arguments == 2)
    count = pl_arithmetic(t, PL_OP_MUL, count, pl_term_of_capture(t, 2));
  return pl_arithmetic(t, PL_OP_ADD, count, first);
}

static int set_parameters(pl_translator *t, pl_term *values) {
  const pl_request *request = &t->out->request;
  pl_term one = pl_term_of(t, pl_integer(t, 1));
  if (request->purpose == PL_FOR_LOOP) {
    for (int axis = 0; axis < request->axes; axis++)
      values[axis] = counter(t, axis, request->arguments ? pl_term_of_capture(t, 1) : one);
    return request->axes;
  }
  if (request->purpose == PL_FOR_FOLD) {
    for (int i = 0; i < 2; i++) values[i] = pl_term_of(t, PUT(t, INPUT, request->dtype, i, 0));
    return 2;
  }
  int count = request->arguments - request->results;
  for (int i = 0, inputs = 0; i < count; i++) {
    const pl_guard *guard = &t->found[i + 1].guard;
    if (guard->sort != PL_IS_ARRAY)
      values[i] = pl_term_of_capture(t, i + 1);
    else if (request->purpose == PL_FOR_STENCIL)
      values[i] = (pl_term){V_INPUT, .id = i + 1, .present = inputs++};
    else if (request->purpose == PL_FOR_EACH)
      values[i] = pl_get(t, pl_whole_array(t, i + 1), counter(t, 0, one));
    else
      values[i] = pl_widen(t, PUT(t, INPUT, guard->dtype, inputs++, 0));
  }
  return count;
}

// That of the arrays which go in, captured ones too.
static pl_dtype float_type(const pl_translator *t) {
  pl_dtype type = PL_BOOL;
  for (int i = 0; i < t->out->captures; i++) {
    const pl_capture *it = &t->out->capture[i];
    if (it->guard.sort == PL_IS_ARRAY && it->origin != PL_FROM_ELEMENTS &&
        pl_is_float(it->guard.dtype))
      type = pl_promote(type, it->guard.dtype);
  }
  return type == PL_BOOL ? PL_F64 : type;
}

static void take_results(pl_translator *t, const pl_term *values, int count) {
  pl_translation *out = t->out;
  const pl_request *request = &out->request;
  if (count > PL_MAX_RESULTS)
    pl_refuse(t, "cannot compile a function with more than %d results", PL_MAX_RESULTS);
  if (count == 0)
    pl_refuse(t, "expected the function to return a number or a boolean, but it returns nothing");
  out->results = request->purpose == PL_FOR_FOLD ? 1 : count;
  for (int i = 0; t->now.path.block && i < out->results; i++) {
    pl_term term = values[i];
    if (pl_usable(t, term) && (term.species == V_NIL || term.species > V_FLOAT))
      pl_refuse(t, "expected the function to return a number or a boolean, got a %s value",
                pl_type_name(t, term));
    // Channels have one type.
    pl_dtype type = pl_dtype_of(t, term.species);
    for (int k = 0; out->mixes && k < count; k++)
      if (values[k].species == V_FLOAT || (type == PL_BOOL && values[k].species == V_INTEGER))
        type = pl_dtype_of(t, values[k].species);
    if (request->purpose == PL_FOR_EACH)
      type = t->found[request->arguments - request->results + 1 + i].guard.dtype;
    else if (request->purpose == PL_FOR_MAP || request->purpose == PL_FOR_STENCIL)
      type = request->dtype < PL_DTYPE_COUNT ? request->dtype
             : pl_is_float(type)             ? float_type(t)
                                             : type;
    if (term.species == V_FLOAT && pl_is_integer(type))
      term = pl_term_of(t, OPERATE(t, RINT, pl_as_real(t, term, "return")));
    out->result_type[i] = type;
    if (term.otherwise == OR_NIL || term.otherwise == OR_FALSE)
      pl_require(
          t, term.present,
          "expected the function to return a value of one kind on every path, got nil or false", 0,
          0);
    pl_value element = pl_as_element(t, term, type);
    if (request->purpose == PL_FOR_EACH)
      pl_set(t, pl_whole_array(t, request->arguments - request->results + 1 + i),
             counter(t, 0, pl_term_of(t, pl_integer(t, 1))), pl_term_of(t, element));
    else
      PUT(t, RESULT, type, i, element);
  }
}

static void attempt(pl_translator *t) {
  pl_program_body *body = t->body;
  pl_arena_release(&body->arena);
  pl_ir_release(&body->ir);
  pl_ir_release(&body->tail);
  body->accesses = body->scalars = body->fields = body->message_count = body->message_bytes = 0;
  t->out->outcomes = 0;
  memset(&t->now, 0, sizeof t->now);
  t->now.path = (pl_path){memset(t->cell, 0, (size_t)t->field_room * sizeof *t->cell),
                          PL_NEW(t, pl_block), NO_SIDE};
  t->now.cells = t->field_room;
  t->now.captures_before = t->out->captures;

  for (int i = 0; i <= t->out->request.arguments; i++) argument(t, i);
  pl_term function = pl_term_of_capture(t, 0), values[PL_MAX_VALUES] = {};
  pl_closure_of(t, function);
  PUT(t, FUNCTION, PL_BOOL, t->outers ? PL_STEP : PL_ELEMENT, 0);
  pl_declare_outers(t);
  if (t->out->is_random) pl_start_random(t);
  int count = pl_call_term(t, function, values, set_parameters(t, values));

  // A function that always fails has no result to go by.
  t->out->results = 1;
  t->out->result_type[0] = t->out->request.dtype < PL_DTYPE_COUNT ? t->out->request.dtype : PL_F64;
  if (t->out->request.purpose != PL_FOR_LOOP && t->now.path.block)
    take_results(t, values, count);
  else if (t->out->request.purpose != PL_FOR_LOOP && t->out->request.purpose != PL_FOR_EACH)
    PUT(t, RESULT, t->out->result_type[0], 0, pl_cast(t, pl_integer(t, 0), t->out->result_type[0]));
  pl_finish_outers(t);
}

static bool is_one_commutative_operation(const pl_ir *ir) {
  const pl_instruction *last = &ir->code[ir->code[ir->count - 1].operand[0]];
  pl_op op = last->op;
  return (op == PL_OP_ADD || op == PL_OP_MUL || op == PL_OP_MIN || op == PL_OP_MAX ||
          op == PL_OP_AND || op == PL_OP_OR || op == PL_OP_XOR) &&
         last->operand[0] != last->operand[1] && ir->code[last->operand[0]].op == PL_OP_INPUT &&
         ir->code[last->operand[1]].op == PL_OP_INPUT;
}

static pl_status conclude(pl_translator *t) {
  pl_translation *out = t->out;
  pl_program_body *body = t->body;
  if (body->tail.failed) return pl_out_of_memory();
  out->has_effects = out->is_random || t->outers > 0 ||
                     pl_ir_uses(&body->ir, PL_OP_PRINT, PL_OP_PRINT) ||
                     pl_ir_uses(&body->ir, PL_OP_ASK, PL_OP_ASK);
  for (const pl_access *it = body->access; it < body->access + body->accesses; it++) {
    pl_op op = body->ir.code[it->at].op;
    out->capture[it->view->capture].read |= op != PL_OP_STORE;
    out->capture[it->view->capture].written |= op != PL_OP_LOAD;
    out->has_effects |= op != PL_OP_LOAD;
  }
  for (int i = 0; i < out->captures; i++)
    if (out->capture[i].read || out->capture[i].written) body->name_of[i] = pl_name_of(t, i);
  for (int i = 0; i < out->request.last_count; i++) {
    int outer = 0;
    while (outer < t->outers && strcmp(out->capture[t->outer[outer].capture].name, t->last[i]) != 0)
      outer++;
    if (outer == t->outers)
      return pl_fail("lastprivate: the loop writes no outer variable '%s'", t->last[i]);
  }
  out->commutes = out->request.purpose == PL_FOR_FOLD && is_one_commutative_operation(&body->ir);
  return pl_find_steering(body);
}

static pl_status translate(pl_translator *t) {
  enum { MOST_ATTEMPTS = 2000 };
  switch (setjmp(t->escape)) {
  case PL_ESCAPE_NO_MEMORY: return pl_out_of_memory();
  case PL_ESCAPE_REFUSED: break;
  default:
    if (++t->attempts > MOST_ATTEMPTS)
      return pl_fail("cannot compile a function with so many loops, or with a linked list");
    attempt(t);
  }
  if (!t->now.error) return conclude(t);
  // Unrolling must refuse nothing that a loop would accept.
  if (t->unrolls && t->has_unrolled) {
    t->unrolls = false;
    memset(t->lessons, 0, sizeof t->lessons);
    t->attempts = t->effort = t->offers = 0;
    t->offer = nullptr;
    pl_start_over(t);
  }
  pl_set_message("%s", t->now.error);
  return PL_FAILED_THERE;
}

pl_status pl_translate(pl_translation *out, const pl_request *request, const char *const *last,
                       const pl_environment *environment) {
  out->request = *request;
  pl_program_body *body = out->body = calloc(1, sizeof *body);
  pl_translator *t = body ? body->translator = calloc(1, sizeof *t) : nullptr;
  if (!t) return pl_out_of_memory();
  t->out = out;
  t->body = body;
  t->environment = environment;
  t->last = last;
  t->unrolls = request->purpose == PL_FOR_STENCIL;
  t->real = request->single ? PL_F32 : PL_F64;
  body->arena.escape = body->lasting.escape = &t->escape;
  pl_status status = translate(t);
  free(t);
  body->translator = nullptr;
  return status;
}

void pl_translation_release(pl_translation *translation) {
  pl_program_body *body = translation->body;
  if (!body) return;
  for (int i = 0; i < PL_RECENT_FITS; i++) pl_routine_release(body->fit[i].routine);
  pl_ir_release(&body->ir);
  pl_ir_release(&body->tail);
  pl_arena_release(&body->arena);
  pl_arena_release(&body->lasting);
  free(body->translator);
  free(body);
  translation->body = nullptr;
}
