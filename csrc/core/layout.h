// Shapes, and where a view's elements lie in its storage. Axes and indices count from 0 here.
#pragma once

#include "core/status.h"

#include <stdint.h>

enum { PL_MAX_DIMS = 8 };

// Far past any memory, and low enough that sums and products of offsets cannot overflow.
#define PL_MAX_ELEMENTS ((int64_t)1 << 56)

typedef struct {
  int ndim;
  int64_t extent[PL_MAX_DIMS];
} pl_shape;

typedef struct {
  pl_shape shape;
  int64_t offset; // offset and strides count elements
  int64_t stride[PL_MAX_DIMS];
} pl_layout;

static inline int64_t pl_shape_size(const pl_shape *shape) {
  int64_t size = 1;
  for (int axis = 0; axis < shape->ndim; axis++) size *= shape->extent[axis];
  return size;
}

// Refuses negative extents and too many elements. Other functions take checked shapes.
pl_status pl_shape_check(const pl_shape *shape);
bool pl_shape_equal(const pl_shape *a, const pl_shape *b);

// Widens `shape` to the shape that it and `other` broadcast to.
pl_status pl_shape_broadcast(pl_shape *shape, const pl_shape *other);

// "{2, 3}", by value so that it can stand in a message's arguments.
typedef struct {
  char text[PL_MAX_DIMS * 22 + 3];
} pl_shape_text;
pl_shape_text pl_shape_format(const pl_shape *shape);

// Row-major, from offset 0.
void pl_layout_dense(pl_layout *layout, const pl_shape *shape);
bool pl_layout_is_dense(const pl_layout *layout);
bool pl_layout_equal(const pl_layout *a, const pl_layout *b);
bool pl_layout_repeats(const pl_layout *layout);

// The lowest and highest offsets of the elements.
typedef struct {
  int64_t low, high;
} pl_span;
pl_span pl_layout_span(const pl_layout *layout);

// False only where the two certainly share no element.
bool pl_layout_may_overlap(const pl_layout *a, const pl_layout *b);

// The parts of a storage of `size` elements that `layout`, which repeats none, leaves out.
// Returns how many there are, or -1 where its axes interleave.
enum { PL_MAX_GAPS = PL_MAX_DIMS + 2 };
int pl_layout_gaps(const pl_layout *layout, int64_t size, pl_layout gaps[PL_MAX_GAPS]);

// These turn a layout into that of a view.
void pl_layout_slice(pl_layout *layout, int axis, int64_t first, int64_t count, int64_t step);
void pl_layout_select(pl_layout *layout, int axis, int64_t index);
void pl_layout_permute(pl_layout *layout, const int *order);
pl_status pl_layout_broadcast(pl_layout *layout, const pl_shape *shape);
// False, with no change, where only a copy can have that shape. The sizes must be equal.
bool pl_layout_reshape(pl_layout *layout, const pl_shape *shape);
