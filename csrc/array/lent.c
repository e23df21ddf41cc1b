#include "array/lent.h"

#include "queue/pinned.h"
#include "queue/work.h"

#include <stdckdint.h>
#include <stdlib.h>

typedef struct {
  pl_buffer buffer; // first, so that `give_back` can cast its argument
  void (*give_back)(void *owner);
  void *owner;
} lent;

static void end_loan(pl_buffer *buffer) {
  lent *self = (lent *)buffer;
  pl_device *device = buffer->device;
  pl_aside aside = pl_step_aside();
  if (!device->addressable)
    device->backend->sync(device);
  else if (pl_uses_queues())
    pl_await_bytes(buffer->data, (size_t)buffer->bytes, true);
  pl_step_back(aside);
  pl_pool_count(device, -buffer->bytes);
  self->give_back(self->owner);
  free(self);
}

static bool has_sound_strides(const pl_layout *layout) {
  int64_t reach = 0, more;
  for (int axis = 0; axis < layout->shape.ndim; axis++)
    if (ckd_mul(&more, layout->stride[axis], layout->shape.extent[axis]) || more == INT64_MIN ||
        ckd_add(&reach, reach, llabs(more)))
      return false;
  return reach <= PL_MAX_DIMS * PL_MAX_ELEMENTS;
}

pl_status pl_array_over(pl_array *out, const pl_array *form, char *first,
                        void (*give_back)(void *owner), void *owner) {
  int size = pl_dtype_size(form->dtype);
  bool is_empty = pl_array_size(form) == 0;
  if (!is_empty && (!first || (uintptr_t)first % (uintptr_t)size != 0))
    return pl_fail("expected the address of %s elements, a multiple of %d, got %p",
                   pl_dtype_name(form->dtype), size, (void *)first);
  if (!has_sound_strides(&form->layout)) return pl_fail("expected strides that fit in memory");
  pl_span span = is_empty ? (pl_span){0, -1} : pl_layout_span(&form->layout);
  lent *self = malloc(sizeof *self);
  if (!self) return pl_out_of_memory();
  *self = (lent){{.references = 1,
                  .device = form->device,
                  .data = is_empty ? (char *)self : first + span.low * size,
                  .bytes = (span.high - span.low + 1) * size,
                  .give_back = end_loan},
                 give_back,
                 owner};
  pl_storage *storage;
  if (pl_storage_new(&self->buffer, &storage) != PL_OK) {
    free(self);
    return PL_NO_MEMORY;
  }
  // It counts as in use, so that dropped arrays drive the collector.
  pl_pool_count(form->device, self->buffer.bytes);
  pl_buffer_release(&self->buffer);
  storage->fixes++;
  *out = *form;
  out->storage = storage;
  out->layout.offset = -span.low;
  return PL_OK;
}
