// Resizing, warping and matching. Images have two or three axes, none of them empty or longer than
// PL_MAX_SIDE. Each function fills an empty array, and leaves it empty when it fails.
#pragma once

#include "image/kernels/methods.h"
#include "image/raster.h"
#include "ir/border.h"

enum { PL_MAX_SIDE = 1 << 28 };

extern const char pl_methods_text[], pl_runs_text[];

pl_status pl_image_resize(pl_array *out, pl_array *image, int64_t rows, int64_t columns,
                          pl_method method);

typedef struct {
  double matrix[3][3];   // takes (row, column, 1) of the result to the image's, all from 1
  int64_t rows, columns; // of the result
  pl_method method;
  pl_border border;
  double fill;
} pl_warp;

pl_status pl_image_warp(pl_array *out, pl_array *image, const pl_warp *warp);

// Scores each place where the pattern fits. A small one has the image's type, and then `energy` is
// nullptr. Any other is of f64, less each channel's mean, and `energy` is the sum of its squares.
// If the image has over 16 bits, `largest` is then its largest finite magnitude. Both are f64.
pl_status pl_image_match(pl_array *out, pl_array *image, pl_array *pattern, pl_array *energy,
                         pl_array *largest);
bool pl_is_small_pattern(const pl_array *pattern);

// A type of the same size, so that one kernel serves all those whose samples are only moved.
static inline pl_dtype pl_bits_type(pl_dtype type) {
  int size = pl_dtype_size(type);
  return size == 1 ? PL_U8 : size == 2 ? PL_U16 : size == 4 ? PL_U32 : PL_U64;
}
