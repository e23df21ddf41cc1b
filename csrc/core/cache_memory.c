// Kernels are never unloaded, so a search needs no lock.
#include "core/cache.h"

#include "core/stats.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct entry {
  pl_key key;
  void *kernel;
  const struct entry *next;
} entry;

void (*_Atomic pl_after_loading)(const char *kind, double start);

enum { BUCKETS = 1024 };
static const entry *_Atomic buckets[BUCKETS];

// Threads that miss together most likely want the same kernel, so they wait for one compile.
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static bool find(pl_key key, void **kernel) {
  for (const entry *at = buckets[key.low % BUCKETS]; at; at = at->next)
    if (pl_key_equal(at->key, key)) {
      *kernel = at->kernel;
      pl_count(PL_CACHE_HITS, 1);
      return true;
    }
  return false;
}

static pl_status add(pl_key key, pl_kernel_loader *load, void *context, void **kernel) {
  entry *added = malloc(sizeof *added);
  pl_status status = added ? load(context, kernel) : pl_out_of_memory();
  if (status != PL_OK) {
    free(added);
    return status;
  }
  *added = (entry){key, *kernel, buckets[key.low % BUCKETS]};
  buckets[key.low % BUCKETS] = added;
  return PL_OK;
}

pl_status pl_cache_kernel(pl_key key, pl_kernel_loader *load, void *context, void **kernel) {
  if (find(key, kernel)) return PL_OK;
  pthread_mutex_lock(&loading);
  pl_status status = find(key, kernel) ? PL_OK : add(key, load, context, kernel);
  pthread_mutex_unlock(&loading);
  if (pl_after_loading) pl_after_loading(nullptr, 0);
  return status;
}
