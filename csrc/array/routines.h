// Runs compiled Lua functions: over arrays' elements, as reductions, and as loops.
#pragma once

#include "array/array.h"
#include "ir/routine.h"

// A routine with the values of one call.
typedef struct {
  pl_routine *routine;
  pl_scalar scalar[PL_MAX_ROUTINE_SCALARS];
  pl_array *array[PL_MAX_ROUTINE_SCALARS]; // computed; nullptr unless the scalar is its address
  bool written[PL_MAX_ROUTINE_SCALARS];    // whether the routine writes that array
} pl_bound_routine;

// Tells streams and graphs that the next work reaches the routine's arrays.
void pl_routine_will_use(const pl_bound_routine *bound);

// Which of a routine's results to take, and what a stencil finds beyond its inputs' edges.
typedef struct {
  int result;
  pl_dtype dtype;
  pl_border border;
  double fill;
} pl_outlet;

// That result for each element of the inputs, broadcast. It is pending, like any expression, and
// the arrays that the routine reads are its inputs too.
pl_status pl_array_map(pl_array *out, const pl_bound_routine *bound, pl_outlet outlet,
                       const pl_shape *shape, pl_array *const *inputs, int count);

// Joins `*value` and then all the elements, of which there are some, by a routine of two `type`s.
pl_status pl_array_fold(pl_array *array, const pl_bound_routine *bound, bool commutes,
                        pl_dtype type, pl_scalar *value);

// Takes a value, if it is there, into a state whose fields are a value and whether it has one yet.
void pl_fold_take(pl_job *job, pl_guest guest, pl_value value, pl_value is_there);

// Leaves the final state in `fields`. The caller has readied the arrays that it writes. On a CPU,
// `threads` is the most that may take part.
pl_status pl_run_loop(pl_device *device, pl_bound_routine *bound, const pl_shape *shape,
                      pl_dealing dealing, int threads, pl_scalar fields[PL_MAX_FIELDS]);
