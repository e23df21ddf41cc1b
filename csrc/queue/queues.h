// The calls of a device whose work goes on after the call that asked for it. Other devices have no
// such table. Streams and events are the driver's handles; the default stream is nullptr.
#pragma once

#include "queue/stream.h"

struct pl_queues {
  // Work in the default stream follows all earlier work in these, and precedes all later work.
  pl_status (*new_stream)(pl_device *device, void **stream);
  pl_status (*sync_stream)(pl_device *device, void *stream);
  pl_status (*wait)(pl_device *device, void *stream, void *event);

  pl_status (*new_event)(pl_device *device, bool timed, void **event);
  pl_status (*free_event)(pl_device *device, void *event);
  pl_status (*record)(pl_device *device, void *event, void *stream);
  pl_status (*sync_event)(pl_device *device, void *event);
  // Both have been reached.
  pl_status (*elapsed)(pl_device *device, void *earlier, void *later, float *milliseconds);

  pl_status (*new_pinned)(pl_device *device, size_t bytes, void **data);
  pl_status (*free_pinned)(pl_device *device, void *data);
  // As the back end's copy, to or from pinned memory, but it does not wait.
  pl_status (*start_copy)(pl_device *device, void *to, const void *from, size_t bytes,
                          pl_direction direction);

  // Makes a graph of all that `work` queues, none of which runs.
  pl_status (*capture)(pl_device *device, pl_work *work, void *data, void **graph);
  pl_status (*launch_graph)(pl_device *device, void *graph);
  pl_status (*free_graph)(pl_device *device, void *graph);
};
