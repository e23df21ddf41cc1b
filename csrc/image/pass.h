// One stencil of a filter, over one input. Its routine is built once, and then kept.
#pragma once

#include "array/routines.h"
#include "image/filters.h"

typedef struct pl_pass pl_pass;

// All that a routine depends on.
typedef struct {
  pl_value (*build)(pl_pass *pass);
  pl_extent size;
  pl_dtype type, result; // of its taps; and what its value is rounded and converted to
  int scalars;           // of its own type, and then the address of `table` if there is one
  uint64_t detail[4];    // for `build`
} pl_recipe;

// `table` is computed and dense, or nullptr.
pl_status pl_run_pass(pl_array *out, pl_array *input, const pl_filtering *how,
                      const pl_recipe *recipe, const double *scalars, pl_array *table);

// Runs `one_axis` down the columns and then along the rows. It is told whether its pass is last.
typedef pl_status pl_axis_filter(pl_array *out, pl_array *input, const pl_filtering *how,
                                 pl_extent size, bool is_last, const void *context);
pl_status pl_separate(pl_array *out, const pl_filtering *how, pl_extent size,
                      pl_axis_filter *one_axis, const void *context);

// ---- For `build`

struct pl_pass {
  const pl_recipe *recipe;
  pl_ir *ir;
  pl_dtype type;
  int rows, columns;
  int top, left; // the offsets of the window's first sample
};

pl_value pl_pass_integer(pl_pass *pass, int number);
// The sample in a row and column of the window, from 0.
pl_value pl_pass_sample(pl_pass *pass, int row, int column);

// Gives the next value from the one so far, a sample, and its place in row-major order.
typedef pl_value pl_fold(pl_pass *pass, pl_value so_far, pl_value sample, pl_value place,
                         pl_value given);
// Folds all the window's samples, in loops. Each step is also passed `given`.
pl_value pl_sweep(pl_pass *pass, pl_value start, pl_fold *step, pl_value given);
