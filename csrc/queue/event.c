#include "queue/event.h"

#include "queue/queues.h"
#include "queue/work.h"

pl_status pl_event_open(pl_event *event, pl_device *device) {
  *event = (pl_event){};
  if (device->queues) PL_TRY(device->queues->new_event(device, true, &event->handle));
  event->device = device;
  return PL_OK;
}

void pl_event_close(pl_event *event) {
  if (event->handle) event->device->queues->free_event(event->device, event->handle);
  *event = (pl_event){};
}

pl_status pl_event_record(pl_event *event) {
  PL_TRY(pl_refuse_recording("record an event"));
  pl_device *device = event->device;
  if (pl_thread_stream.device) PL_TRY(pl_check_stream(&pl_thread_stream, device, "an event"));
  if (event->handle)
    PL_TRY(device->queues->record(device, event->handle, pl_stream_handle(device)));
  else
    clock_gettime(CLOCK_MONOTONIC, &event->time);
  event->is_recorded = true;
  return PL_OK;
}

pl_status pl_event_precede(const pl_event *event, const pl_stream *stream) {
  PL_TRY(pl_refuse_recording("wait for an event"));
  pl_device *device = event->device;
  PL_TRY(pl_check_stream(stream, device, "an event"));
  return event->handle ? device->queues->wait(device, stream->handle, event->handle) : PL_OK;
}

pl_status pl_event_sync(const pl_event *event) {
  PL_TRY(pl_refuse_recording("wait for an event"));
  return event->handle ? event->device->queues->sync_event(event->device, event->handle) : PL_OK;
}

pl_status pl_event_elapsed(const pl_event *earlier, const pl_event *later, double *seconds) {
  pl_device *device = earlier->device;
  if (later->device != device)
    return pl_fail("elapsed: expected events of one device, got %s and %s", device->name,
                   later->device->name);
  if (!earlier->is_recorded || !later->is_recorded)
    return pl_fail("elapsed: the %s event has not been recorded; call its :record() first",
                   earlier->is_recorded ? "second" : "first");
  PL_TRY(pl_event_sync(earlier));
  PL_TRY(pl_event_sync(later));
  if (device->queues) {
    float milliseconds;
    PL_TRY(device->queues->elapsed(device, earlier->handle, later->handle, &milliseconds));
    *seconds = 1e-3 * milliseconds;
  } else {
    *seconds = (double)(later->time.tv_sec - earlier->time.tv_sec) +
               1e-9 * (double)(later->time.tv_nsec - earlier->time.tv_nsec);
  }
  return PL_OK;
}
