// Arrays that are put together from pieces. Each piece is an assignment to a view of the result, so
// a pending one is computed straight into its place. Axes count from 0.
#pragma once

#include "array/array.h"
#include "ir/border.h"

// Both take at least one part. The first joins along an axis that they have, the second a new one.
pl_status pl_array_concat(pl_array *out, pl_array *const *parts, int count, int axis);
pl_status pl_array_stack(pl_array *out, pl_array *const *parts, int count, int axis);

typedef struct {
  int64_t before[PL_MAX_DIMS], after[PL_MAX_DIMS]; // from 0 to PL_MAX_ELEMENTS
  pl_border border;
  pl_scalar fill; // of the array's type
} pl_padding;

pl_status pl_array_pad(pl_array *out, pl_array *array, const pl_padding *padding);

// Each shift is from 0 to its axis's extent.
pl_status pl_array_roll(pl_array *out, pl_array *array, const int64_t shift[PL_MAX_DIMS]);
// The same, as if the array had one axis.
pl_status pl_array_roll_flat(pl_array *out, pl_array *array, int64_t shift);
