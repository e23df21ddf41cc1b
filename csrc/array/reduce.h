// Reductions, fused with the expression under them. They run at once.
#pragma once

#include "array/array.h"

#include <stdio.h>

typedef enum {
  PL_SUM,
  PL_PROD,
  PL_MIN,
  PL_MAX,
  PL_MEAN,
  PL_VAR,
  PL_STD,
  PL_ARGMIN,
  PL_ARGMAX,
  PL_ANY,
  PL_ALL,
  PL_REDUCER_COUNT
} pl_reducer;

extern const char *const pl_reducer_names[PL_REDUCER_COUNT + 1]; // ends with nullptr

static inline bool pl_finds_position(pl_reducer reducer) {
  return reducer == PL_ARGMIN || reducer == PL_ARGMAX;
}

typedef struct {
  pl_reducer reducer;
  unsigned axes; // bit i says that axis i is reduced
  bool keep_dims;
  int64_t ddof;  // what a variance takes off the count before it divides
  FILE *listing; // if set, the kernel is printed there and not run
} pl_reduction;

// A position that argmin or argmax gives counts from 1, in row-major order over the reduced axes.
pl_status pl_array_reduce(pl_array *out, pl_array *array, const pl_reduction *reduction);

// Over all axes, to the host. Sums and statistics of floats come as f64.
pl_status pl_array_total(pl_array *array, const pl_reduction *reduction, pl_scalar *value,
                         pl_dtype *type);
