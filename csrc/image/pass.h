// Builds one stencil of a filter, over one input.
#pragma once

#include "array/routines.h"
#include "image/filters.h"

typedef struct {
  pl_bound_routine bound;
  pl_ir *ir;
  pl_dtype type; // of its taps
  pl_extent size;
  int top, left;               // the offsets of the window's first sample
  pl_value number[2 * 16 + 1]; // small constants that have been made, by value from -16
} pl_pass;

// Every start that succeeds needs a finish.
pl_status pl_pass_start(pl_pass *pass, pl_extent size, pl_dtype type);
// Converts `value` to `dtype`, rounding, and makes the stencil over `input`.
pl_status pl_pass_finish(pl_pass *pass, pl_value value, pl_dtype dtype, pl_array *out,
                         pl_array *input, const pl_filtering *how);

pl_value pl_pass_integer(pl_pass *pass, int number);
// The sample in a row and column of the window, from 0.
pl_value pl_pass_sample(pl_pass *pass, int row, int column);
// A kernel argument, so that its value may change with no compile.
pl_value pl_pass_scalar(pl_pass *pass, double value);
// The address of a computed, dense array, which must outlast the pass.
pl_value pl_pass_array(pl_pass *pass, pl_array *array);

// A loop over the window that changes one value.
typedef struct {
  pl_value variable, so_far;
  pl_value sample, index; // the current one, and its place in row-major order
} pl_sweep;
pl_sweep pl_sweep_start(pl_pass *pass, pl_value start);
// Gives the value for the next round, and returns the last.
pl_value pl_sweep_finish(pl_pass *pass, pl_sweep sweep, pl_value next);

// Runs `one_axis` down the columns and then along the rows. It is told whether its pass is last.
typedef pl_status pl_axis_filter(pl_array *out, pl_array *input, const pl_filtering *how,
                                 pl_extent size, bool is_last, const void *context);
pl_status pl_separate(pl_array *out, const pl_filtering *how, pl_extent size,
                      pl_axis_filter *one_axis, const void *context);
