// Parallel regions on OpenMP's threads. The waits are our own: OpenMP's cannot be left when another
// thread fails, and cannot tell that they will never end.
#pragma once

#include "core/watch.h"
#include "region/tasks.h"

#include <pthread.h>

enum { PL_MAX_THREADS = 1024 };

typedef struct pl_team pl_team;

typedef enum { PL_AT_BARRIER, PL_AT_END, PL_FOR_TASKS, PL_FOR_LOCK, PL_FOR_TURN } pl_wait_kind;

// One thread's part in one region. It has cache lines to itself.
struct pl_member {
  alignas(64) pl_team *team;
  pl_member *outer;     // the same thread's part in the region around this one, or nullptr
  pl_member *outermost; // which may be itself
  int number;
  void *context; // the caller's

  const char *within; // the construct that the team does not run together, or nullptr
  pl_task *task;      // the one that it runs now
  pl_task implicit;
  struct pl_construct *construct; // the latest that it has entered
  int64_t constructs;             // and how many those are
  pl_wait_kind arrived_at;        // of its latest barrier

  // These are used in an outermost member only.
  pl_wait_kind sleeps_for;
  struct pl_lock *held; // a list
  atomic_bool is_running;
};

// What the layer above does for a region.
typedef struct {
  // The body, on each thread. It ends with pl_meet(PL_AT_END), unless the region has failed.
  void (*run)(pl_member *member);
  // Calls pl_team_fail if the task fails.
  void (*run_task)(pl_member *member, pl_task *task);
  // From another thread, again and again: makes a member that is still running give up.
  void (*interrupt)(pl_member *member);
} pl_team_calls;

// All waits in an outermost region and in those inside it are for a change of `epoch`.
typedef struct {
  alignas(64) atomic_uint epoch;
  atomic_int sleepers;
  atomic_int reporter; // once no wait can end: the thread that says `verdict`, plus 1
  bool is_crowded;     // there are more threads than cores
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  int stuck; // how many have gone to sleep in `stuck_epoch`
  unsigned stuck_epoch;
  char verdict[512];
} pl_monitor;

struct pl_team {
  const pl_team_calls *calls;
  void *context;
  pl_team *outermost;
  pl_member *members;
  atomic_int size; // 0 until the team has formed
  atomic_bool failed, interrupted;
  bool is_forked; // this process is a child, which has only one of the threads

  alignas(64) atomic_int arrived;
  alignas(64) atomic_uint round;
  struct pl_construct *_Atomic first_construct;
  alignas(64) pl_task_pool tasks;

  // These are used in an outermost region only.
  pl_monitor monitor;
  struct pl_lock *_Atomic criticals;
  pl_watch watch;
  uintptr_t watched;
  int ticks_since_failure;
  pl_team *next_watched;
};

// ---- region.c

// Runs the body on at most `threads` threads, or on this one if there is an `outer` member. Fails
// only if it cannot start, or with PL_INTERRUPTED when the watch changes. Given `totals`, it times
// the tasks and adds to those.
pl_status pl_team_run(const pl_team_calls *calls, void *context, int threads, pl_member *outer,
                      pl_watch watch, pl_task_totals *totals, bool *has_failed);
// Ends all waits. True for the first failure, which is the one to report.
bool pl_team_fail(pl_team *team);

// ---- waits.c

typedef struct {
  pl_wait_kind kind;
  bool (*is_over)(void *subject);
  void *subject;
  bool runs_tasks;
  const pl_task *awaited; // see pl_run_a_task
} pl_wait;

// Fails if the region has, or if nothing can ever end the wait.
pl_status pl_wait_for(pl_member *member, const pl_wait *wait);
// Call this after any change that may end a wait.
void pl_notify(pl_team *team);
// A barrier. Unless it `runs_tasks`, it does not wait for them either.
pl_status pl_meet(pl_member *member, pl_wait_kind kind, bool runs_tasks);
// Fails unless the whole team can come here. `what` names the construct.
pl_status pl_check_with_team(const pl_member *member, const char *what);

// ---- sentry.c

// Between these, a thread of the sentry's own looks at the watch, and interrupts the members that
// go on long after a failure.
pl_status pl_sentry_add(pl_team *team);
void pl_sentry_remove(pl_team *team);
