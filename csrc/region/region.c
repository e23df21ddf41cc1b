#include "region/region.h"

#include "region/constructs.h"
#include "region/history.h"
#include "region/locks.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool pl_team_fail(pl_team *team) {
  bool is_first = !atomic_exchange(&team->failed, true);
  pl_notify(team);
  return is_first;
}

// OpenMP would wait for ever for the rest of the team.
[[noreturn]] static void end_child() {
  fputs("parlua: a child of fork() cannot leave or wait in the parallel region that it was forked "
        "in, as the other threads are gone; let it exit or exec first\n",
        stderr);
  _exit(EXIT_FAILURE);
}

static void take_part(pl_team *_Atomic *published) {
  pl_team *team = *published;
  pl_member *member = &team->members[omp_get_thread_num()];
  if (!team->size) team->size = omp_get_num_threads();
  team->calls->run(member);
  if (team->is_forked) end_child();
  member->is_running = false;
}

// OpenMP's fork and join order memory, but ThreadSanitizer cannot see that they do. It does see the
// atomics on both sides of them.
__attribute__((no_sanitize("thread"), noinline)) static void fork_team(pl_team *_Atomic *published,
                                                                       int threads) {
#pragma omp parallel num_threads(threads)
  take_part(published);
}

static void start_member(pl_team *team, int number, pl_member *outer) {
  pl_member *member = &team->members[number];
  *member = (pl_member){team, outer, outer ? outer->outermost : member, .number = number};
  member->task = &member->implicit;
  member->implicit.open = 1;
  member->is_running = true;
}

static void clean_up(pl_team *team) {
  for (int i = 0; i < team->size; i++) (void)atomic_load(&team->members[i].is_running);
  pl_discard_tasks(team);
  for (int i = 0; i < team->size; i++) {
    pl_leave_constructs(&team->members[i]);
    pl_unset_all(&team->members[i]);
  }
  pl_release_criticals(team);
  pl_history_free(team->tasks.past);
}

pl_status pl_team_run(const pl_team_calls *calls, void *context, int threads, pl_member *outer,
                      pl_watch watch, pl_task_totals *totals, bool *has_failed) {
  static atomic_int cores; // asking takes a system call
  if (!cores) cores = omp_get_num_procs();
  if (outer) threads = 1;
  pl_team team = {calls,
                  context,
                  outer ? outer->team->outermost : &team,
                  aligned_alloc(alignof(pl_member), (size_t)threads * sizeof(pl_member)),
                  .tasks = {.mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .is_timed = totals},
                  .monitor = {.is_crowded = threads > cores,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER},
                  .watch = watch};
  if (!team.members) return pl_out_of_memory();
  for (int i = 0; i < threads; i++) start_member(&team, i, outer);
  pl_status status = outer ? PL_OK : pl_sentry_add(&team);
  if (status == PL_OK) {
    pl_team *_Atomic published;
    published = &team;
    fork_team(&published, threads);
    if (!outer) pl_sentry_remove(&team);
    clean_up(&team);
  }
  if (totals) {
    totals->count += team.tasks.totals.count;
    totals->work += team.tasks.totals.work;
    totals->critical_path += team.tasks.totals.critical_path;
  }
  free(team.members);
  *has_failed = team.failed;
  return team.interrupted ? PL_INTERRUPTED : status;
}
