// The built-in reductions as IR.
#pragma once

#include "array/plan.h"
#include "array/reduce.h"

// The type of an array of results.
pl_dtype pl_reducer_type(pl_reducer reducer, pl_dtype input);

// Ends the STEP function, in which `element` is the current value, and adds the other three.
// The reducer is not a variance. A mean divides by `divisor`.
void pl_reducer_emit(pl_planner *planner, pl_reducer reducer, pl_value element, double divisor);

// A state has a value, and perhaps an extra field: an error term or a position.
typedef struct {
  pl_dtype type, extra_type;
  int fields;
  pl_op op; // joins two values; for a position, says that the second is no better than the first
  double start;
} pl_recipe;

// For `count` elements of the type `input`.
pl_recipe pl_recipe_for(pl_reducer reducer, pl_dtype input, int64_t count);
// Takes a value and its extra into the state. With `later`, its position is known to be greater.
void pl_recipe_take(pl_ir *ir, const pl_recipe *how, pl_value value, pl_value extra, bool later);
pl_value pl_recipe_value(pl_ir *ir, const pl_recipe *how);
