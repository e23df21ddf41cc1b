// Elements chosen by masks and by index arrays, whose indices count from 1. All this runs at once.
#pragma once

#include "array/array.h"

// ---- mask.c

// The elements of `array` where the mask, which has its shape, is true, in row-major order. With no
// array, their positions from 1.
pl_status pl_array_compact(pl_array *out, pl_array *array, pl_array *mask);
// For each axis, the indices of the elements that are not zero.
pl_status pl_array_nonzero(pl_array *const *out, pl_array *array);
// The mask has the target's shape, and the value its type.
pl_status pl_array_fill_where(pl_array *target, pl_array *mask, pl_scalar value);

// ---- gather.c

// Arrays of integers for some axes, in rising order. They broadcast together. That shape takes the
// place of those axes if they are neighbours, and otherwise comes first.
typedef struct {
  int count;
  struct {
    pl_array *indices;
    int axis;
    int name;      // the axis that an error gives, from 1
    bool is_valid; // known to be in range; and if all are, no two sets of indices are the same
  } of[PL_MAX_DIMS];
} pl_picks;

// The array is computed.
pl_status pl_array_gather(pl_array *out, const pl_array *array, const pl_picks *picks);

// ---- scatter.c

// Writes `values`, broadcast and converted, or if they are nullptr `value`, of the target's type.
// All is read and checked first. Where indices repeat, the last one's value stays.
pl_status pl_array_scatter(pl_array *target, const pl_picks *picks, pl_array *values,
                           pl_scalar value);
// Adds `values`, which broadcast to target[indices], in an order that no timing changes. Each
// element's gather in 64 bits first. They are floats only if the target's are.
pl_status pl_array_scatter_add(pl_array *target, pl_array *indices, pl_array *values);
// The checks that it starts with.
pl_status pl_check_scatter_add(pl_array *target, pl_array *indices, pl_array *values);
