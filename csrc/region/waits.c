// Waiting for other threads, and noticing when that is in vain.
#include "region/region.h"

#include "region/paths.h"

#include <stdio.h>
#include <string.h>

void pl_notify(pl_team *team) {
  pl_monitor *monitor = &team->outermost->monitor;
  monitor->epoch++;
  if (monitor->sleepers == 0) return;
  pthread_mutex_lock(&monitor->mutex);
  pthread_cond_broadcast(&monitor->changed);
  pthread_mutex_unlock(&monitor->mutex);
}

// ---- Verdicts

static pl_wait_kind sleeps_for(const pl_member *member) { return member->sleeps_for; }
static pl_wait_kind arrived_at(const pl_member *member) { return member->arrived_at; }

// Writes what the threads are doing, and returns the one whose line will tell the user most.
static int describe_team(const pl_team *team, pl_wait_kind (*doing)(const pl_member *), char *text,
                         size_t size) {
  static const char *const words[] = {[PL_AT_BARRIER] = "at a barrier",
                                      [PL_AT_END] = "at the region's end",
                                      [PL_FOR_TASKS] = "for a task",
                                      [PL_FOR_LOCK] = "for a lock or critical section",
                                      [PL_FOR_TURN] = "for an earlier iteration"};
  int reporter = -1;
  size_t used = (size_t)snprintf(text, size, "the region can never end:");
  for (int first = 0, last; first < team->size && used < size; first = last + 1) {
    pl_wait_kind kind = doing(&team->members[first]);
    for (last = first; last + 1 < team->size && doing(&team->members[last + 1]) == kind;) last++;
    if (reporter < 0 && kind != PL_AT_END) reporter = first;
    const char *comma = first > 0 ? "," : "";
    used +=
        (size_t)(first == last ? snprintf(text + used, size - used, "%s thread %d waits %s", comma,
                                          first, words[kind])
                               : snprintf(text + used, size - used, "%s threads %d to %d wait %s",
                                          comma, first, last, words[kind]));
  }
  return reporter < 0 ? 0 : reporter;
}

// Whether all came to the same barrier by way of as many constructs. If not, it gives a verdict.
static bool team_agrees(pl_team *team) {
  pl_monitor *monitor = &team->monitor;
  const pl_member *first = team->members;
  for (const pl_member *other = first + 1; other < first + team->size; other++) {
    if (other->arrived_at != first->arrived_at) {
      monitor->reporter =
          1 + describe_team(team, arrived_at, monitor->verdict, sizeof monitor->verdict);
      return false;
    }
    if (other->constructs != first->constructs) {
      snprintf(monitor->verdict, sizeof monitor->verdict,
               "expected every thread to come to each loop, single and sections, but thread 0 has "
               "come to %lld and thread %d to %lld",
               (long long)first->constructs, other->number, (long long)other->constructs);
      monitor->reporter = 1 + (other->constructs > first->constructs ? other->number : 0);
      return false;
    }
  }
  return true;
}

// ---- Waiting

// Most waits are short. But where threads outnumber cores, spinning only delays the awaited one.
static bool changes_soon(const pl_monitor *monitor, unsigned epoch) {
  constexpr int spins = 3000;
  for (int i = 0; i < spins && !monitor->is_crowded; i++) {
    if (atomic_load_explicit(&monitor->epoch, memory_order_relaxed) != epoch) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return false;
}

// Only a thread that is awake changes anything, so if all sleep in one epoch, they always will.
static void sleep_through(pl_member *member, unsigned epoch) {
  pl_team *team = member->team;
  pl_monitor *monitor = &team->monitor;
  pthread_mutex_lock(&monitor->mutex);
  monitor->sleepers++;
  if (monitor->epoch == epoch) {
    monitor->stuck = monitor->stuck_epoch == epoch ? monitor->stuck + 1 : 1;
    monitor->stuck_epoch = epoch;
  }
  if (monitor->epoch == epoch && monitor->stuck == team->size) {
    monitor->reporter =
        1 + describe_team(team, sleeps_for, monitor->verdict, sizeof monitor->verdict);
    monitor->epoch++;
    pthread_cond_broadcast(&monitor->changed);
  }
  while (monitor->epoch == epoch) pthread_cond_wait(&monitor->changed, &monitor->mutex);
  monitor->sleepers--;
  pthread_mutex_unlock(&monitor->mutex);
}

static pl_status wait_for(pl_member *member, const pl_wait *wait) {
  pl_member *outermost = member->outermost;
  pl_monitor *monitor = &outermost->team->monitor;
  for (;;) {
    unsigned epoch = monitor->epoch;
    if (member->team->failed || outermost->team->failed) return pl_fail("the region has failed");
    if (monitor->reporter == outermost->number + 1) return pl_fail("%s", monitor->verdict);
    if (wait->is_over(wait->subject)) return PL_OK;
    if (wait->runs_tasks && pl_run_a_task(member, wait->awaited)) continue;
    if (changes_soon(monitor, epoch)) continue;
    outermost->sleeps_for = wait->kind;
    sleep_through(outermost, epoch);
  }
}

pl_status pl_wait_for(pl_member *member, const pl_wait *wait) {
  bool is_timed = member->team->tasks.is_timed;
  if (is_timed) pl_pause_task(member->task);
  pl_status status = wait_for(member, wait);
  if (is_timed) pl_resume_task(member->task);
  return status;
}

// ---- Barriers

typedef struct {
  pl_team *team;
  unsigned round;
  bool awaits_tasks;
} meeting;

static bool has_met(void *subject) {
  const meeting *self = subject;
  pl_team *team = self->team;
  if (team->round != self->round) return true;
  // Once all are here, only a task can make another.
  int all = team->size;
  if (team->arrived != all || (self->awaits_tasks && team->tasks.unfinished > 0) ||
      !atomic_compare_exchange_strong(&team->arrived, &all, 0))
    return false;
  bool agrees = team_agrees(team);
  if (self->awaits_tasks) team->tasks.barrier_path = team->tasks.totals.critical_path;
  if (agrees) team->round++;
  pl_notify(team);
  return agrees;
}

pl_status pl_meet(pl_member *member, pl_wait_kind kind, bool runs_tasks) {
  meeting self = {member->team, member->team->round, runs_tasks};
  member->arrived_at = kind;
  self.team->arrived++;
  PL_TRY(pl_wait_for(member, &(pl_wait){kind, has_met, &self, runs_tasks, nullptr}));
  if (self.team->tasks.is_timed) pl_join_path(member, &self.team->tasks.barrier_path);
  return PL_OK;
}

pl_status pl_check_with_team(const pl_member *member, const char *what) {
  if (!member->within) return PL_OK;
  return pl_fail("%s needs the whole team, so it cannot be inside %s", what, member->within);
}
