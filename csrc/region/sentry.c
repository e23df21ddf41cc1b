// No thread of a region can look for Ctrl-C while it runs Lua, as a hook would halve its speed.
#include "region/region.h"

#include <signal.h>
#include <string.h>
#include <time.h>

enum { TICK = 20 * 1000 * 1000 }; // ns

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t needed = PTHREAD_COND_INITIALIZER;
static pl_team *watched;
static bool is_started, is_parked;

// Members get a moment to end by themselves, with their output whole.
static void look_at(pl_team *team) {
  enum { GRACE = 5 }; // ticks
  if (!team->interrupted && team->watch.look(team->watch.subject) != team->watched) {
    team->interrupted = true;
    team->ticks_since_failure = GRACE;
    pl_team_fail(team);
  }
  if (!team->failed || team->ticks_since_failure++ < GRACE) return;
  for (int i = 0; i < team->size; i++)
    if (team->members[i].is_running) team->calls->interrupt(&team->members[i]);
}

static void *keep_watch(void *unused) {
  for (;;) {
    nanosleep(&(struct timespec){0, TICK}, nullptr);
    pthread_mutex_lock(&mutex);
    for (is_parked = true; !watched;) pthread_cond_wait(&needed, &mutex);
    is_parked = false;
    for (pl_team *team = watched; team; team = team->next_watched) look_at(team);
    pthread_mutex_unlock(&mutex);
  }
  return nullptr;
}

// The child has neither the sentry nor the threads that may have held these locks.
static void start_afresh() {
  for (pl_team *team = watched; team; team = team->next_watched) {
    team->is_forked = team->failed = true;
    team->monitor.sleepers = 0;
    pthread_mutex_init(&team->tasks.mutex, nullptr);
  }
  pthread_mutex_init(&mutex, nullptr);
  pthread_cond_init(&needed, nullptr);
  watched = nullptr;
  is_started = is_parked = false;
}

// The host's signals are for its own threads.
static pl_status start() {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  int code = pthread_create(&thread, nullptr, keep_watch, nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (code != 0) return pl_fail("cannot start a thread: %s", strerror(code));
  pthread_detach(thread);
  static bool guards_forks;
  if (!guards_forks) guards_forks = pthread_atfork(nullptr, nullptr, start_afresh) == 0;
  is_started = true;
  return PL_OK;
}

pl_status pl_sentry_add(pl_team *team) {
  team->watched = team->watch.look(team->watch.subject);
  pthread_mutex_lock(&mutex);
  pl_status status = is_started ? PL_OK : start();
  if (status == PL_OK) {
    team->next_watched = watched;
    watched = team;
    if (is_parked) pthread_cond_signal(&needed);
  }
  pthread_mutex_unlock(&mutex);
  return status;
}

void pl_sentry_remove(pl_team *team) {
  pthread_mutex_lock(&mutex);
  pl_team **link = &watched;
  while (*link != team) link = &(*link)->next_watched;
  *link = team->next_watched;
  pthread_mutex_unlock(&mutex);
}
