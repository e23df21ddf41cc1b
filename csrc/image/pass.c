#include "image/pass.h"

#include "array/expression.h"
#include "array/stencil.h"
#include "core/util.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

pl_value pl_pass_integer(pl_pass *pass, int number) {
  return pl_ir_number(pass->ir, PL_I32, number);
}

static pl_value tap(pl_pass *pass, pl_value dy, pl_value dx) {
  return PL_FORM(pass->ir, TAP, pass->type, 0, pl_pass_integer(pass, 0), dy, dx);
}

pl_value pl_pass_sample(pl_pass *pass, int row, int column) {
  pl_value dy = pl_pass_integer(pass, pass->top + row);
  return tap(pass, dy, pl_pass_integer(pass, pass->left + column));
}

// ---- Sweeps

typedef struct {
  pl_pass *pass;
  pl_fold *step;
  pl_value given, variable;
  pl_value index[2]; // of the row and the column, from 0
} sweep;

static pl_value open_loop(pl_pass *pass, int first, int end) {
  pl_value from = pl_pass_integer(pass, first), to = pl_pass_integer(pass, end - 1);
  pl_value step = pl_pass_integer(pass, 1);
  return PL_FORM(pass->ir, FOR, PL_I32, 0, from, to, step);
}

static pl_value times_plus(pl_pass *pass, pl_value value, int factor, pl_value more) {
  return PL_EMIT(pass->ir, PLAIN_ADD,
                 PL_EMIT(pass->ir, PLAIN_MUL, value, pl_pass_integer(pass, factor)), more);
}

static void take_sample(sweep *self) {
  pl_pass *pass = self->pass;
  pl_ir *ir = pass->ir;
  pl_value dy = PL_EMIT(ir, PLAIN_ADD, self->index[0], pl_pass_integer(pass, pass->top));
  pl_value dx = PL_EMIT(ir, PLAIN_ADD, self->index[1], pl_pass_integer(pass, pass->left));
  pl_value sample = tap(pass, dy, dx),
           place = times_plus(pass, self->index[0], pass->columns, self->index[1]);
  pl_dtype type = pl_ir_type(ir, self->variable);
  pl_value next =
      self->step(pass, PL_FORM(ir, GET, type, 0, self->variable), sample, place, self->given);
  PL_FORM(ir, SET, type, 0, self->variable, next);
}

// A long line goes in pieces, which are unrolled, so that a GPU's lanes share their loads.
static void sweep_axis(sweep *self, int axis) {
  enum { LONG_LINE = 64, PIECE = 16 };
  pl_pass *pass = self->pass;
  if (axis == 2) {
    take_sample(self);
    return;
  }
  int count = axis ? pass->columns : pass->rows, whole = 0;
  if (count > LONG_LINE && (axis == 1 || pass->columns == 1)) {
    whole = count - count % PIECE;
    pl_value piece = open_loop(pass, 0, count / PIECE);
    self->index[axis] = times_plus(pass, piece, PIECE, open_loop(pass, 0, PIECE));
    sweep_axis(self, axis + 1);
    for (int i = 0; i < 2; i++) PL_FORM(pass->ir, END_FOR, PL_I32, 0, 0);
  }
  if (whole == count) return;
  self->index[axis] = open_loop(pass, whole, count);
  sweep_axis(self, axis + 1);
  PL_FORM(pass->ir, END_FOR, PL_I32, 0, 0);
}

pl_value pl_sweep(pl_pass *pass, pl_value start, pl_fold *step, pl_value given) {
  pl_dtype type = pl_ir_type(pass->ir, start);
  sweep self = {pass, step, given, .variable = PL_FORM(pass->ir, VARIABLE, type, 0, 0)};
  PL_FORM(pass->ir, SET, type, 0, self.variable, start);
  sweep_axis(&self, 0);
  return PL_FORM(pass->ir, GET, type, 0, self.variable);
}

// ---- Routines

static int first_offset(int64_t size, bool mirrored) { return -(int)((size - mirrored) / 2); }

// nullptr when memory has run out.
static pl_routine *build(const pl_recipe *recipe, bool has_table, pl_watch watch) {
  pl_routine *routine = calloc(1, sizeof *routine);
  if (!routine) return nullptr;
  pl_extent size = recipe->size;
  *routine = (pl_routine){.references = 1, .scalars = recipe->scalars + has_table, .watch = watch};
  routine->window = (pl_window){
      2,
      .input = {{true, recipe->type, {0, (int32_t)(size.rows / 2), (int32_t)(size.columns / 2)}}}};
  pl_ir *ir = &routine->ir;
  pl_ir_function(ir, PL_STAGE);
  pl_value value = recipe->build(&(pl_pass){
      recipe, ir, recipe->type, (int)size.rows, (int)size.columns,
      first_offset(size.rows, size.mirrored), first_offset(size.columns, size.mirrored)});
  if (pl_is_float(pl_ir_type(ir, value)) && !pl_is_float(recipe->result))
    value = PL_EMIT(ir, RINT, value);
  pl_ir_write(ir, PL_OP_RESULT, 0, pl_ir_cast(ir, value, recipe->result));
  pl_ir_tidy(ir);
  routine->cost = (int)fmin(pl_survey_window(ir, &routine->window), INT32_MAX / 2.0);
  if (!ir->failed) return routine;
  pl_routine_release(routine);
  return nullptr;
}

// Gives a new reference. Building takes several times as long as a small image's kernel.
static pl_routine *routine_for(const pl_recipe *recipe, bool has_table, pl_watch watch) {
  static struct {
    pl_key key;
    pl_routine *routine;
  } kept[256];
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  const uint64_t words[] = {(uintptr_t)recipe->build,
                            (uint64_t)recipe->size.rows,
                            (uint64_t)recipe->size.columns,
                            recipe->size.mirrored,
                            recipe->type,
                            recipe->result,
                            (uint64_t)recipe->scalars,
                            (uintptr_t)watch.subject};
  pl_key key = {};
  pl_key_add(&key, words, sizeof words);
  pl_key_add(&key, recipe->detail, sizeof recipe->detail);
  typeof(&kept[0]) slot = &kept[key.low % PL_COUNT(kept)];
  pthread_mutex_lock(&lock);
  if (!slot->routine || !pl_key_equal(slot->key, key)) {
    pl_routine_release(slot->routine);
    slot->key = key;
    slot->routine = build(recipe, has_table, watch);
  }
  pl_routine *routine = slot->routine;
  if (routine) routine->references++;
  pthread_mutex_unlock(&lock);
  return routine;
}

pl_status pl_run_pass(pl_array *out, pl_array *input, const pl_filtering *how,
                      const pl_recipe *recipe, const double *scalars, pl_array *table) {
  pl_bound_routine bound;
  bound.routine = routine_for(recipe, table != nullptr, how->watch);
  if (!bound.routine) return pl_out_of_memory();
  for (int i = 0; i < bound.routine->scalars; i++) {
    bool is_table = i == recipe->scalars;
    bound.scalar[i] =
        pl_scalar_cast((pl_scalar){.f64 = is_table ? 0 : scalars[i]}, PL_F64, recipe->type);
    bound.array[i] = is_table ? table : nullptr;
  }
  pl_outlet outlet = {0, recipe->result, how->border, how->fill};
  pl_status status = pl_array_stencil(out, &bound, outlet, &input, 1);
  pl_routine_release(bound.routine);
  return status;
}

pl_status pl_separate(pl_array *out, const pl_filtering *how, pl_extent size,
                      pl_axis_filter *one_axis, const void *context) {
  if (size.rows == 1 || size.columns == 1)
    return one_axis(out, how->image, how, size, true, context);
  pl_array between = {};
  pl_extent down = {size.rows, 1, size.mirrored}, across = {1, size.columns, size.mirrored};
  pl_begin_statement();
  pl_status status = one_axis(&between, how->image, how, down, false, context);
  if (status == PL_OK) status = one_axis(out, &between, how, across, true, context);
  pl_array_release(&between);
  return pl_end_statement(out, status);
}
