#include "array/reducers.h"

#include <math.h>

const char *const pl_reducer_names[PL_REDUCER_COUNT + 1] = {
    "sum", "prod", "min", "max", "mean", "var", "std", "argmin", "argmax", "any", "all", nullptr};

pl_dtype pl_reducer_type(pl_reducer reducer, pl_dtype input) {
  switch (reducer) {
  case PL_SUM:
  case PL_PROD:
    return pl_is_float(input) ? input : pl_dtypes[input].kind == PL_UNSIGNED ? PL_U64 : PL_I64;
  case PL_MIN:
  case PL_MAX: return input;
  case PL_ARGMIN:
  case PL_ARGMAX: return PL_I64;
  case PL_ANY:
  case PL_ALL: return PL_BOOL;
  default: return input == PL_F32 ? PL_F32 : PL_F64;
  }
}

enum { VALUE, EXTRA }; // the state's fields

pl_recipe pl_recipe_for(pl_reducer reducer, pl_dtype input, int64_t count) {
  // Floats of either size gather in f64.
  pl_dtype wide = pl_is_float(input) ? PL_F64 : pl_reducer_type(PL_SUM, input);
  pl_dtype place = count <= INT32_MAX ? PL_I32 : PL_I64;
  switch (reducer) {
  case PL_PROD: return (pl_recipe){wide, .fields = 1, PL_OP_MUL, 1};
  case PL_MIN: return (pl_recipe){input, .fields = 1, PL_OP_MIN, INFINITY};
  case PL_MAX: return (pl_recipe){input, .fields = 1, PL_OP_MAX, input == PL_BOOL ? 0 : -INFINITY};
  case PL_ANY: return (pl_recipe){PL_BOOL, .fields = 1, PL_OP_OR, 0};
  case PL_ALL: return (pl_recipe){PL_BOOL, .fields = 1, PL_OP_AND, 1};
  case PL_ARGMIN: return (pl_recipe){input, place, 2, PL_OP_LE, INFINITY};
  case PL_ARGMAX: return (pl_recipe){input, place, 2, PL_OP_GE, input == PL_BOOL ? 0 : -INFINITY};
  default: break;
  }
  // f64 has no wider type to gather in, so its sum carries what each addition rounds away.
  // A mean of 64-bit integers must not wrap, and goes the same way.
  if (input == PL_F64 || (reducer == PL_MEAN && pl_dtype_size(input) == 8))
    return (pl_recipe){PL_F64, PL_F64, 2, PL_OP_ADD, 0};
  // Twice as many 32-bit sums fit in a vector.
  if (pl_dtype_size(input) < 4 && (uint64_t)count < INT32_MAX / (pl_dtypes[input].max + 1))
    wide = PL_I32;
  return (pl_recipe){wide, .fields = 1, PL_OP_ADD, 0};
}

// Knuth's two-sum: the rounding error of a + b, exactly.
static pl_value lost_in_sum(pl_ir *ir, pl_value a, pl_value b, pl_value sum) {
  pl_value from_b = PL_EMIT(ir, SUB, sum, a), from_a = PL_EMIT(ir, SUB, sum, from_b);
  pl_value lost_of_a = PL_EMIT(ir, SUB, a, from_a), lost_of_b = PL_EMIT(ir, SUB, b, from_b);
  return PL_EMIT(ir, ADD, lost_of_a, lost_of_b);
}

// Whether `a` is at least as good a candidate as `b`. NaN is the best of all.
static pl_value holds_against(pl_ir *ir, const pl_recipe *how, pl_value a, pl_value b) {
  pl_value holds = pl_ir_apply(ir, how->op, (pl_value[]){a, b});
  return pl_is_float(how->type) ? PL_EMIT(ir, OR, holds, PL_EMIT(ir, ISNAN, a)) : holds;
}

void pl_recipe_take(pl_ir *ir, const pl_recipe *how, pl_value value, pl_value extra, bool later) {
  pl_value own = pl_ir_read(ir, PL_OP_FIELD, how->type, VALUE);
  if (how->fields == 1) {
    pl_ir_write(ir, PL_OP_SET_FIELD, VALUE, pl_ir_apply(ir, how->op, (pl_value[]){own, value}));
    return;
  }
  pl_value own_extra = pl_ir_read(ir, PL_OP_FIELD, how->extra_type, EXTRA);
  if (how->op == PL_OP_ADD) {
    pl_value sum = PL_EMIT(ir, ADD, own, value);
    pl_value lost = PL_EMIT(ir, ADD, lost_in_sum(ir, own, value, sum), extra);
    pl_ir_write(ir, PL_OP_SET_FIELD, VALUE, sum);
    pl_ir_write(ir, PL_OP_SET_FIELD, EXTRA, PL_EMIT(ir, ADD, own_extra, lost));
    return;
  }
  pl_value stays = holds_against(ir, how, own, value);
  if (!later) {
    pl_value better = PL_EMIT(ir, NOT, holds_against(ir, how, value, own));
    pl_value earlier = PL_EMIT(ir, LE, own_extra, extra);
    stays = PL_EMIT(ir, AND, stays, PL_EMIT(ir, OR, better, earlier));
  }
  pl_ir_write(ir, PL_OP_SET_FIELD, VALUE, PL_EMIT(ir, WHERE, stays, own, value));
  pl_ir_write(ir, PL_OP_SET_FIELD, EXTRA, PL_EMIT(ir, WHERE, stays, own_extra, extra));
}

pl_value pl_recipe_value(pl_ir *ir, const pl_recipe *how) {
  pl_value value = pl_ir_read(ir, PL_OP_FIELD, how->type, VALUE);
  if (how->fields == 1) return value;
  pl_value extra = pl_ir_read(ir, PL_OP_FIELD, how->extra_type, EXTRA);
  if (how->op != PL_OP_ADD)
    return PL_EMIT(ir, ADD, pl_ir_cast(ir, extra, PL_I64), pl_ir_number(ir, PL_I64, 1));
  // Once a sum is infinite its error term is NaN.
  pl_value usable = PL_EMIT(ir, ISFINITE, extra);
  return PL_EMIT(ir, WHERE, usable, PL_EMIT(ir, ADD, value, extra), value);
}

void pl_reducer_emit(pl_planner *planner, pl_reducer reducer, pl_value element, double divisor) {
  pl_job *job = &planner->job;
  pl_ir *ir = &job->ir;
  pl_recipe how =
      pl_recipe_for(reducer, pl_ir_type(ir, element), pl_job_points(job, job->kept, job->axes));
  bool has_extra = how.fields == 2;
  job->cost += has_extra ? 8 : 2;

  element = pl_ir_cast(ir, element, how.type);
  pl_value extra = 0;
  if (has_extra) // adding -0.0 changes nothing, so compilers drop it
    extra = how.op == PL_OP_ADD ? pl_ir_number(ir, PL_F64, -0.0)
                                : PL_FORM(ir, CONVERT, how.extra_type, 0,
                                          pl_ir_read(ir, PL_OP_POSITION, PL_I64, 0));
  pl_recipe_take(ir, &how, element, extra, job->ordered);

  // Position 0 can only win with the start value when all elements have that value.
  pl_ir_function(ir, PL_START);
  pl_ir_write(ir, PL_OP_SET_FIELD, VALUE, pl_ir_number(ir, how.type, how.start));
  if (has_extra) pl_ir_write(ir, PL_OP_SET_FIELD, EXTRA, pl_ir_number(ir, how.extra_type, 0));

  pl_ir_function(ir, PL_MERGE);
  if (has_extra) extra = pl_ir_read(ir, PL_OP_OTHER_FIELD, how.extra_type, EXTRA);
  pl_recipe_take(ir, &how, pl_ir_read(ir, PL_OP_OTHER_FIELD, how.type, VALUE), extra, false);

  pl_ir_function(ir, PL_FINISH);
  pl_value result = pl_recipe_value(ir, &how);
  if (reducer == PL_MEAN) {
    result = pl_ir_cast(ir, result, PL_F64);
    result = PL_EMIT(ir, DIV, result, pl_plan_scalar(planner, PL_F64, (pl_scalar){.f64 = divisor}));
  }
  pl_ir_write(ir, PL_OP_RESULT, 0, pl_ir_cast(ir, result, job->type[PL_OUTPUT]));
  job->fields = how.fields;
}
