// Tasks. OpenMP's `depend` compares addresses, so it cannot order views that merely overlap.
#pragma once

#include "core/layout.h"
#include "core/status.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct pl_member pl_member;
typedef struct pl_task pl_task;

typedef struct {
  int64_t storage; // its serial number, as a profile remembers uses of storage that is gone
  pl_span span;
  bool writes;
  pl_layout layout;
} pl_task_use;

// Whether the two must happen in order.
bool pl_uses_conflict(const pl_task_use *a, const pl_task_use *b);

typedef struct {
  pl_task *older, *newer;
} pl_task_links;

typedef struct {
  pl_task *oldest, *newest;
} pl_task_list;

struct pl_task {
  // Its maker sets these three, and zeroes the rest.
  const pl_task_use *use;
  int uses;
  void (*release)(pl_task *task); // is called once, when the task has finished or is discarded

  struct pl_team *team;
  pl_task *parent;
  atomic_int open; // 1 until its body ends, and 1 for each child that has not finished
  atomic_bool is_finished;
  bool is_taken;          // by a thread, to run it
  pl_task_list declaring; // its children that have uses and have not finished
  pl_task_links as_declaring, as_ready;
  pl_task *blocker;                      // an older sibling that must finish first
  pl_task *first_blocked, *next_blocked; // those whose blocker it is

  double resumed, work, path, children_path; // see paths.h
};

typedef struct {
  int64_t count;
  double work, critical_path; // in seconds
} pl_task_totals;

typedef struct {
  pthread_mutex_t mutex;
  atomic_int unfinished, ready_count;
  pl_task_list ready;
  pl_task_list declaring; // the children of all the threads' bodies count as siblings

  bool is_timed;
  pl_task_totals totals;
  double barrier_path; // the critical path at the latest barrier
  struct pl_past_use *past;
} pl_task_pool;

// The task belongs to the region from here on. If many are waiting, this runs some.
pl_status pl_task_submit(pl_member *member, pl_task *task);
// Waits for one task or else, given nullptr, for the children of the running one. A task has
// finished when its children have too.
pl_status pl_task_await(pl_member *member, pl_task *task);

// Runs a ready task, if there is one that cannot need the waiting one to go on. Those are its
// descendants, the ones that `awaited` needs, and that one's older siblings.
bool pl_run_a_task(pl_member *member, const pl_task *awaited);
// When the threads have left a region that failed.
void pl_discard_tasks(struct pl_team *team);
