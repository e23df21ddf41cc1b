#include "array/join.h"

#include "array/expression.h"
#include "array/queued.h"
#include "core/stats.h"
#include "core/util.h"

#include <string.h>

// A view that holds no reference.
static pl_array piece(const pl_array *array, int axis, int64_t first, int64_t count, int64_t step) {
  pl_array view = *array;
  pl_layout_slice(&view.layout, axis, first, count, step);
  return view;
}

static pl_status release_on_failure(pl_array *out, pl_status status) {
  if (status != PL_OK) pl_array_release(out);
  return status;
}

// ---- Joining

// Checks that the parts are on one device, and of one shape but along `free_axis`, which may be -1.
static pl_status check_parts(const char *what, pl_array *const *parts, int count, int free_axis,
                             pl_dtype *dtype) {
  const pl_shape *first = &parts[0]->layout.shape;
  *dtype = parts[0]->dtype;
  for (int i = 1; i < count; i++) {
    PL_TRY(pl_same_device(parts[0]->device, parts[i]->device));
    pl_shape shape = parts[i]->layout.shape;
    if (free_axis >= 0) shape.extent[free_axis] = first->extent[free_axis];
    if (!pl_shape_equal(&shape, first))
      return pl_fail("%s: expected arrays of one shape%s, got %s and, as array %d, %s", what,
                     free_axis >= 0 ? " but for the axis that is joined" : "",
                     pl_shape_format(first).text, i + 1,
                     pl_shape_format(&parts[i]->layout.shape).text);
    *dtype = pl_promote(*dtype, parts[i]->dtype);
  }
  return PL_OK;
}

// Fills a place in a new, dense array. A few runs are copied sooner than a kernel is planned.
static pl_status put_part(pl_array *place, pl_array *part, int axis) {
  enum { MOST_RUNS = 128, MOST_BYTES = 64 << 10 };
  int64_t runs = 1, bytes = pl_array_bytes(place);
  for (int i = 0; i < axis; i++) runs *= place->layout.shape.extent[i];
  if (axis == 0 || runs > MOST_RUNS || bytes == 0 || bytes > MOST_BYTES || part->pending ||
      part->dtype != place->dtype || !pl_layout_is_dense(&part->layout) ||
      !place->device->addressable || pl_uses_queues())
    return pl_array_assign(place, part);
  int64_t run = bytes / runs, pitch = place->layout.stride[axis - 1] * pl_dtype_size(place->dtype);
  char *to = pl_array_data(place), *from = pl_array_data(part);
  for (int64_t i = 0; i < runs; i++) memcpy(to + i * pitch, from + i * run, (size_t)run);
  pl_count(PL_BYTES_MOVED, 2 * bytes);
  return PL_OK;
}

pl_status pl_array_concat(pl_array *out, pl_array *const *parts, int count, int axis) {
  pl_dtype dtype;
  PL_TRY(check_parts("concat", parts, count, axis, &dtype));
  pl_shape shape = parts[0]->layout.shape;
  for (int i = 1; i < count && shape.extent[axis] <= PL_MAX_ELEMENTS; i++)
    shape.extent[axis] += parts[i]->layout.shape.extent[axis];
  PL_TRY(pl_array_new(out, parts[0]->device, dtype, &shape));
  pl_status status = PL_OK;
  for (int64_t i = 0, at = 0; i < count && status == PL_OK; i++) {
    pl_array place = piece(out, axis, at, parts[i]->layout.shape.extent[axis], 1);
    at += place.layout.shape.extent[axis];
    status = put_part(&place, parts[i], axis);
  }
  return release_on_failure(out, status);
}

// The part itself if it has that type, since a cast that is broadcast may be stored.
static pl_status as_type(pl_array **part, pl_array *cast, pl_dtype dtype) {
  if ((*part)->dtype == dtype) return PL_OK;
  PL_TRY(pl_array_cast(cast, *part, dtype));
  *part = cast;
  return PL_OK;
}

// An expression that is the part whose number `lane` holds, among the first `count`.
static pl_status choose_part(pl_array *out, pl_array *lane, pl_array *const *parts, int count,
                             pl_dtype dtype) {
  pl_array is_own = {}, cast = {}, others = {}, *own = parts[count - 1], *rest = parts[0];
  pl_status status = count > 2 ? choose_part(rest = &others, lane, parts, count - 1, dtype)
                               : as_type(&rest, &others, dtype);
  if (status == PL_OK) status = as_type(&own, &cast, dtype);
  pl_operand test[] = {{.array = lane}, {nullptr, PL_I64, {.i64 = count - 1}}};
  pl_operand choice[] = {{.array = &is_own}, {.array = own}, {.array = rest}};
  if (status == PL_OK) status = pl_array_apply(&is_own, PL_OP_EQ, test, nullptr);
  if (status == PL_OK) status = pl_array_apply(out, PL_OP_WHERE, choice, nullptr);
  pl_array_release(&is_own);
  pl_array_release(&cast);
  pl_array_release(&others);
  return status;
}

// Fills the last axis in one pass. A pass for each part would move all of `out` each time.
static pl_status interleave(const pl_array *out, pl_array *const *parts, int count) {
  int last = out->layout.shape.ndim - 1;
  pl_array planes = *out, lane = {}, chosen = {};
  pl_shape lanes = {last + 1, {count}};
  planes.layout.shape.extent[0] = count;
  planes.layout.stride[0] = 1;
  for (int i = 0; i < last; i++) {
    planes.layout.shape.extent[i + 1] = out->layout.shape.extent[i];
    planes.layout.stride[i + 1] = out->layout.stride[i];
    lanes.extent[i + 1] = 1;
  }
  PL_TRY(pl_array_new(&lane, out->device, PL_U8, &lanes));
  pl_status status = pl_array_count(&lane, PL_I64, (pl_scalar){}, (pl_scalar){.i64 = 1},
                                    (pl_scalar){.i64 = count - 1});
  if (status == PL_OK) status = choose_part(&chosen, &lane, parts, count, out->dtype);
  if (status == PL_OK) status = pl_array_assign(&planes, &chosen);
  pl_array_release(&chosen);
  pl_array_release(&lane);
  return status;
}

pl_status pl_array_stack(pl_array *out, pl_array *const *parts, int count, int axis) {
  pl_dtype dtype;
  PL_TRY(check_parts("stack", parts, count, -1, &dtype));
  pl_shape shape = parts[0]->layout.shape;
  if (shape.ndim == PL_MAX_DIMS)
    return pl_fail("stack: expected arrays of fewer than %d axes, got %d", PL_MAX_DIMS, shape.ndim);
  for (int i = shape.ndim++; i > axis; i--) shape.extent[i] = shape.extent[i - 1];
  shape.extent[axis] = count;
  PL_TRY(pl_array_new(out, parts[0]->device, dtype, &shape));
  enum { MOST_LANES = 4, WORTH_INTERLEAVING = 1 << 14 };
  if (axis == shape.ndim - 1 && count > 1 && count <= MOST_LANES &&
      pl_array_size(out) >= WORTH_INTERLEAVING)
    return release_on_failure(out, interleave(out, parts, count));
  pl_status status = PL_OK;
  for (int i = 0; i < count && status == PL_OK; i++) {
    pl_array place = *out;
    pl_layout_select(&place.layout, axis, i);
    status = pl_array_assign(&place, parts[i]);
  }
  return release_on_failure(out, status);
}

// ---- Padding

// Fills `line` along the axis from its first `size` elements. Once a whole period is there, each
// copy doubles it, so a wide border takes few.
static pl_status extend(const pl_array *line, int axis, int64_t size, const pl_padding *padding) {
  pl_border border = padding->border;
  int64_t end = line->layout.shape.extent[axis], skipped = border == PL_MIRROR;
  int64_t period = border == PL_WRAP ? size : 2 * (size - skipped);
  for (int64_t at = size, count; at < end; at += count) {
    pl_array to = piece(line, axis, at, end - at, 1), from;
    if (border == PL_CONSTANT) return pl_array_fill(&to, padding->fill);
    if (border == PL_NEAREST || size == 1) {
      from = piece(line, axis, at - 1, 1, 1);
      return pl_array_assign(&to, &from);
    }
    int64_t periods = at - at % period;
    count = pl_min(end - at, periods ? periods : size - skipped);
    from = periods ? piece(line, axis, at - periods, count, 1)
                   : piece(line, axis, at - 1 - skipped, count, -1);
    to = piece(line, axis, at, count, 1);
    PL_TRY(pl_array_assign(&to, &from));
  }
  return PL_OK;
}

// The inside of the first `axes` axes, and the whole of the others.
static pl_array inside(const pl_array *out, const pl_shape *shape, const pl_padding *padding,
                       int axes) {
  pl_array view = *out;
  for (int axis = 0; axis < axes; axis++)
    view = piece(&view, axis, padding->before[axis], shape->extent[axis], 1);
  return view;
}

static pl_status write_padded(pl_array *out, pl_array *array, const pl_padding *padding) {
  const pl_shape *shape = &array->layout.shape;
  pl_array middle = inside(out, shape, padding, shape->ndim);
  PL_TRY(pl_array_assign(&middle, array));
  for (int axis = shape->ndim - 1; axis >= 0; axis--) {
    int64_t size = shape->extent[axis], before = padding->before[axis];
    pl_array band = inside(out, shape, padding, axis);
    pl_array onward = piece(&band, axis, before, size + padding->after[axis], 1);
    pl_array backward = piece(&band, axis, before + size - 1, before + size, -1);
    PL_TRY(extend(&onward, axis, size, padding));
    PL_TRY(extend(&backward, axis, size, padding));
  }
  return PL_OK;
}

pl_status pl_array_pad(pl_array *out, pl_array *array, const pl_padding *padding) {
  pl_shape shape = array->layout.shape;
  for (int axis = 0; axis < shape.ndim; axis++) {
    int64_t added = padding->before[axis] + padding->after[axis];
    if (added > 0 && shape.extent[axis] == 0 && padding->border != PL_CONSTANT)
      return pl_fail("pad: axis %d is empty, so only the \"constant\" border can extend it",
                     axis + 1);
    shape.extent[axis] += added;
  }
  PL_TRY(pl_array_new(out, array->device, array->dtype, &shape));
  return release_on_failure(out, write_padded(out, array, padding));
}

// ---- Rolling

static pl_status roll_from(pl_array *to, pl_array *from, const int64_t *shift, int axis) {
  if (axis == to->layout.shape.ndim) return pl_array_assign(to, from);
  int64_t moved = shift[axis], rest = to->layout.shape.extent[axis] - moved;
  const int64_t runs[2][3] = {{moved, 0, rest}, {0, rest, moved}}; // to, from and length
  for (int i = 0; i < 2; i++) {
    if (runs[i][2] == 0) continue;
    pl_array into = piece(to, axis, runs[i][0], runs[i][2], 1);
    pl_array out_of = piece(from, axis, runs[i][1], runs[i][2], 1);
    PL_TRY(roll_from(&into, &out_of, shift, axis + 1));
  }
  return PL_OK;
}

pl_status pl_array_roll(pl_array *out, pl_array *array, const int64_t shift[PL_MAX_DIMS]) {
  PL_TRY(pl_array_eval(array));
  PL_TRY(pl_array_new(out, array->device, array->dtype, &array->layout.shape));
  return release_on_failure(out, roll_from(out, array, shift, 0));
}

pl_status pl_array_roll_flat(pl_array *out, pl_array *array, int64_t shift) {
  pl_shape line = {1, {pl_array_size(array)}};
  pl_layout layout = array->layout;
  pl_array flat = {};
  PL_TRY(pl_layout_reshape(&layout, &line) ? pl_array_view(&flat, array)
                                           : pl_array_copy(&flat, array, array->device));
  pl_layout_reshape(&flat.layout, &line);
  pl_status status = pl_array_roll(out, &flat, (int64_t[PL_MAX_DIMS]){shift});
  pl_array_release(&flat);
  if (status == PL_OK) pl_layout_dense(&out->layout, &array->layout.shape);
  return status;
}
