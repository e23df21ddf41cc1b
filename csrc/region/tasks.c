#include "region/region.h"

#include "region/paths.h"

#include <stddef.h>

// ---- Lists. The pool's mutex guards them, and the blockers.

enum { DECLARING = offsetof(pl_task, as_declaring), READY = offsetof(pl_task, as_ready) };

static pl_task_links *links(pl_task *task, size_t role) {
  return (pl_task_links *)((char *)task + role);
}

static void append(pl_task_list *list, pl_task *task, size_t role) {
  *links(task, role) = (pl_task_links){list->newest, nullptr};
  *(list->newest ? &links(list->newest, role)->newer : &list->oldest) = task;
  list->newest = task;
}

static void take_out(pl_task_list *list, pl_task *task, size_t role) {
  pl_task_links own = *links(task, role);
  *(own.older ? &links(own.older, role)->newer : &list->oldest) = own.newer;
  *(own.newer ? &links(own.newer, role)->older : &list->newest) = own.older;
}

static bool is_implicit(const pl_task *task) { return !task->parent; }

static pl_task_list *siblings(pl_task *task) {
  return is_implicit(task->parent) ? &task->team->tasks.declaring : &task->parent->declaring;
}

// ---- Order

bool pl_uses_conflict(const pl_task_use *a, const pl_task_use *b) {
  return a->storage == b->storage && (a->writes || b->writes) && a->span.low <= b->span.high &&
         b->span.low <= a->span.high && pl_layout_may_overlap(&a->layout, &b->layout);
}

static bool clash(const pl_task *a, const pl_task *b) {
  for (const pl_task_use *x = a->use; x < a->use + a->uses; x++)
    for (const pl_task_use *y = b->use; y < b->use + b->uses; y++)
      if (pl_uses_conflict(x, y)) return true;
  return false;
}

// How many unfinished tasks a maker may have before it runs some.
static int backlog(const pl_team *team) {
  enum { BACKLOG = 128, MORE_A_THREAD = 16 };
  return BACKLOG + MORE_A_THREAD * team->size;
}

// A task waits for one sibling at a time, so there are no edges to store. It has already passed
// those that are newer than `from`. A maker that holds a lock can leave any number unfinished, so
// the search has a horizon, beyond which the task waits as if it clashed.
static void place(pl_task *task, pl_task *from) {
  int horizon = 4 * backlog(task->team);
  while (from && --horizon > 0 && !clash(task, from)) from = from->as_declaring.older;
  task->blocker = from;
  if (from) {
    task->next_blocked = from->first_blocked;
    from->first_blocked = task;
  } else {
    append(&task->team->tasks.ready, task, READY);
    task->team->tasks.ready_count++;
  }
}

static void unblock_after(pl_task *task) {
  pthread_mutex_lock(&task->team->tasks.mutex);
  take_out(siblings(task), task, DECLARING);
  for (pl_task *blocked = task->first_blocked, *next; blocked; blocked = next) {
    next = blocked->next_blocked;
    place(blocked, task->as_declaring.older);
  }
  pthread_mutex_unlock(&task->team->tasks.mutex);
}

static void end_body(pl_task *task) {
  pl_team *team = task->team;
  for (pl_task *parent; --task->open == 0; task = parent) {
    parent = task->parent;
    if (team->tasks.is_timed) pl_end_path(task);
    if (task->uses) unblock_after(task);
    task->is_finished = true;
    task->release(task);
    // A barrier may open here. But the threads' own tasks last until all have left the region.
    team->tasks.unfinished--;
  }
  pl_notify(team);
}

// ---- Running

static bool descends(const pl_task *task, const pl_task *ancestor) {
  if (!ancestor) return false;
  while (task && task != ancestor) task = task->parent;
  return task != nullptr;
}

// A child of a thread's body may be blocked by another thread's.
static const pl_task *first_blocked_child(const pl_member *member) {
  const pl_task *task = member->team->tasks.declaring.oldest;
  while (task && !(task->parent == member->task && task->blocker)) task = task->as_declaring.newer;
  return task;
}

// Where each task waits for the one before, running them from the newest would nest them all.
// Tasks with no uses are ready in the order of their making.
static pl_task *oldest_sibling(pl_task *task) {
  pl_task *oldest = task;
  for (pl_task *other = task; other && task->uses == 0; other = other->as_ready.older)
    if (other->parent == task->parent && other->uses == 0) oldest = other;
  return oldest;
}

// No task can wait for a thread's body, so there any may run, and the oldest is likely the largest.
// But one might want a lock that the thread holds, so then it runs only what the wait is for.
static pl_task *choose(const pl_member *member, const pl_task *awaited) {
  const pl_task_list *ready = &member->team->tasks.ready;
  bool holds_lock = member->outermost->held;
  const pl_task *own = holds_lock && awaited ? nullptr : member->task;
  if (is_implicit(member->task)) {
    if (!holds_lock) return ready->oldest;
    if (!awaited) awaited = first_blocked_child(member);
  }
  while (awaited && awaited->blocker) awaited = awaited->blocker;
  // Such a thread's backlog has no bound, so it must not be searched each time.
  if (holds_lock && awaited && awaited->team == member->team && !awaited->is_taken)
    return (pl_task *)awaited;
  pl_task *task = ready->newest;
  while (task && !descends(task, own) && !descends(task, awaited)) task = task->as_ready.older;
  bool follows_sibling = task && task == awaited && task->parent == member->task->parent;
  return follows_sibling && !holds_lock ? oldest_sibling(task) : task;
}

bool pl_run_a_task(pl_member *member, const pl_task *awaited) {
  pl_task_pool *pool = &member->team->tasks;
  if (pool->ready_count == 0) return false;
  pthread_mutex_lock(&pool->mutex);
  pl_task *task = choose(member, awaited);
  if (task) {
    take_out(&pool->ready, task, READY);
    pool->ready_count--;
    task->is_taken = true;
  }
  pthread_mutex_unlock(&pool->mutex);
  if (!task) return false;

  pl_task *suspended = member->task;
  const char *within = member->within;
  member->task = task;
  member->within = "a task";
  if (pool->is_timed) pl_start_path(task);
  if (!member->team->failed) member->team->calls->run_task(member, task);
  if (pool->is_timed) pl_pause_task(task);
  member->task = suspended;
  member->within = within;
  end_body(task);
  return true;
}

void pl_discard_tasks(pl_team *team) {
  for (pl_task *task; (task = team->tasks.ready.oldest);) {
    take_out(&team->tasks.ready, task, READY);
    end_body(task);
  }
}

// ---- Making and awaiting

static bool has_room(void *subject) {
  const pl_member *member = subject;
  return member->task->open <= backlog(member->team);
}

pl_status pl_task_submit(pl_member *member, pl_task *task) {
  pl_task_pool *pool = &member->team->tasks;
  task->team = member->team;
  task->parent = member->task;
  if (pool->is_timed) {
    pl_pause_task(member->task);
    task->path = member->task->path;
    pl_resume_task(member->task);
  }
  atomic_init(&task->open, 1);
  task->parent->open++;
  pool->unfinished++;
  pthread_mutex_lock(&pool->mutex);
  if (task->uses) append(siblings(task), task, DECLARING);
  place(task, task->as_declaring.older);
  pthread_mutex_unlock(&pool->mutex);
  pl_notify(member->team);
  if (member->outermost->held) return PL_OK;
  return pl_wait_for(member, &(pl_wait){PL_FOR_TASKS, has_room, member, true, nullptr});
}

static bool has_finished(void *task) { return ((pl_task *)task)->is_finished; }
static bool has_no_children(void *task) { return ((pl_task *)task)->open == 1; }

pl_status pl_task_await(pl_member *member, pl_task *task) {
  while (task && !task->is_finished && member->outer && member->team != task->team)
    member = member->outer;
  pl_wait wait = {PL_FOR_TASKS, task ? has_finished : has_no_children, task ? task : member->task,
                  true, task};
  PL_TRY(pl_wait_for(member, &wait));
  if (member->team->tasks.is_timed && (!task || task->team == member->team))
    pl_join_path(member, task ? &task->path : &member->task->children_path);
  return PL_OK;
}
