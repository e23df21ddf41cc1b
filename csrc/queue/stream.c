// Work that is queued on one lane with none on another in between is a batch. An event ends each
// batch, so a program that keeps to one stream records none.
#include "queue/stream.h"

#include "queue/queues.h"
#include "queue/work.h"

#include <stdlib.h>

enum { MARKS = 32 };

typedef struct {
  void *handle;
  int streams;             // that are open on it
  uint64_t ended;          // batches count from 1
  uint64_t seen[PL_LANES]; // the last batch of each lane that this one has waited for
  void *marks[MARKS];      // the events that ended the latest batches
  pl_uses history;
} lane;

typedef struct {
  pthread_mutex_t lock;
  lane *lanes[PL_LANES];
  lane *busy; // the one whose batch has not ended
} traffic;

static traffic all_traffic[PL_MAX_DEVICES] = {
    [0 ... PL_MAX_DEVICES - 1] = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP}};

thread_local pl_stream pl_thread_stream;

// ---- Streams

static pl_status open_lane(pl_device *device, lane **out) {
  lane *made = calloc(1, sizeof *made);
  if (!made) return pl_out_of_memory();
  pl_status status = device->queues ? device->queues->new_stream(device, &made->handle) : PL_OK;
  if (status == PL_OK)
    *out = made;
  else
    free(made);
  return status;
}

static int streams_on(const lane *self) { return self ? self->streams : 0; }

pl_status pl_stream_open(pl_stream *stream, pl_device *device) {
  pl_start_queues();
  traffic *own = &all_traffic[device->index];
  pthread_mutex_lock(&own->lock);
  int best = 1;
  for (int i = 2; i < PL_LANES; i++)
    if (streams_on(own->lanes[i]) < streams_on(own->lanes[best])) best = i;
  pl_status status = own->lanes[best] ? PL_OK : open_lane(device, &own->lanes[best]);
  if (status == PL_OK) {
    own->lanes[best]->streams++;
    *stream = (pl_stream){device, best, own->lanes[best]->handle, false};
  }
  pthread_mutex_unlock(&own->lock);
  return status;
}

void pl_stream_close(pl_stream *stream) {
  traffic *own = &all_traffic[stream->device->index];
  pthread_mutex_lock(&own->lock);
  own->lanes[stream->lane]->streams--;
  pthread_mutex_unlock(&own->lock);
  *stream = (pl_stream){};
}

pl_status pl_stream_sync(const pl_stream *stream) {
  PL_TRY(pl_refuse_recording("wait for a stream"));
  pl_device *device = stream->device;
  return device->queues ? device->queues->sync_stream(device, stream->handle) : PL_OK;
}

pl_status pl_sync_lanes(pl_device *device) {
  traffic *own = &all_traffic[device->index];
  for (int i = 1; i < PL_LANES; i++) {
    pthread_mutex_lock(&own->lock);
    const lane *next = own->lanes[i];
    pthread_mutex_unlock(&own->lock);
    if (!next) break;
    PL_TRY(pl_stream_sync(&(pl_stream){device, i, next->handle, false}));
  }
  return PL_OK;
}

pl_status pl_check_stream(const pl_stream *stream, const pl_device *device, const char *work) {
  if (stream->device == device) return PL_OK;
  return pl_fail("cannot put %s of %s in a stream of %s; make one with par.cuda.stream(\"%s\")",
                 work, device->name, stream->device->name, device->name);
}

// ---- Order

static pl_status end_batch(pl_device *device, lane *self) {
  void **mark = &self->marks[(self->ended + 1) % MARKS];
  if (!*mark) PL_TRY(device->queues->new_event(device, false, mark));
  PL_TRY(device->queues->record(device, *mark, self->handle));
  self->ended++;
  return PL_OK;
}

// The latest batch after `seen` that clashes with the uses, or 0.
static uint64_t last_clash(const lane *other, uint64_t seen, const pl_uses *uses) {
  const pl_use *past = other->history.use;
  for (int i = other->history.count - 1; i >= 0 && past[i].batch > seen; i--)
    if (pl_uses_clash_any(uses, &past[i])) return past[i].batch;
  return 0;
}

static pl_status await_clashes(pl_device *device, traffic *own, lane *self, const pl_uses *uses) {
  if (own->busy && own->busy != self) PL_TRY(end_batch(device, own->busy));
  own->busy = self;
  for (int i = 1; i < PL_LANES && own->lanes[i]; i++) {
    const lane *other = own->lanes[i];
    uint64_t batch = other == self ? 0 : last_clash(other, self->seen[i], uses);
    if (!batch) continue;
    if (batch + MARKS <= other->ended) batch = other->ended - MARKS + 1;
    PL_TRY(device->queues->wait(device, self->handle, other->marks[batch % MARKS]));
    self->seen[i] = batch;
  }
  for (int i = 0; i < uses->count; i++) {
    pl_use use = uses->use[i];
    use.batch = self->ended + 1;
    pl_uses_add(&self->history, use);
  }
  return PL_OK;
}

pl_status pl_run_in_order(pl_device *device, const pl_uses *uses, pl_work *work, void *data) {
  if (!device->queues || !pl_is_in_stream(device) || pl_thread_stream.captures)
    return work(device, data);
  traffic *own = &all_traffic[device->index];
  // Held during the work, or another thread could end the batch before the work was in it.
  pthread_mutex_lock(&own->lock);
  pl_status status = await_clashes(device, own, own->lanes[pl_thread_stream.lane], uses);
  if (status == PL_OK) status = work(device, data);
  pthread_mutex_unlock(&own->lock);
  return status;
}
