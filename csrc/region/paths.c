#include "region/paths.h"

#include "core/util.h"
#include "region/history.h"
#include "region/region.h"

#include <math.h>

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
    task->path = pl_history_longest(pool->past, use, task->path);
  pthread_mutex_unlock(&pool->mutex);
  pl_resume_task(task);
}

void pl_end_path(pl_task *task) {
  pl_task_pool *pool = &task->team->tasks;
  pthread_mutex_lock(&pool->mutex);
  task->path = fmax(task->path, task->children_path);
  task->parent->children_path = fmax(task->parent->children_path, task->path);
  for (int i = 0; i < task->uses; i++) pl_history_add(&pool->past, &task->use[i], task->path);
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
