// A device's library for products of float matrices.
#pragma once

#include "core/device.h"

#include "ir/kernels/product.h"

struct pl_blas {
  // Opens the library at the first call. It is no failure if the machine has none.
  pl_status (*open)(pl_device *device, bool *is_there);
  // Takes a pl_products whose sizes and pitches fit in an int, and whose pitches are not 0.
  pl_status (*multiply)(pl_device *device, void *product);
};

// nullptr in a build without them.
extern const pl_blas *const pl_openblas, *const pl_cublas;

// A BLAS takes a matrix that is dense one way, with a pitch between those dense runs.
typedef struct {
  bool has_dense_lines;
  int64_t pitch; // 0 if the factor has no such form
} pl_blas_form;

static inline pl_blas_form pl_form_of(const pl_factor *factor, int64_t lines, int64_t depth) {
  int64_t line = lines > 1 ? factor->line : depth, step = depth > 1 ? factor->step : 1;
  if (step == 1 && line >= depth) return (pl_blas_form){true, line};
  return (pl_blas_form){false, (lines == 1 || line == 1) && step >= lines ? step : 0};
}
