// Entries are used again but never freed, so a search needs no lock: one that meets an entry on the
// move only misses, and looks again under the lock.
#include "core/cache.h"

#include "core/stats.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct entry {
  pl_loaded loaded; // first, so that a pointer to it is one to the entry
  pl_key key;
  _Atomic uint64_t hint; // the half of the key that may be read without a hold
  atomic_int holds;      // far below 0 while the entry has no kernel
  atomic_bool is_recent;
  struct entry *_Atomic next; // in its bucket
  struct entry *next_in_ring;
} entry;

void (*_Atomic pl_after_loading)(const char *kind, double start);

// A kernel on the CPU takes five of the 65,530 mappings that Linux allows a process.
enum { BUCKETS = 1024, DEFAULT_LIMIT = 1024, VACANT = INT_MIN / 2 };
static entry *_Atomic buckets[BUCKETS];

// Threads that miss together most likely want the same kernel, so they wait for one compile.
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static entry *hand; // goes round the ring of all entries, and takes those not used since it passed
static long entries;

void pl_cache_lock() { pthread_mutex_lock(&loading); }
void pl_cache_unlock() { pthread_mutex_unlock(&loading); }

void pl_kernel_hold(const pl_loaded *kernel) { ((entry *)kernel)->holds++; }
void pl_kernel_release(const pl_loaded *kernel) { ((entry *)kernel)->holds--; }

static entry *find(pl_key key) {
  for (entry *at = buckets[key.low % BUCKETS]; at; at = at->next) {
    if (at->hint != key.high) continue;
    if (at->holds++ >= 0 && pl_key_equal(at->key, key)) {
      atomic_store_explicit(&at->is_recent, true, memory_order_relaxed);
      pl_count(PL_CACHE_HITS, 1);
      return at;
    }
    at->holds--;
  }
  return nullptr;
}

static long limit() {
  const char *text = getenv("PARLUA_LOADED_KERNELS");
  long wanted = text ? strtol(text, nullptr, 10) : 0;
  return wanted > 0 ? wanted : DEFAULT_LIMIT;
}

static entry *evict() {
  for (long step = 0; step < 2 * entries; step++) {
    hand = hand->next_in_ring;
    if (atomic_exchange(&hand->is_recent, false) ||
        !atomic_compare_exchange_strong(&hand->holds, &(int){0}, VACANT))
      continue;
    entry *_Atomic *link = &buckets[hand->key.low % BUCKETS];
    while (*link != hand) link = &(*link)->next;
    *link = hand->next;
    hand->loaded.unload(hand->loaded.owner);
    return hand;
  }
  return nullptr;
}

// Where all are held, as by graphs, the ring grows past its limit.
static entry *vacant_entry() {
  entry *found = entries >= limit() ? evict() : nullptr;
  if (found || !(found = calloc(1, sizeof *found))) return found;
  found->holds = VACANT;
  found->next_in_ring = hand ? hand->next_in_ring : found;
  if (hand) hand->next_in_ring = found;
  entries++;
  pl_count(PL_KERNELS_LOADED, 1);
  return hand = found;
}

static pl_status add(pl_key key, pl_kernel_loader *load, void *context, entry **out) {
  pl_loaded loaded;
  PL_TRY(load(context, &loaded));
  entry *added = *out = vacant_entry();
  if (!added) {
    loaded.unload(loaded.owner);
    return pl_out_of_memory();
  }
  added->loaded = loaded;
  added->key = key;
  added->hint = key.high;
  added->next = buckets[key.low % BUCKETS];
  added->holds += 1 - VACANT;
  buckets[key.low % BUCKETS] = added;
  return PL_OK;
}

pl_status pl_cache_kernel(pl_key key, pl_kernel_loader *load, void *context,
                          const pl_loaded **kernel) {
  pl_status status = PL_OK;
  entry *found = find(key);
  if (!found) {
    pl_cache_lock();
    if (!(found = find(key))) status = add(key, load, context, &found);
    pl_cache_unlock();
    if (pl_after_loading) pl_after_loading(nullptr, 0);
  }
  *kernel = (const pl_loaded *)found;
  return status;
}
