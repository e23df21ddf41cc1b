// Holds memory for a graph: the storage that it is given, and all that its thread makes while it
// records. Held storage is fixed.
#pragma once

#include "core/storage.h"

enum { PL_RECENT_SCRATCH = 32 };

// Starts zeroed.
typedef struct {
  void *buffers, *given, *made; // tsearch trees
  pl_buffer *scratch[PL_RECENT_SCRATCH];
  unsigned scratch_count;
} pl_keeper;

// Set for good by the first stream, graph or pinned array. Until then nothing else here or in
// csrc/queue is looked at, so a program that has none of them pays one test of this flag.
extern atomic_bool pl_queues_in_use;
extern thread_local pl_keeper *pl_thread_keeper;

static inline bool pl_uses_queues() {
  return __builtin_expect(atomic_load_explicit(&pl_queues_in_use, memory_order_relaxed), false);
}

static inline bool pl_is_recording() { return pl_uses_queues() && pl_thread_keeper; }

// These are for a thread that is recording. A new buffer is zeroed, since nothing else writes it
// until the graph is launched. No pending expression may read the storage.
pl_status pl_keep_buffer(pl_buffer *buffer);
pl_status pl_keep_scratch(pl_device *device, int64_t bytes, pl_buffer **buffer);
pl_status pl_keep_storage(pl_storage *storage, bool is_new);
bool pl_is_kept(const pl_storage *storage);
bool pl_is_kept_new(const pl_storage *storage);

// As pl_buffer_new, for a buffer that the device's next work fills.
static inline pl_status pl_scratch_new(pl_device *device, int64_t bytes, pl_buffer **buffer) {
  return (pl_is_recording() ? pl_keep_scratch : pl_buffer_new)(device, bytes, buffer);
}

void pl_keeper_release(pl_keeper *keeper);
