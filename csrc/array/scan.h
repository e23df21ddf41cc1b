// Scans, fused with the expression under them. They run at once.
#pragma once

#include "array/reduce.h"
#include "array/routines.h"

enum { PL_ALL_AXES = -1 }; // in row-major order, to a result with one axis

typedef struct {
  int axis;
  bool exclusive;
  pl_array *heads; // nullptr, or a mask that broadcasts to the array: true where a segment starts

  // The elements are joined by the routine, as values of `type`; or if that is nullptr, by PL_SUM
  // or PL_PROD.
  pl_reducer reducer;
  const pl_bound_routine *bound;
  pl_dtype type;
  const pl_scalar *start; // precedes each segment; an exclusive scan by a routine needs one
} pl_scan;

pl_status pl_array_scan(pl_array *out, pl_array *array, const pl_scan *scan);
