#include "core/pool.h"

#include "core/device.h"
#include "core/keeper.h"
#include "core/stats.h"
#include "core/util.h"

#include <malloc.h>
#include <stdlib.h>

enum { SMALLEST_BLOCK = 256, SPARE_ALLOWANCE = 64 << 20 };

typedef struct {
  int index;
  int64_t bytes;
} size_class;

// Sixteen classes to each power of two, so that rounding up wastes 6% at most.
static size_class class_of(int64_t bytes) {
  uint64_t last = (uint64_t)pl_max(bytes, SMALLEST_BLOCK) - 1;
  int shift = 59 - __builtin_clzll(last);
  int64_t steps = (int64_t)(last >> shift);
  return (size_class){shift * 16 + (int)steps - 16, (steps + 1) << shift};
}

// The pool's lock orders the writes. Only readers that hold no lock need the atomic type.
static void add_in_use(pl_pool *pool, int64_t bytes) {
  atomic_store_explicit(&pool->in_use, pool->in_use + bytes, memory_order_relaxed);
  pool->peak = pl_max(pool->peak, pool->in_use);
}

static void count_bytes(int64_t bytes) {
  int64_t total = pl_count(PL_BYTES_IN_USE, bytes), peak = pl_stats[PL_BYTES_PEAK];
  while (total > peak && !atomic_compare_exchange_weak(&pl_stats[PL_BYTES_PEAK], &peak, total)) {
  }
}

void pl_pool_count(pl_device *device, int64_t bytes) {
  pthread_mutex_lock(&device->pool.lock);
  add_in_use(&device->pool, bytes);
  pthread_mutex_unlock(&device->pool.lock);
  count_bytes(bytes);
}

static void trim_locked(pl_device *device) {
  pl_pool *pool = &device->pool;
  for (int index = 0; pool->spare > 0; index++)
    while (pool->free[index]) {
      pl_buffer *buffer = pool->free[index];
      pool->free[index] = buffer->next_free;
      pool->spare -= class_of(buffer->bytes).bytes;
      device->backend->release(device, buffer->data);
      free(buffer);
    }
}

void pl_pool_trim(pl_device *device) {
  pthread_mutex_lock(&device->pool.lock);
  trim_locked(device);
  device->pool.peak = device->pool.in_use;
  pthread_mutex_unlock(&device->pool.lock);
  malloc_trim(0); // free() keeps all but the largest blocks
}

static pl_status allocate_locked(pl_device *device, int64_t bytes, pl_buffer **out) {
  pl_pool *pool = &device->pool;
  // Spare blocks of sizes that are no longer asked for must not pile up.
  if (pool->spare > pool->peak + SPARE_ALLOWANCE ||
      pool->in_use + pool->spare + bytes > device->memory / 2)
    trim_locked(device);

  void *data = nullptr;
  // Linux would promise more than it has, and kill the process when that is touched.
  pl_status status = pool->in_use + bytes > device->memory
                         ? PL_NO_MEMORY
                         : device->backend->allocate(device, (size_t)bytes, &data);
  if (status == PL_NO_MEMORY)
    return pl_fail_memory("out of memory on %s: asked for %.1f MiB, with %.1f of %.0f MiB in use",
                          device->name, (double)bytes / 0x1p20, (double)pool->in_use / 0x1p20,
                          (double)device->memory / 0x1p20);
  PL_TRY(status);
  *out = malloc(sizeof **out);
  if (!*out) {
    device->backend->release(device, data);
    return pl_out_of_memory();
  }
  (*out)->data = data;
  return PL_OK;
}

pl_status pl_buffer_new(pl_device *device, int64_t bytes, pl_buffer **out) {
  pl_pool *pool = &device->pool;
  size_class size = class_of(bytes);
  pl_status status = PL_OK;
  pthread_mutex_lock(&pool->lock);
  pl_buffer *buffer = pool->free[size.index];
  if (buffer) {
    pool->free[size.index] = buffer->next_free;
    pool->spare -= size.bytes;
  } else {
    status = allocate_locked(device, size.bytes, &buffer);
  }
  if (status == PL_OK) add_in_use(pool, size.bytes);
  pthread_mutex_unlock(&pool->lock);
  PL_TRY(status);

  *buffer = (pl_buffer){.references = 1, .device = device, .data = buffer->data, .bytes = bytes};
  count_bytes(bytes);
  if (pl_is_recording()) status = pl_keep_buffer(buffer);
  if (status == PL_OK)
    *out = buffer;
  else
    pl_buffer_release(buffer);
  return status;
}

pl_buffer *pl_buffer_retain(pl_buffer *buffer) {
  atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
  return buffer;
}

// A kernel may still be using the block. Its next user is queued behind that kernel, in another
// stream too, since streams order their work by address.
void pl_buffer_release(pl_buffer *buffer) {
  if (!buffer || --buffer->references > 0) return;
  if (buffer->give_back) {
    buffer->give_back(buffer);
    return;
  }
  pl_pool *pool = &buffer->device->pool;
  size_class size = class_of(buffer->bytes);
  pl_count(PL_BYTES_IN_USE, -buffer->bytes);
  pthread_mutex_lock(&pool->lock);
  buffer->next_free = pool->free[size.index];
  pool->free[size.index] = buffer;
  pool->spare += size.bytes;
  add_in_use(pool, -size.bytes);
  pthread_mutex_unlock(&pool->lock);
}
