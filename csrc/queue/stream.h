// Streams, and the waits between them that keep each array's uses in the program's order.
#pragma once

#include "core/device.h"
#include "core/keeper.h"
#include "queue/uses.h"

// A lane is a stream of the driver's, which lasts as long as the process. Lane 0 is the default
// stream: the driver itself orders it with all others. Streams past the last lane share lanes.
enum { PL_LANES = 33 };

typedef struct {
  pl_device *device; // nullptr once it is closed
  int lane;
  void *handle;  // the driver's
  bool captures; // it only turns calls into a graph's nodes
} pl_stream;

// Where this thread's work goes. Its device is nullptr outside any stream.
extern thread_local pl_stream pl_thread_stream;

pl_status pl_stream_open(pl_stream *stream, pl_device *device);
// Its queued work still runs, and later work still waits for that.
void pl_stream_close(pl_stream *stream);
pl_status pl_stream_sync(const pl_stream *stream);
// Waits for all of the device's lanes but the default one.
pl_status pl_sync_lanes(pl_device *device);

// Fails unless the stream is one of the device's. `work` completes "cannot put ...".
pl_status pl_check_stream(const pl_stream *stream, const pl_device *device, const char *work);

static inline bool pl_is_in_stream(const pl_device *device) {
  return pl_uses_queues() && pl_thread_stream.device == device;
}

// The driver's stream for this thread's work on the device.
static inline void *pl_stream_handle(const pl_device *device) {
  return pl_is_in_stream(device) ? pl_thread_stream.handle : nullptr;
}

typedef pl_status pl_work(pl_device *device, void *data);

// Makes this thread's stream wait for all other streams' work that clashes with `uses`, and then
// queues the work there.
pl_status pl_run_in_order(pl_device *device, const pl_uses *uses, pl_work *work, void *data);
