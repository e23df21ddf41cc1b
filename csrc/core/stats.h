// Counters for the whole process.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef enum {
  PL_LAUNCHES,
  PL_COMPILES,
  PL_CACHE_HITS, // kernels found in memory or on disk
  PL_BYTES_MOVED,
  PL_BYTES_IN_USE,
  PL_BYTES_PEAK,
  PL_KERNELS_LOADED,
  PL_STAT_COUNT
} pl_stat;

extern _Atomic int64_t pl_stats[PL_STAT_COUNT];

// Returns the new count.
static inline int64_t pl_count(pl_stat stat, int64_t amount) {
  return atomic_fetch_add_explicit(&pl_stats[stat], amount, memory_order_relaxed) + amount;
}
