// Runs the threads of one block, on the calling thread.
#pragma once

#include "core/status.h"
#include "core/watch.h"
#include "emu/program.h"

#include "emu/kernels/abi.h"

enum { PL_MAX_WARPS = PL_MAX_BLOCK_THREADS / PL_WARP_SIZE };

// The steps in a checked thread's turn.
enum { PL_FUEL = 1 << 16 };

#define PL_FOR_LANES(lane, mask)                                                                   \
  for (unsigned rest_##lane = (mask), lane;                                                        \
       rest_##lane && (lane = (unsigned)__builtin_ctz(rest_##lane), true);                         \
       rest_##lane &= rest_##lane - 1)

// The index of the thread or block with this number. Dividing is slow, and seldom needed.
static inline void pl_emu_index(const unsigned size[3], uint64_t number, unsigned index[3]) {
  if (!size[0] || !size[1]) __builtin_unreachable();
  uint64_t row = number < size[0] ? 0 : number / size[0];
  index[0] = (unsigned)(number - row * size[0]);
  index[2] = row < size[1] ? 0 : (unsigned)(row / size[1]);
  index[1] = (unsigned)(row - (uint64_t)index[2] * size[1]);
}

typedef struct {
  pl_watch watch;
  uintptr_t at_start;
} pl_emu_alarm;

static inline bool pl_emu_alarm_rings(const pl_emu_alarm *alarm) {
  return alarm->watch.look && alarm->watch.look(alarm->watch.subject) != alarm->at_start;
}

// Takes `grid`, `size`, `index`, `arguments` and the checker from `block`. While no thread waits it
// goes on to as many as `spare` more blocks along x, and leaves the last one's index there.
pl_status pl_emu_run_block(pl_emu_kernel *kernel, pl_emu_block *block, unsigned spare,
                           const pl_emu_alarm *alarm);

// Ends the block from one of its threads, with the failure that its checker holds.
[[noreturn]] void pl_emu_abandon(pl_emu_block *block);
