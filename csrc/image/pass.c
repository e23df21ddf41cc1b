#include "image/pass.h"

#include "array/stencil.h"
#include "core/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int first_offset(int64_t size, bool mirrored) { return -(int)((size - mirrored) / 2); }

pl_status pl_pass_start(pl_pass *pass, pl_extent size, pl_dtype type) {
  pl_routine *routine = pass->bound.routine = calloc(1, sizeof *routine);
  if (!routine) return pl_out_of_memory();
  routine->references = 1;
  routine->window.dims = 2;
  routine->window.input[0].is_read = true;
  routine->window.input[0].type = type;
  routine->window.input[0].reach[PL_ROW_AXIS] = (int32_t)(size.rows / 2);
  routine->window.input[0].reach[PL_PIXEL_AXIS] = (int32_t)(size.columns / 2);
  pass->ir = &routine->ir;
  pass->type = type;
  pass->size = size;
  pass->top = first_offset(size.rows, size.mirrored);
  pass->left = first_offset(size.columns, size.mirrored);
  memset(pass->number, 0, sizeof pass->number);
  pl_ir_function(pass->ir, PL_STAGE);
  return PL_OK;
}

pl_status pl_pass_finish(pl_pass *pass, pl_value value, pl_dtype dtype, pl_array *out,
                         pl_array *input, const pl_filtering *how) {
  pl_routine *routine = pass->bound.routine;
  pl_ir *ir = pass->ir;
  if (pl_is_float(pl_ir_type(ir, value)) && !pl_is_float(dtype)) value = PL_EMIT(ir, RINT, value);
  pl_ir_write(ir, PL_OP_RESULT, 0, pl_ir_cast(ir, value, dtype));
  routine->cost = (int)fmin(pl_survey_window(ir, &routine->window), INT32_MAX / 2.0);
  routine->watch = how->watch;
  pl_outlet outlet = {0, dtype, how->border, how->fill};
  pl_status status =
      ir->failed ? pl_out_of_memory() : pl_array_stencil(out, &pass->bound, outlet, &input, 1);
  pl_routine_release(routine);
  return status;
}

pl_value pl_pass_integer(pl_pass *pass, int number) {
  int middle = PL_COUNT(pass->number) / 2;
  pl_value unshared = 0, *made = abs(number) <= middle ? &pass->number[middle + number] : &unshared;
  if (!*made) *made = pl_ir_constant(pass->ir, PL_I32, (pl_scalar){.u64 = (uint32_t)number});
  return *made;
}

static pl_value tap(pl_pass *pass, pl_value dy, pl_value dx) {
  pl_value layer = pl_pass_integer(pass, 0);
  return PL_FORM(pass->ir, TAP, pass->type, 0, layer, dy, dx);
}

pl_value pl_pass_sample(pl_pass *pass, int row, int column) {
  pl_value dy = pl_pass_integer(pass, pass->top + row);
  return tap(pass, dy, pl_pass_integer(pass, pass->left + column));
}

static int add_scalar(pl_pass *pass, pl_scalar value, pl_array *array) {
  int number = pass->bound.routine->scalars++;
  pass->bound.scalar[number] = value;
  pass->bound.array[number] = array;
  pass->bound.written[number] = false;
  return number;
}

pl_value pl_pass_scalar(pl_pass *pass, double value) {
  pl_scalar converted = pl_scalar_cast((pl_scalar){.f64 = value}, PL_F64, pass->type);
  return pl_ir_read(pass->ir, PL_OP_SCALAR, pass->type, add_scalar(pass, converted, NULL));
}

pl_value pl_pass_array(pl_pass *pass, pl_array *array) {
  return pl_ir_read(pass->ir, PL_OP_ARRAY_ALONE, array->dtype,
                    add_scalar(pass, (pl_scalar){0}, array));
}

static pl_value open_loop(pl_pass *pass, int first, int64_t count) {
  pl_value from = pl_pass_integer(pass, first), to = pl_pass_integer(pass, first + (int)count - 1);
  pl_value step = pl_pass_integer(pass, 1);
  return PL_FORM(pass->ir, FOR, PL_I32, 0, from, to, step);
}

pl_sweep pl_sweep_start(pl_pass *pass, pl_value start) {
  pl_ir *ir = pass->ir;
  pl_dtype type = pl_ir_type(ir, start);
  pl_sweep sweep = {.variable = PL_FORM(ir, VARIABLE, type, 0, 0)};
  PL_FORM(ir, SET, type, 0, sweep.variable, start);
  pl_value dy = open_loop(pass, pass->top, pass->size.rows);
  pl_value dx = open_loop(pass, pass->left, pass->size.columns);
  int columns = (int)pass->size.columns;
  pl_value row = PL_EMIT(ir, PLAIN_MUL, dy, pl_pass_integer(pass, columns));
  row = PL_EMIT(ir, PLAIN_ADD, row, pl_pass_integer(pass, -pass->top * columns - pass->left));
  sweep.index = PL_EMIT(ir, PLAIN_ADD, row, dx);
  sweep.sample = tap(pass, dy, dx);
  sweep.so_far = PL_FORM(ir, GET, type, 0, sweep.variable);
  return sweep;
}

pl_value pl_sweep_finish(pl_pass *pass, pl_sweep sweep, pl_value next) {
  pl_ir *ir = pass->ir;
  pl_dtype type = pl_ir_type(ir, next);
  PL_FORM(ir, SET, type, 0, sweep.variable, next);
  for (int i = 0; i < 2; i++) PL_FORM(ir, END_FOR, PL_I32, 0, 0);
  return PL_FORM(ir, GET, type, 0, sweep.variable);
}

pl_status pl_separate(pl_array *out, const pl_filtering *how, pl_extent size,
                      pl_axis_filter *one_axis, const void *context) {
  if (size.rows == 1 || size.columns == 1)
    return one_axis(out, how->image, how, size, true, context);
  pl_array between = {0};
  PL_TRY(one_axis(&between, how->image, how, (pl_extent){size.rows, 1, size.mirrored}, false,
                  context));
  pl_status status =
      one_axis(out, &between, how, (pl_extent){1, size.columns, size.mirrored}, true, context);
  pl_array_release(&between);
  return status;
}
