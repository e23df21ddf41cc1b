// Window filters, as stencils whose IR is built here. They take an image of any type, with any
// number of channels, and give a pending array.
#pragma once

#include "array/array.h"
#include "core/watch.h"
#include "ir/border.h"

// What all filters take.
typedef struct {
  pl_array *image;
  pl_border border;
  double fill;
  pl_watch watch;
} pl_filtering;

// The window of an even size reaches further up and left, or if it is `mirrored` down and right.
typedef struct {
  int64_t rows, columns;
  bool mirrored;
} pl_extent;

// ---- linear.c. These round and saturate once, at the end. Masks give f32.

pl_status pl_gaussian(pl_array *out, const pl_filtering *how, double sigma_y, double sigma_x);
pl_status pl_box(pl_array *out, const pl_filtering *how, pl_extent size);
// The weights are row-major. A mirrored window takes them in reverse, which is convolution.
pl_status pl_correlate(pl_array *out, const pl_filtering *how, const double *weights,
                       pl_extent size);
pl_status pl_sobel(pl_array *out, const pl_filtering *how);

// ---- rank.c. A NaN in the window gives NaN.

pl_status pl_erode(pl_array *out, const pl_filtering *how, pl_extent size);
pl_status pl_dilate(pl_array *out, const pl_filtering *how, pl_extent size);
// Of an even number of samples it gives the greater middle one.
enum { PL_MAX_MEDIAN = 255 * 255 }; // samples
pl_status pl_median(pl_array *out, const pl_filtering *how, pl_extent size);
