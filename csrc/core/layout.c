#include "core/layout.h"

#include "core/util.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>

pl_shape_text pl_shape_format(const pl_shape *shape) {
  pl_shape_text out = {"{"};
  size_t used = 1;
  for (int axis = 0; axis < shape->ndim; axis++)
    used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                             axis ? ", " : "", shape->extent[axis]);
  out.text[used] = '}';
  return out;
}

pl_status pl_shape_check(const pl_shape *shape) {
  int64_t size = 1;
  for (int axis = 0; axis < shape->ndim; axis++) {
    if (shape->extent[axis] < 0)
      return pl_fail("expected a shape with no negative size, got %s", pl_shape_format(shape).text);
    // An empty axis counts as 1, because the other axes still get strides.
    if (ckd_mul(&size, size, pl_max(shape->extent[axis], 1)) || size > PL_MAX_ELEMENTS)
      return pl_fail("shape %s is too large: the limit is 2^56 elements",
                     pl_shape_format(shape).text);
  }
  return PL_OK;
}

bool pl_shape_equal(const pl_shape *a, const pl_shape *b) {
  if (a->ndim != b->ndim) return false;
  for (int axis = 0; axis < a->ndim; axis++)
    if (a->extent[axis] != b->extent[axis]) return false;
  return true;
}

static int64_t extent_from_end(const pl_shape *shape, int back) {
  return back <= shape->ndim ? shape->extent[shape->ndim - back] : 1;
}

pl_status pl_shape_broadcast(pl_shape *shape, const pl_shape *other) {
  if (other->ndim == 0 || pl_shape_equal(shape, other)) return PL_OK;
  pl_shape result = {.ndim = (int)pl_max(shape->ndim, other->ndim)};
  for (int back = 1; back <= result.ndim; back++) {
    int64_t a = extent_from_end(shape, back), b = extent_from_end(other, back);
    if (a != b && a != 1 && b != 1)
      return pl_fail("shapes %s and %s do not broadcast: counted from the last axis, sizes must "
                     "be equal or 1",
                     pl_shape_format(shape).text, pl_shape_format(other).text);
    result.extent[result.ndim - back] = a == 1 ? b : a;
  }
  PL_TRY(pl_shape_check(&result));
  *shape = result;
  return PL_OK;
}

void pl_layout_dense(pl_layout *layout, const pl_shape *shape) {
  layout->shape = *shape;
  layout->offset = 0;
  int64_t stride = 1;
  for (int axis = shape->ndim - 1; axis >= 0; axis--) {
    layout->stride[axis] = stride;
    stride *= pl_max(shape->extent[axis], 1);
  }
}

bool pl_layout_is_dense(const pl_layout *layout) {
  int64_t stride = 1;
  for (int axis = layout->shape.ndim - 1; axis >= 0; axis--) {
    if (layout->shape.extent[axis] != 1 && layout->stride[axis] != stride)
      return pl_shape_size(&layout->shape) == 0;
    stride *= layout->shape.extent[axis];
  }
  return true;
}

bool pl_layout_equal(const pl_layout *a, const pl_layout *b) {
  if (a->offset != b->offset || !pl_shape_equal(&a->shape, &b->shape)) return false;
  for (int axis = 0; axis < a->shape.ndim; axis++)
    if (a->stride[axis] != b->stride[axis]) return false;
  return true;
}

bool pl_layout_repeats(const pl_layout *layout) {
  for (int axis = 0; axis < layout->shape.ndim; axis++)
    if (layout->stride[axis] == 0 && layout->shape.extent[axis] > 1) return true;
  return false;
}

// The offsets reached along the axes whose stride is no multiple of `period`; all axes for 0.
static pl_span reach(const pl_layout *layout, int64_t period) {
  pl_span result = {layout->offset, layout->offset};
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    if (period && layout->stride[axis] % period == 0) continue;
    int64_t travel = layout->stride[axis] * (layout->shape.extent[axis] - 1);
    *(travel < 0 ? &result.low : &result.high) += travel;
  }
  return result;
}

pl_span pl_layout_span(const pl_layout *layout) { return reach(layout, 0); }

// Columns, channels and the two colours of a chequerboard interleave without touching: modulo
// one of the strides of `a`, their offsets lie apart.
static bool apart_in_some_period(const pl_layout *a, const pl_layout *b) {
  for (int axis = 0; axis < a->shape.ndim; axis++) {
    int64_t period = pl_abs(a->stride[axis]);
    if (period < 2) continue;
    pl_span x = reach(a, period), y = reach(b, period);
    int64_t distance = ((y.low - x.low) % period + period) % period;
    if (distance > x.high - x.low && distance + (y.high - y.low) < period) return true;
  }
  return false;
}

bool pl_layout_may_overlap(const pl_layout *a, const pl_layout *b) {
  if (pl_shape_size(&a->shape) == 0 || pl_shape_size(&b->shape) == 0) return false;
  pl_span x = reach(a, 0), y = reach(b, 0);
  if (x.high < y.low || y.high < x.low) return false;
  return !apart_in_some_period(a, b) && !apart_in_some_period(b, a);
}

// The same elements, with positive strides from largest to smallest and no axis of extent 1.
static pl_layout in_memory_order(const pl_layout *layout) {
  pl_layout sorted = {.offset = reach(layout, 0).low};
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    if (layout->shape.extent[axis] == 1) continue;
    int64_t stride = pl_abs(layout->stride[axis]);
    int at = sorted.shape.ndim++;
    for (; at > 0 && sorted.stride[at - 1] < stride; at--) {
      sorted.stride[at] = sorted.stride[at - 1];
      sorted.shape.extent[at] = sorted.shape.extent[at - 1];
    }
    sorted.stride[at] = stride;
    sorted.shape.extent[at] = layout->shape.extent[axis];
  }
  return sorted;
}

int pl_layout_gaps(const pl_layout *layout, int64_t size, pl_layout gaps[PL_MAX_GAPS]) {
  pl_layout sorted = in_memory_order(layout);
  int count = 0;
  int64_t inner = 1; // from the first element to past the last, over the axes inside this one
  for (int axis = sorted.shape.ndim - 1; axis >= 0; axis--) {
    int64_t width = sorted.stride[axis] - inner;
    if (width < 0 || (width > 0 && axis + 2 > PL_MAX_DIMS)) return -1;
    if (width > 0) {
      pl_layout *gap = &gaps[count++];
      *gap = sorted;
      gap->offset += inner;
      gap->shape.ndim = axis + 2;
      gap->shape.extent[axis]--;
      gap->shape.extent[axis + 1] = width;
      gap->stride[axis + 1] = 1;
    }
    inner += sorted.stride[axis] * (sorted.shape.extent[axis] - 1);
  }
  int64_t end = sorted.offset + inner;
  if (sorted.offset > 0) gaps[count++] = (pl_layout){{1, {sorted.offset}}, 0, {1}};
  if (end < size) gaps[count++] = (pl_layout){{1, {size - end}}, end, {1}};
  return count;
}

void pl_layout_slice(pl_layout *layout, int axis, int64_t first, int64_t count, int64_t step) {
  if (count > 0) layout->offset += first * layout->stride[axis];
  if (count > 1) layout->stride[axis] *= step;
  layout->shape.extent[axis] = count;
}

void pl_layout_select(pl_layout *layout, int axis, int64_t index) {
  layout->offset += index * layout->stride[axis];
  for (layout->shape.ndim--; axis < layout->shape.ndim; axis++) {
    layout->shape.extent[axis] = layout->shape.extent[axis + 1];
    layout->stride[axis] = layout->stride[axis + 1];
  }
}

void pl_layout_permute(pl_layout *layout, const int *order) {
  pl_layout old = *layout;
  for (int axis = 0; axis < old.shape.ndim; axis++) {
    layout->shape.extent[axis] = old.shape.extent[order[axis]];
    layout->stride[axis] = old.stride[order[axis]];
  }
}

pl_status pl_layout_broadcast(pl_layout *layout, const pl_shape *shape) {
  pl_layout result = {*shape, layout->offset, {0}};
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    int to = axis + shape->ndim - layout->shape.ndim;
    int64_t extent = layout->shape.extent[axis];
    if (to < 0 || (extent != 1 && extent != shape->extent[to]))
      return pl_fail("shape %s does not broadcast to %s", pl_shape_format(&layout->shape).text,
                     pl_shape_format(shape).text);
    if (extent != 1) result.stride[to] = layout->stride[axis];
  }
  *layout = result;
  return PL_OK;
}

bool pl_layout_reshape(pl_layout *layout, const pl_shape *shape) {
  pl_layout result;
  pl_layout_dense(&result, shape);
  result.offset = layout->offset;
  // From the last axis on, each new axis takes its elements from an evenly spaced run of old ones.
  int old = layout->shape.ndim;
  int64_t run = 1, stride = 1;
  for (int axis = pl_shape_size(shape) ? shape->ndim - 1 : -1; axis >= 0; axis--) {
    while (run % shape->extent[axis] != 0) {
      if (layout->shape.extent[--old] == 1) continue;
      if (run == 1) stride = layout->stride[old];
      if (layout->stride[old] != stride * run) return false;
      run *= layout->shape.extent[old];
    }
    result.stride[axis] = stride;
    stride *= shape->extent[axis];
    run /= shape->extent[axis];
  }
  *layout = result;
  return true;
}
