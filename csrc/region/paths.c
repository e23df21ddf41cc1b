#include "region/paths.h"

#include "core/util.h"
#include "region/region.h"

#include <math.h>
#include <stdlib.h>

// The longest path of a finished task with this very use.
struct pl_past_use {
  struct pl_past_use *next;
  pl_task_use use;
  double path;
};

void pl_pause_task(pl_task *task) {
  if (!task->parent) return;
  double seconds = pl_seconds() - task->resumed;
  task->path += seconds;
  task->work += seconds;
}

void pl_resume_task(pl_task *task) { task->resumed = pl_seconds(); }

// Any task that has finished and clashes with it had to come first, even if it never blocked it.
void pl_start_path(pl_task *task) {
  pl_task_pool *pool = &task->team->tasks;
  pthread_mutex_lock(&pool->mutex);
  for (const pl_task_use *use = task->use; use < task->use + task->uses; use++)
    for (const struct pl_past_use *past = pool->past; past; past = past->next)
      if (pl_uses_conflict(use, &past->use)) task->path = fmax(task->path, past->path);
  pthread_mutex_unlock(&pool->mutex);
  pl_resume_task(task);
}

static void remember(pl_task_pool *pool, const pl_task_use *use, double path) {
  struct pl_past_use *past = pool->past;
  while (past && !(past->use.storage == use->storage && past->use.writes == use->writes &&
                   pl_layout_equal(&past->use.layout, &use->layout)))
    past = past->next;
  if (!past && (past = malloc(sizeof *past))) {
    *past = (struct pl_past_use){pool->past, *use, 0};
    pool->past = past;
  }
  if (past) past->path = fmax(past->path, path);
}

void pl_end_path(pl_task *task) {
  pl_task_pool *pool = &task->team->tasks;
  pthread_mutex_lock(&pool->mutex);
  task->path = fmax(task->path, task->children_path);
  task->parent->children_path = fmax(task->parent->children_path, task->path);
  for (int i = 0; i < task->uses; i++) remember(pool, &task->use[i], task->path);
  pool->totals.count++;
  pool->totals.work += task->work;
  pool->totals.critical_path = fmax(pool->totals.critical_path, task->path);
  pthread_mutex_unlock(&pool->mutex);
}

void pl_join_path(pl_member *member, const double *path) {
  pthread_mutex_lock(&member->team->tasks.mutex);
  member->task->path = fmax(member->task->path, *path);
  pthread_mutex_unlock(&member->team->tasks.mutex);
}

void pl_forget_paths(pl_task_pool *pool) {
  for (struct pl_past_use *past = pool->past, *next; past; past = next) {
    next = past->next;
    free(past);
  }
}
