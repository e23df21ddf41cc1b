// The gate that all work passes once pl_uses_queues() holds: it is recorded in a graph, or put in
// order and run. Back ends' calls come here by themselves; other launches call pl_submit.
#pragma once

#include "queue/stream.h"

// Sets pl_queues_in_use, and puts the gate in front of every device's back end.
void pl_start_queues();

// Says that the next work which this thread submits reaches these bytes.
void pl_will_use(const void *data, size_t bytes, bool written);

typedef struct {
  pl_work *run;
  // Copies the data, and all that it points to, into one block from malloc.
  void *(*keep)(const void *data);
  const char *kind;         // as a profile shows it; nullptr for a job's kernel
  bool waits;               // it waits for the device, so it cannot be part of a CUDA graph
  void (*drop)(void *kept); // or nullptr: lets go of what the block holds, before that is freed
} pl_action;

pl_status pl_submit(pl_device *device, const pl_action *action, void *data);
// The same with uses of its own, leaving those of pl_will_use for later.
pl_status pl_submit_using(pl_device *device, const pl_uses *uses, const pl_action *action,
                          void *data);
// For `keep`: a copy of the data with room after it, or nullptr.
void *pl_duplicate(const void *data, size_t size, size_t room);

// Fails if this thread is recording a graph. `doing` completes "cannot ...".
pl_status pl_refuse_recording(const char *doing);

// Work between these two is not recorded, and goes to the default stream. It is for what must
// happen once and now, such as loading a module.
typedef struct {
  pl_keeper *keeper;
  pl_stream stream;
} pl_aside;
pl_aside pl_step_aside();
void pl_step_back(pl_aside aside);

// Waits for this thread's stream alone.
pl_status pl_sync_own_stream(pl_device *device);
