// NumPy's .npy files: the header that comes before the elements.
#pragma once

#include "core/dtype.h"
#include "core/layout.h"

#include <stdio.h>

typedef struct {
  pl_dtype dtype;
  pl_shape shape;
  bool is_fortran; // the first axis moves fastest
  bool is_swapped; // the bytes are in the other order than this machine's
} pl_npy;

// Leaves the file at the first element. Of a regular file it also checks the size.
pl_status pl_npy_read_header(FILE *file, pl_npy *header);
// Reads the elements as they lie, in this machine's byte order.
pl_status pl_npy_read_elements(FILE *file, const pl_npy *header, void *data);

// For row-major elements. Returns the header's size.
enum { PL_MAX_NPY_HEADER = 320 };
size_t pl_npy_write_header(char header[PL_MAX_NPY_HEADER], pl_dtype dtype, const pl_shape *shape);
