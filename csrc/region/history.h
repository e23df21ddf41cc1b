// The uses of finished tasks, each with the longest path of a task that had it.
#pragma once

#include "region/tasks.h"

// A history is a pointer, which starts as nullptr. Without memory, a use is left out.
void pl_history_add(struct pl_past_use **history, const pl_task_use *use, double path);
// The longest path among the uses that conflict with this one, or `path` if that is longer.
double pl_history_longest(const struct pl_past_use *history, const pl_task_use *use, double path);
void pl_history_free(struct pl_past_use *history);
