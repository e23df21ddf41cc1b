// Deals a loop's iterations to threads, as OpenMP's schedules do.
#pragma once

#include "ir/job.h"

#include <stdatomic.h>

// Gives the way that a default or "runtime" schedule stands for.
pl_dealing pl_settle_dealing(pl_dealing dealing);

// Where part `part` starts, when `count` things are cut into `parts` that differ by 1 at most.
static inline int64_t pl_start_of_part(int64_t count, int64_t part, int64_t parts) {
  return part * (count / parts) + (part < count % parts ? part : count % parts);
}

// One thread's view of a loop.
typedef struct {
  pl_dealing dealing; // settled, with the team's size as `threads`
  int thread;
  int64_t iterations;
  _Atomic int64_t *dealt; // the team's, from 0
  int64_t round;          // from 0
} pl_dealer;

// Finds the thread's next chunk, as its first iteration and the one after its last.
bool pl_next_chunk(pl_dealer *dealer, int64_t chunk[2]);

// A team that is running already. Each of its threads runs the loop's job, and does its own chunks.
struct pl_loop_team {
  int thread;
  _Atomic int64_t *dealt;
  pl_scalar *states; // room for each thread's fields
  pl_status (*meet)(void *context);
  void *context;
};
