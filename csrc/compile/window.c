// Fits a stencil's function: finds its reach, compiles its offsets in, and keeps narrow samples
// narrow.
#include "compile/analysis.h"

#include "core/util.h"

#include <string.h>

// The extent of the channel axis of the stencil's input `number`.
static int64_t channels_of(const pl_fitting *fitting, int number) {
  const pl_translation *translation = fitting->translation;
  const pl_found *found = fitting->call->found + 1;
  for (; found->guard.sort != PL_IS_ARRAY || number-- > 0; found++) {
  }
  int dims = translation->request.dims;
  return translation->mixes && found->guard.ndim > dims ? found->layout->shape.extent[dims] : 1;
}

static pl_status find_reach(const pl_fitting *fitting, const pl_instruction *tap,
                            pl_window *window) {
  window->input[tap->number].is_read = true;
  window->input[tap->number].type = tap->type;
  for (int axis = 0; axis < PL_CHANNEL_AXIS; axis++) {
    pl_range range = fitting->fact[tap->operand[axis]].range;
    int64_t unit = axis == PL_SLICE_AXIS ? pl_max(channels_of(fitting, tap->number), 1) : 1;
    if (range.low < -PL_MAX_REACH * unit || range.high > PL_MAX_REACH * unit)
      return pl_fail(
          "stencil: cannot tell how far the offsets reach, or they pass the limit of %d; "
          "give the greatest as the option radius",
          PL_MAX_REACH);
    int64_t reach = pl_max(pl_ceil_div(-range.low, unit), range.high / unit);
    int32_t *known = &window->input[tap->number].reach[axis];
    *known = (int32_t)pl_max(*known, reach);
  }
  return PL_OK;
}

static bool is_stride_of_table(const pl_translation *translation, const pl_instruction *it) {
  if (it->op != PL_OP_SCALAR) return false;
  const pl_source *source = &translation->body->source[it->number];
  return source->part == PL_ITS_STRIDE &&
         translation->capture[source->capture].origin == PL_FROM_ELEMENTS;
}

// The reach is compiled in anyway, so the numbers that decide offsets may be too. So may the
// shape of a table of weights.
static void fix_offsets(pl_fitting *fitting) {
  bool *places = PL_TAKE(&fitting->arena, bool, fitting->count);
  for (pl_value at = fitting->count - 1; at > 0; at--) {
    pl_instruction *it = &fitting->code[at];
    pl_range range = fitting->fact[at].range;
    places[at] |= is_stride_of_table(fitting->translation, it);
    if (places[at] && it->type == PL_I64 && it->op != PL_OP_FOR && range.low == range.high) {
      *it = (pl_instruction){PL_OP_CONSTANT, .type = PL_I64};
      memcpy(it->operand, &range.low, sizeof range.low);
      fitting->fact[at].narrow = false;
    }
    bool passes_on =
        it->op == PL_OP_TAP || (places[at] && it->op != PL_OP_GET && it->op != PL_OP_LOAD);
    for (int i = 0; passes_on && i < pl_ir_arity(it); i++) places[it->operand[i]] = true;
  }
}

// ---- Samples that only become f32. Converting the plane once beats converting at each tap.

static bool is_widened_tap(const pl_fitting *fitting, pl_value at, int number) {
  const pl_instruction *it = &fitting->code[at], *tap = &fitting->code[it->operand[0]];
  return it->op == PL_OP_CAST && tap->op == PL_OP_TAP && tap->number == number;
}

static void convert_plane(pl_fitting *fitting, int number, pl_window *window) {
  pl_instruction *code = fitting->code;
  pl_dtype type = window->input[number].type;
  if (!pl_is_integer(type) || pl_dtype_size(type) > 2) return;
  for (pl_value at = 1; at < fitting->count; at++)
    for (int i = 0; fitting->live[at] && i < pl_ir_arity(&code[at]); i++)
      if (is_widened_tap(fitting, code[at].operand[i], number) &&
          (code[at].op != PL_OP_CAST || code[at].type != PL_F32))
        return;
  for (pl_value at = 1; at < fitting->count; at++) {
    if (!is_widened_tap(fitting, at, number)) continue;
    code[at].type = code[code[at].operand[0]].type = window->input[number].type = PL_F32;
    fitting->fact[at].narrow = false;
  }
}

// ---- Samples that are only compared and chosen among. In their own type a vector holds several
// times as many.

static bool picks(pl_op op) {
  return op == PL_OP_MIN || op == PL_OP_MAX || op == PL_OP_LUA_MIN || op == PL_OP_LUA_MAX;
}

// Whether the value is one of `type`, given what is assumed of variables.
static bool stays_in(const pl_fitting *fitting, const bool *fits, pl_value at, pl_dtype type) {
  const pl_instruction *it = &fitting->code[at];
  const pl_value *operand = it->operand;
  if (it->op == PL_OP_VARIABLE) return fits[at];
  if (it->op == PL_OP_CONSTANT) return pl_scalar_fits(pl_ir_bits(it), PL_I64, type);
  if (it->op == PL_OP_CAST) return fitting->code[operand[0]].type == type;
  if (it->op == PL_OP_WHERE) return fits[operand[1]] && fits[operand[2]];
  if (it->op == PL_OP_GET) return fits[operand[0]];
  return picks(it->op) && fits[operand[0]] && fits[operand[1]];
}

static void keep_narrow(pl_fitting *fitting, pl_dtype type) {
  pl_instruction *code = fitting->code;
  bool *fits = PL_TAKE(&fitting->arena, bool, fitting->count);
  for (pl_value at = 1; at < fitting->count; at++) fits[at] = code[at].op == PL_OP_VARIABLE;
  for (bool shrank = true; shrank;) {
    shrank = false;
    for (pl_value at = 1; at < fitting->count; at++) {
      const pl_value *operand = code[at].operand;
      fits[at] = code[at].type == PL_I64 && stays_in(fitting, fits, at, type);
      if (code[at].op != PL_OP_SET || fits[operand[1]]) continue;
      shrank |= fits[operand[0]];
      fits[operand[0]] = false;
    }
  }
  for (pl_value at = 1; at < fitting->count; at++) {
    pl_instruction *it = &code[at];
    bool compares =
        it->op >= PL_OP_LT && it->op <= PL_OP_NE && fits[it->operand[0]] && fits[it->operand[1]];
    if (!compares && (!fits[at] || it->op == PL_OP_CONSTANT)) continue;
    fitting->fact[at].sample_type = type;
    if (picks(it->op))
      it->op = it->op == PL_OP_MIN || it->op == PL_OP_LUA_MIN ? PL_OP_LESSER : PL_OP_GREATER;
  }
}

pl_status pl_fit_window(pl_fitting *fitting, pl_window *window) {
  const pl_translation *translation = fitting->translation;
  window->dims = translation->request.dims;
  window->channels = translation->mixes ? translation->results : 0;
  fix_offsets(fitting);
  pl_find_live(fitting);
  for (pl_value at = 1; at < fitting->count; at++)
    if (fitting->live[at] && fitting->code[at].op == PL_OP_TAP)
      PL_TRY(find_reach(fitting, &fitting->code[at], window));
  pl_dtype narrow = PL_BOOL;
  for (int i = PL_MAX_INPUTS - 1; i >= 0; i--) {
    if (!window->input[i].is_read) continue;
    convert_plane(fitting, i, window);
    pl_dtype type = window->input[i].type;
    if (pl_is_integer(type) && pl_dtype_size(type) <= 2) narrow = type;
  }
  if (narrow != PL_BOOL) keep_narrow(fitting, narrow);
  return PL_OK;
}
