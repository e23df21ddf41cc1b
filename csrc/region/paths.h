// Times tasks for a profile. A task's path is the longest chain of task time that had to pass
// before it could be where it is, however many threads there were.
#pragma once

#include "region/tasks.h"

// Call these only for a team whose pool `is_timed`.

// The running task stops or goes on counting its time. A thread's own body counts none.
void pl_pause_task(pl_task *task);
void pl_resume_task(pl_task *task);
// Before its body, and once it and its children have ended.
void pl_start_path(pl_task *task);
void pl_end_path(pl_task *task);
// The member's task has waited for something with this path.
void pl_join_path(pl_member *member, const double *path);
