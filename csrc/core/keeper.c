#include "core/keeper.h"

#include "core/device.h"

#include <search.h>

atomic_bool pl_queues_in_use;
thread_local pl_keeper *pl_thread_keeper;

static int compare(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

pl_status pl_keep_buffer(pl_buffer *buffer) {
  pl_keeper *keeper = pl_thread_keeper;
  if (tfind(buffer, &keeper->buffers, compare)) return PL_OK;
  if (!tsearch(buffer, &keeper->buffers, compare)) return pl_out_of_memory();
  pl_device *device = pl_buffer_retain(buffer)->device;
  if (buffer->bytes == 0) return PL_OK;
  pl_thread_keeper = nullptr;
  pl_status status = device->backend->zero(device, buffer->data, (size_t)buffer->bytes);
  pl_thread_keeper = keeper;
  return status;
}

// A graph's steps run in turn, so a later one may take what only the keeper still holds.
pl_status pl_keep_scratch(pl_device *device, int64_t bytes, pl_buffer **out) {
  pl_keeper *keeper = pl_thread_keeper;
  for (int i = 0; i < PL_RECENT_SCRATCH; i++) {
    pl_buffer *old = keeper->scratch[i];
    if (!old || old->references > 1 || old->device != device || old->bytes != bytes) continue;
    *out = pl_buffer_retain(old);
    return PL_OK;
  }
  PL_TRY(pl_buffer_new(device, bytes, out));
  keeper->scratch[keeper->scratch_count++ % PL_RECENT_SCRATCH] = *out;
  return PL_OK;
}

pl_status pl_keep_storage(pl_storage *storage, bool is_new) {
  if (!tsearch(storage, is_new ? &pl_thread_keeper->made : &pl_thread_keeper->given, compare))
    return pl_out_of_memory();
  pl_storage_retain(storage)->fixes++;
  storage->graphs++;
  return PL_OK;
}

bool pl_is_kept_new(const pl_storage *storage) {
  return tfind(storage, &pl_thread_keeper->made, compare);
}

bool pl_is_kept(const pl_storage *storage) {
  return pl_is_kept_new(storage) || tfind(storage, &pl_thread_keeper->given, compare);
}

static void release_buffer(void *buffer) { pl_buffer_release(buffer); }

static void release_storage(void *storage) {
  ((pl_storage *)storage)->graphs--;
  ((pl_storage *)storage)->fixes--;
  pl_storage_release(storage);
}

void pl_keeper_release(pl_keeper *keeper) {
  tdestroy(keeper->given, release_storage);
  tdestroy(keeper->made, release_storage);
  tdestroy(keeper->buffers, release_buffer);
  *keeper = (pl_keeper){};
}
