// Fits a translation to one call, and remembers the last few fits.
#include "compile/analysis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void pl_call_scalars(const pl_translation *translation, const pl_call *call, pl_scalar *scalars) {
  const pl_program_body *body = translation->body;
  for (int i = 0; i < body->scalars; i++) {
    const pl_source *source = &body->source[i];
    const pl_found *found = &call->found[source->capture];
    switch (source->part) {
    case PL_ITS_NUMBER:
      scalars[i] = found->guard.sort == PL_IS_FLOAT && translation->request.single
                       ? pl_scalar_cast(found->number, PL_F64, PL_F32)
                       : found->number;
      break;
    case PL_ITS_ADDRESS: scalars[i].u64 = (uintptr_t)found->data; break;
    case PL_ITS_EXTENT: scalars[i].i64 = found->layout->shape.extent[source->axis]; break;
    case PL_ITS_STRIDE: scalars[i].i64 = found->layout->stride[source->axis]; break;
    default: scalars[i].u64 = call->seed;
    }
  }
}

int pl_landmarks(const pl_translation *translation, const pl_call *call, double *numbers,
                 int room) {
  const pl_ir *ir = &translation->body->ir;
  pl_scalar scalars[PL_MAX_ROUTINE_SCALARS];
  pl_call_scalars(translation, call, scalars);
  int count = 0;
  for (const pl_instruction *it = ir->code; it < ir->code + ir->count && count < room; it++) {
    bool compares = it->op == PL_OP_EQ || it->op == PL_OP_NE;
    if (it->op == PL_OP_ISNAN || (compares && it->operand[0] == it->operand[1]))
      numbers[count++] = NAN;
    else if ((it->op == PL_OP_CONSTANT || it->op == PL_OP_SCALAR) && it->type != PL_BOOL)
      numbers[count++] =
          pl_scalar_cast(it->op == PL_OP_SCALAR ? scalars[it->number] : pl_ir_bits(it), it->type,
                         PL_F64)
              .f64;
  }
  return count;
}

int pl_scalar_array(const pl_translation *translation, int index) {
  const pl_source *source = &translation->body->source[index];
  return source->part == PL_ITS_ADDRESS ? source->capture : -1;
}

static bool is_accessed(const pl_capture *capture) { return capture->read || capture->written; }

static void find_groups(pl_fitting *fitting) {
  const pl_translation *translation = fitting->translation;
  const pl_found *found = fitting->call->found;
  for (int i = 0; i < translation->captures; i++) {
    int first = is_accessed(&translation->capture[i]) ? 0 : i;
    while (first < i && !(is_accessed(&translation->capture[first]) &&
                          found[first].identity == found[i].identity))
      first++;
    fitting->group[i] = first;
  }
}

// Covers all that the analyses look at.
static pl_key key_of(const pl_fitting *fitting) {
  const pl_translation *translation = fitting->translation;
  const pl_found *found = fitting->call->found;
  int64_t words[PL_MAX_LOOP_AXES + PL_MAX_ROUTINE_SCALARS + 3 * PL_MAX_CAPTURES];
  int count = 0;
  for (int axis = 0; axis < translation->request.axes; axis++)
    words[count++] = fitting->call->extent[axis];
  for (int i = 0; i < translation->body->scalars; i++) {
    const pl_source *source = &translation->body->source[i];
    pl_scalar scalar = fitting->scalars[i];
    if (source->part == PL_ITS_ADDRESS) continue;
    if (source->part == PL_ITS_NUMBER && found[source->capture].guard.sort == PL_IS_FLOAT)
      words[count++] = source->steers && pl_is_whole_number(
                                             translation->request.single ? scalar.f32 : scalar.f64)
                           ? scalar.i64
                           : -1;
    else
      words[count++] = source->steers ? scalar.i64 : pl_is_small(scalar.i64);
  }
  for (int i = 0; i < translation->captures; i++) {
    int first = fitting->group[i];
    if (first == i) continue;
    words[count++] = i;
    words[count++] = first;
    words[count++] = found[i].layout->offset - found[first].layout->offset;
  }
  pl_key key = {fitting->call->is_contended, 0};
  pl_key_add(&key, words, (size_t)count * sizeof *words);
  return key;
}

static pl_status analyse_and_write(pl_fitting *fitting, pl_routine *routine) {
  const pl_translation *translation = fitting->translation;
  const pl_ir *ir = &translation->body->ir;
  jmp_buf escape;
  fitting->arena.escape = &escape;
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the caller only releases the arena
  if (setjmp(escape)) return pl_out_of_memory();
  fitting->count = ir->count;
  fitting->code = memcpy(PL_TAKE(&fitting->arena, pl_instruction, ir->count), ir->code,
                         (size_t)ir->count * sizeof *ir->code);
  fitting->fact = PL_TAKE(&fitting->arena, pl_fact, ir->count);
  pl_find_ranges(fitting);
  pl_find_costs(fitting);
  if (translation->request.dims)
    PL_TRY(pl_fit_window(fitting, &routine->window));
  else
    pl_find_live(fitting);
  if (translation->has_effects) {
    PL_TRY(pl_check_dependences(fitting));
    pl_find_live(fitting);
    if (!fitting->call->is_contended) pl_find_tallies(fitting, routine);
  }
  pl_specialize(fitting, routine);
  if (translation->request.dims)
    fitting->cost = fmin(fitting->cost, pl_survey_window(&routine->ir, &routine->window));
  routine->cost = (int)fmin(fitting->cost, INT32_MAX / 2.0);
  return routine->ir.failed ? pl_out_of_memory() : PL_OK;
}

static pl_status make_routine(pl_fitting *fitting, pl_routine **out) {
  const pl_program_body *body = fitting->translation->body;
  pl_routine *routine = malloc(sizeof *routine + (size_t)body->message_bytes);
  if (!routine) return pl_out_of_memory();
  *routine = (pl_routine){.references = 1,
                          .scalars = body->scalars,
                          .fields = body->fields,
                          .watch = fitting->call->watch,
                          .message_count = body->message_count};
  if (body->message_bytes) memcpy(routine->messages, body->messages, (size_t)body->message_bytes);
  fitting->arena = (pl_arena){};
  fitting->systems = nullptr;
  pl_status status = analyse_and_write(fitting, routine);
  pl_arena_release(&fitting->arena);
  if (status != PL_OK) pl_routine_release(routine);
  *out = routine;
  return status;
}

pl_status pl_fit(pl_translation *translation, const pl_call *call, pl_routine **routine) {
  pl_program_body *body = translation->body;
  pl_scalar scalars[PL_MAX_ROUTINE_SCALARS];
  pl_call_scalars(translation, call, scalars);
  pl_fitting fitting; // not zeroed: a short loop has no time for that
  fitting.translation = translation;
  fitting.call = call;
  fitting.scalars = scalars;
  find_groups(&fitting);
  pl_key key = key_of(&fitting);
  for (int i = 0; i < PL_RECENT_FITS; i++) {
    *routine = body->fit[i].routine;
    if (*routine && pl_key_equal(body->fit[i].key, key)) return PL_OK;
  }
  PL_TRY(make_routine(&fitting, routine));
  int slot = body->next_fit = (body->next_fit + 1) % PL_RECENT_FITS;
  pl_routine_release(body->fit[slot].routine);
  body->fit[slot].key = key;
  body->fit[slot].routine = *routine;
  return PL_OK;
}
