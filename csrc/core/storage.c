#include "core/storage.h"
#include "core/keeper.h"

#include <stdlib.h>

pl_status pl_storage_new(pl_buffer *buffer, pl_storage **out) {
  *out = malloc(sizeof **out);
  if (!*out) return pl_out_of_memory();
  atomic_store_explicit(&buffer->is_abandoned, false, memory_order_relaxed);
  **out = (pl_storage){.references = 1, .buffer = pl_buffer_retain(buffer)};
  if (!pl_is_recording() || pl_keep_storage(*out, true) == PL_OK) return PL_OK;
  pl_storage_release(*out);
  *out = nullptr;
  return PL_NO_MEMORY;
}

int64_t pl_storage_serial(pl_storage *storage) {
  static _Atomic int64_t latest;
  if (!storage->serial) atomic_compare_exchange_strong(&storage->serial, &(int64_t){0}, ++latest);
  return storage->serial;
}

bool pl_storage_is_at_rest(const pl_storage *storage) {
  return pl_is_recording() && storage->fixes == storage->graphs;
}

pl_storage *pl_storage_retain(pl_storage *storage) {
  atomic_fetch_add_explicit(&storage->references, 1, memory_order_relaxed);
  return storage;
}

void pl_storage_release(pl_storage *storage) {
  if (!storage || --storage->references > 0) return;
  atomic_store_explicit(&storage->buffer->is_abandoned, true, memory_order_relaxed);
  pl_buffer_release(storage->buffer);
  free(storage);
}
