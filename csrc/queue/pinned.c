#include "queue/pinned.h"

#include "core/host.h"
#include "core/util.h"
#include "queue/graph.h"
#include "queue/queues.h"

#include <stdlib.h>
#include <string.h>

// ---- Copies in flight

typedef struct {
  pl_use use;
  pl_device *device;
  void *event;
} flight;

enum { MAX_FLIGHTS = 256 };
static flight flights[MAX_FLIGHTS]; // oldest first
static atomic_int flight_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// A GPU's fault is reported once: the memory is the host's again either way.
static pl_status land(int at) {
  flight landed = flights[at];
  pl_status status = landed.device->queues->sync_event(landed.device, landed.event);
  if (status == PL_OK) status = landed.device->queues->free_event(landed.device, landed.event);
  memmove(&flights[at], &flights[at + 1], (size_t)(--flight_count - at) * sizeof(flight));
  return status;
}

// A device's own streams are put in order without the host, so its copies are `exempt`.
static pl_status await_flights(const pl_use *uses, int count, const pl_device *exempt) {
  if (flight_count == 0) return PL_OK;
  pl_status status = PL_OK;
  pthread_mutex_lock(&lock);
  for (int k = 0; k < count; k++)
    for (int i = flight_count - 1; i >= 0; i--)
      if (flights[i].device != exempt && pl_uses_clash(&uses[k], &flights[i].use) &&
          land(i) != PL_OK)
        status = PL_FAILED;
  pthread_mutex_unlock(&lock);
  return status;
}

pl_status pl_await_copies(const pl_uses *uses) {
  return await_flights(uses->use, uses->count, nullptr);
}

pl_status pl_await_bytes(const void *data, size_t bytes, bool written) {
  pl_use use = pl_use_of(data, bytes, written);
  return await_flights(&use, 1, nullptr);
}

static pl_status take_off(pl_device *device, pl_use use) {
  if (flight_count == MAX_FLIGHTS) PL_TRY(land(0));
  flight *next = &flights[flight_count];
  *next = (flight){use, device, nullptr};
  PL_TRY(device->queues->new_event(device, false, &next->event));
  flight_count++;
  return device->queues->record(device, next->event, pl_stream_handle(device));
}

pl_status pl_fly(pl_device *device, const pl_uses *host, pl_work *work, void *data) {
  if (host->count == 0 || pl_thread_stream.captures) return work(device, data);
  PL_TRY(await_flights(host->use, host->count, device));
  pl_status status = work(device, data);
  if (!device->queues) return status;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < host->count && status == PL_OK; i++) status = take_off(device, host->use[i]);
  pthread_mutex_unlock(&lock);
  return status;
}

// ---- Copying

typedef struct {
  void *to;
  const void *from;
  size_t bytes;
  pl_direction direction;
} transfer;

static pl_use host_side(const transfer *self) {
  bool written = self->direction == PL_TO_HOST;
  return pl_use_of(written ? self->to : self->from, self->bytes, written);
}

static pl_status start_transfer(pl_device *device, void *data) {
  const transfer *self = data;
  return (device->queues ? device->queues->start_copy : device->own_backend->copy)(
      device, self->to, self->from, self->bytes, self->direction);
}

static pl_status run_transfer(pl_device *device, void *data) {
  return pl_fly(device, &(pl_uses){1, {host_side(data)}}, start_transfer, data);
}

static void *keep_transfer(const void *data) { return pl_duplicate(data, sizeof(transfer), 0); }

pl_status pl_pinned_copy(pl_device *device, void *to, const void *from, size_t bytes,
                         pl_direction direction) {
  static const pl_action action = {.run = run_transfer, .keep = keep_transfer, .kind = "transfer"};
  transfer what = {to, from, bytes, direction};
  if (pl_is_recording()) pl_graph_reaches_host(host_side(&what));
  pl_uses uses = {2, {pl_use_of(to, bytes, true), pl_use_of(from, bytes, false)}};
  return pl_submit_using(device, &uses, &action, &what);
}

// ---- Memory

typedef struct {
  pl_buffer buffer; // first, so that `give_back` can cast its argument
  pl_device *gpu;
} pinned;

static void give_back(pl_buffer *buffer) {
  pl_device *gpu = ((pinned *)buffer)->gpu;
  pl_await_bytes(buffer->data, (size_t)buffer->bytes, true);
  if (gpu->queues)
    gpu->queues->free_pinned(gpu, buffer->data);
  else
    pl_host_release(gpu, buffer->data);
  pl_pool_count(buffer->device, -buffer->bytes);
  free(buffer);
}

bool pl_is_pinned(const pl_buffer *buffer) { return buffer->give_back == give_back; }

pl_status pl_pinned_new(pl_device *cpu, pl_device *gpu, int64_t bytes, pl_buffer **out) {
  pl_start_queues();
  if (bytes > cpu->memory - cpu->pool.in_use)
    return pl_fail_memory("out of memory on cpu: asked for %.1f MiB of pinned memory",
                          (double)bytes / 0x1p20);
  pinned *made = malloc(sizeof *made);
  if (!made) return pl_out_of_memory();
  void *data;
  size_t size = (size_t)pl_max(bytes, 1);
  pl_status status = (gpu->queues ? gpu->queues->new_pinned : pl_host_allocate)(gpu, size, &data);
  if (status != PL_OK) {
    free(made);
    return status;
  }
  *made = (pinned){
      {.references = 1, .device = cpu, .data = data, .bytes = bytes, .give_back = give_back}, gpu};
  pl_pool_count(cpu, bytes);
  *out = &made->buffer;
  return pl_host_zero(cpu, data, size);
}
