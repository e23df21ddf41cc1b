// Images as scripts take them.
#pragma once

#include "array/script.h"

// An image whose rows are dense and follow each other at a pitch, for reading.
typedef struct {
  pl_array array; // the caller releases it
  int64_t rows, columns, channels;
  int64_t pitch; // in samples; it fits in 32 bits
} pl_raster;

// A view where that serves, and otherwise a copy. The shape has two or three axes.
pl_status pl_raster_of(pl_raster *out, pl_array *image);
// A new image with the raster's device and channels.
pl_status pl_raster_like(pl_array *out, const pl_raster *raster, pl_dtype dtype, int64_t rows,
                         int64_t columns);
