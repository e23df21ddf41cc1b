// Deals the blocks of a launch to OpenMP threads.
#include "emu/emu.h"

#include "core/util.h"
#include "emu/block.h"
#include "emu/check.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

// One thread starts alone, and wakes the others if it expects to need more seconds than this.
static const double SOLO_TIME = 1e-3;

// So many blocks may run between two looks for Ctrl-C.
enum { LONGEST_RUN = 16 };

typedef struct {
  pl_emu_kernel *kernel;
  pl_emu_block block;
  int64_t count;
  _Atomic int64_t next;
  pl_emu_alarm alarm;
  _Atomic pl_status status;
  char failure[2048]; // messages belong to threads, so the first is carried back here
} launch;

static pl_status run_block(const launch *self, pl_emu_block *block, int64_t left) {
  if (pl_emu_alarm_rings(&self->alarm)) {
    pl_set_message("it had come to block (%u, %u, %u)", block->index[0], block->index[1],
                   block->index[2]);
    return PL_INTERRUPTED;
  }
  if (block->checker) PL_TRY(pl_check_block(block->checker));
  int64_t run =
      block->checker ? 1 : pl_min(pl_min(left, LONGEST_RUN), block->grid[0] - block->index[0]);
  return pl_emu_run_block(self->kernel, block, (unsigned)run - 1, &self->alarm);
}

// Takes the next blocks, in order, as a GPU does: a block may wait for an earlier one. Returns
// whether to come back for more.
static bool run_some(launch *self, int64_t amount) {
  int64_t first = atomic_fetch_add(&self->next, amount), end = pl_min(first + amount, self->count);
  pl_emu_block block = self->block;
  for (int64_t number = first; number < end && self->status == PL_OK; number++) {
    pl_emu_index(block.grid, (uint64_t)number, block.index);
    unsigned x = block.index[0];
    pl_status status = run_block(self, &block, end - number), none = PL_OK;
    number += block.index[0] - x;
    if (status != PL_OK && atomic_compare_exchange_strong(&self->status, &none, status))
      snprintf(self->failure, sizeof self->failure, "%s", pl_message());
  }
  return end < self->count && self->status == PL_OK;
}

static void run_all(launch *self) {
  double start = omp_get_wtime();
  bool more = run_some(self, 1);
  while (more && (omp_get_wtime() - start) * (double)self->count < SOLO_TIME * (double)self->next)
    more = run_some(self, self->next);
  if (!more) return;
  int64_t amount = pl_max(1, self->count / (64 * (int64_t)omp_get_max_threads()));
#pragma omp parallel
  while (run_some(self, amount)) {
  }
}

// One host thread runs all blocks, so the checks need no locks, and find the same fault each time.
static pl_status run_checked(launch *self, const pl_emu_entry *entry, const pl_geometry *geometry,
                             const pl_emu_options *options) {
  pl_checker *checker;
  PL_TRY(pl_check_begin(entry, geometry, options, &self->block, &checker));
  self->kernel = entry->kernel;
  run_some(self, self->count);
  return pl_check_end(checker, self->status == PL_OK);
}

pl_status pl_emu_launch(void *function, const pl_geometry *geometry, void **arguments) {
  static const pl_emu_options none;
  const pl_emu_options *options = geometry->options ? geometry->options : &none;
  pl_emu_entry *entry = function;
  launch self; // not zeroed, as it is large
  self.block = (pl_emu_block){.arguments = arguments};
  memcpy(self.block.grid, geometry->grid, sizeof geometry->grid);
  memcpy(self.block.size, geometry->block, sizeof geometry->block);
  self.count = (int64_t)geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
  atomic_init(&self.next, 0);
  atomic_init(&self.status, PL_OK);
  const pl_watch *watch = &options->watch;
  self.alarm = (pl_emu_alarm){*watch, pl_watch_look(watch)};

  bool checked = options->check || entry->library->always_checked;
  if (!checked) PL_TRY(pl_emu_plain_kernel(entry, &self.kernel));
  pthread_rwlock_t *running = &entry->library->running;
  (checked ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(running);
  pl_status status = checked ? run_checked(&self, entry, geometry, options) : PL_OK;
  if (!checked) run_all(&self);
  pthread_rwlock_unlock(running);
  PL_TRY(status);
  if (self.status != PL_OK) pl_set_message("%s", self.failure);
  return self.status;
}
