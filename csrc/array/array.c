// Making, computing and copying arrays.
#include "array/array.h"

#include "array/plan.h"
#include "array/queued.h"
#include "core/stats.h"

#include <stdlib.h>

pl_status pl_same_device(const pl_device *a, const pl_device *b) {
  if (a == b) return PL_OK;
  return pl_fail("expected arrays on one device, got %s and %s; move one with :to(\"%s\")", a->name,
                 b->name, a->addressable ? b->name : a->name);
}

pl_status pl_array_new(pl_array *out, pl_device *device, pl_dtype dtype, const pl_shape *shape) {
  PL_TRY(pl_shape_check(shape));
  pl_buffer *buffer;
  PL_TRY(pl_buffer_new(device, pl_shape_size(shape) * pl_dtype_size(dtype), &buffer));
  pl_status status = pl_storage_new(buffer, &out->storage);
  pl_buffer_release(buffer);
  out->pending = nullptr;
  out->device = device;
  out->dtype = dtype;
  pl_layout_dense(&out->layout, shape);
  return status;
}

void pl_array_release(pl_array *array) {
  pl_storage_release(array->storage);
  pl_node_release(array->pending);
  array->storage = nullptr;
  array->pending = nullptr;
}

pl_status pl_array_eval(pl_array *array) {
  pl_node *node = array->pending;
  if (!node) return array->storage ? PL_OK : pl_fail("the array has been closed");
  if (!node->is_result) PL_TRY(pl_node_compute(node, array->device));
  PL_TRY(pl_storage_new(node->buffer, &array->storage));
  node->is_result = false;
  pl_node_release(node);
  array->pending = nullptr;
  return PL_OK;
}

pl_status pl_array_view(pl_array *out, pl_array *array) {
  PL_TRY(pl_array_eval(array));
  *out = *array;
  pl_storage_retain(out->storage);
  return PL_OK;
}

// Both are computed and dense.
static pl_status transfer(pl_array *to, const pl_array *from) {
  size_t bytes = (size_t)pl_array_bytes(from);
  pl_device *source = from->device, *target = to->device;
  void *into = pl_array_data(to), *out_of = pl_array_data(from);
  if (bytes == 0) return PL_OK;
  pl_count(PL_BYTES_MOVED, 2 * (int64_t)bytes);
  if (source->addressable) return target->backend->copy(target, into, out_of, bytes, PL_TO_DEVICE);
  if (target->addressable) return source->backend->copy(source, into, out_of, bytes, PL_TO_HOST);
  void *between = malloc(bytes);
  if (!between) return pl_out_of_memory();
  pl_status status = source->backend->copy(source, between, out_of, bytes, PL_TO_HOST);
  if (status == PL_OK) status = target->backend->copy(target, into, between, bytes, PL_TO_DEVICE);
  free(between);
  return status;
}

static pl_status make_dense(pl_array *out, pl_array *array, pl_device *device) {
  bool serves = array->device == device && pl_layout_is_dense(&array->layout);
  return serves ? pl_array_view(out, array) : pl_array_copy(out, array, device);
}

static pl_status copy_into(pl_array *to, pl_array *from) {
  if (to->device == from->device) return pl_array_assign(to, from);
  bool is_dense = pl_layout_is_dense(&from->layout);
  if (pl_array_is_pinned(from) && is_dense && pl_array_can_cross(to, from))
    return pl_array_cross(to, from);
  // What the host has made meanwhile, as from a table, is a constant of the graph.
  if (pl_is_recording() && from->device->addressable &&
      !(is_dense && pl_is_kept_new(from->storage)))
    return pl_fail("a graph copies to %s only from a contiguous array of par.cuda.pinned",
                   to->device->name);
  pl_array dense = {};
  PL_TRY(make_dense(&dense, from, from->device));
  pl_status status = transfer(to, &dense);
  pl_array_release(&dense);
  return status;
}

pl_status pl_array_copy(pl_array *out, pl_array *array, pl_device *device) {
  PL_TRY(pl_array_new(out, device, array->dtype, &array->layout.shape));
  pl_status status = copy_into(out, array);
  if (status != PL_OK) pl_array_release(out);
  return status;
}

pl_status pl_array_dense(pl_array *out, pl_array *array, pl_device *device) {
  if (pl_uses_queues() && device->addressable) PL_TRY(pl_array_await(array, false));
  return make_dense(out, array, device);
}

pl_status pl_dense_as(pl_array *out, pl_array *array, pl_dtype dtype) {
  if (array->dtype == dtype && pl_layout_is_dense(&array->layout)) return pl_array_view(out, array);
  PL_TRY(pl_array_new(out, array->device, dtype, &array->layout.shape));
  return pl_array_assign(out, array);
}

pl_status pl_array_get(const pl_array *array, int64_t offset, pl_scalar *value) {
  pl_device *device = array->device;
  int size = pl_dtype_size(array->dtype);
  const char *element = array->storage->buffer->data + offset * size;
  bool is_near = device->addressable && !pl_array_is_guarded(array);
  *value = is_near ? pl_scalar_load(element, array->dtype) : (pl_scalar){};
  if (is_near) return PL_OK;
  return device->backend->copy(device, value, element, (size_t)size, PL_TO_HOST);
}
