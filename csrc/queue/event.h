// A place in a device's work, and the time when it was reached.
#pragma once

#include "queue/stream.h"

#include <time.h>

typedef struct {
  pl_device *device; // nullptr once it is closed
  bool is_recorded;
  void *handle;         // on a device that has queues
  struct timespec time; // on any other
} pl_event;

pl_status pl_event_open(pl_event *event, pl_device *device);
void pl_event_close(pl_event *event);

pl_status pl_event_record(pl_event *event);
// Makes the stream's later work wait for the event.
pl_status pl_event_precede(const pl_event *event, const pl_stream *stream);
pl_status pl_event_sync(const pl_event *event);
// Waits for both.
pl_status pl_event_elapsed(const pl_event *earlier, const pl_event *later, double *seconds);
