#include "array/queued.h"

#include "core/stats.h"
#include "queue/work.h"

typedef struct {
  const char *start;
  size_t bytes;
} stretch;

static stretch stretch_of(const pl_buffer *buffer, pl_dtype type, const pl_layout *layout) {
  if (pl_shape_size(&layout->shape) == 0) return (stretch){};
  pl_span span = pl_layout_span(layout);
  int size = pl_dtype_size(type);
  return (stretch){buffer->data + span.low * size, (size_t)((span.high - span.low + 1) * size)};
}

void pl_elements_will_use(const pl_buffer *buffer, pl_dtype type, const pl_layout *layout,
                          bool written) {
  stretch used = stretch_of(buffer, type, layout);
  pl_will_use(used.start, used.bytes, written);
}

void pl_array_will_use(const pl_array *array, bool written) {
  pl_elements_will_use(array->storage->buffer, array->dtype, &array->layout, written);
}

pl_status pl_array_await(const pl_array *array, bool written) {
  PL_TRY(pl_refuse_recording("read a value"));
  if (!pl_array_is_pinned(array)) return PL_OK;
  stretch used = stretch_of(array->storage->buffer, array->dtype, &array->layout);
  return pl_await_bytes(used.start, used.bytes, written);
}

pl_status pl_array_enlist(pl_array *array) {
  if (array->storage && pl_is_kept(array->storage)) return PL_OK;
  // Expressions from before the recording keep the values of that time.
  pl_aside aside = pl_step_aside();
  pl_status status = pl_array_fix(array);
  pl_step_back(aside);
  PL_TRY(status);
  status = pl_keep_storage(array->storage, false);
  pl_array_unfix(array);
  return status;
}

// ---- Pinned arrays

pl_status pl_array_pinned(pl_array *out, pl_device *cpu, pl_device *gpu, pl_dtype dtype,
                          const pl_shape *shape) {
  if (pl_is_recording()) return pl_fail("cannot make a pinned array while a graph is recorded");
  PL_TRY(pl_shape_check(shape));
  pl_buffer *buffer;
  PL_TRY(pl_pinned_new(cpu, gpu, pl_shape_size(shape) * pl_dtype_size(dtype), &buffer));
  *out = (pl_array){.device = cpu, .dtype = dtype};
  pl_layout_dense(&out->layout, shape);
  pl_status status = pl_storage_new(buffer, &out->storage);
  pl_buffer_release(buffer);
  return status == PL_OK ? pl_array_fix(out) : status;
}

bool pl_array_can_cross(const pl_array *a, const pl_array *b) {
  return a->device->addressable != b->device->addressable &&
         (pl_array_is_pinned(a) || pl_array_is_pinned(b));
}

// Both are dense, of one type and shape.
static pl_status cross_directly(pl_array *target, pl_array *value) {
  PL_TRY(pl_array_eval(value));
  PL_TRY(pl_array_will_write(target));
  size_t bytes = (size_t)pl_array_bytes(target);
  if (bytes == 0) return PL_OK;
  pl_count(PL_BYTES_MOVED, 2 * (int64_t)bytes);
  bool to_host = target->device->addressable;
  return pl_pinned_copy(to_host ? value->device : target->device, pl_array_data(target),
                        pl_array_data(value), bytes, to_host ? PL_TO_HOST : PL_TO_DEVICE);
}

// The GPU converts, broadcasts and gathers, by way of a twin of the pinned array.
static pl_status cross_by_twin(pl_array *target, pl_array *value, pl_array *twin) {
  bool to_host = target->device->addressable;
  const pl_array *host = to_host ? target : value, *other = to_host ? value : target;
  PL_TRY(pl_array_new(twin, other->device, host->dtype, &host->layout.shape));
  PL_TRY(pl_array_assign(twin, value));
  return pl_array_assign(target, twin);
}

pl_status pl_array_cross(pl_array *target, pl_array *value) {
  const pl_array *host = target->device->addressable ? target : value;
  if (target->dtype == value->dtype &&
      pl_shape_equal(&target->layout.shape, &value->layout.shape) &&
      pl_layout_is_dense(&target->layout) && pl_layout_is_dense(&value->layout))
    return cross_directly(target, value);
  bool is_dense = pl_layout_is_dense(&host->layout);
  if (!is_dense && pl_is_recording())
    return pl_fail("a graph copies only contiguous views of a pinned array, but this is strided");
  pl_array between = {};
  pl_status status = is_dense ? cross_by_twin(target, value, &between)
                              : pl_array_copy(&between, value, target->device);
  if (!is_dense && status == PL_OK) status = pl_array_assign(target, &between);
  pl_array_release(&between);
  return status;
}
