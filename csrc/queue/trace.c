#include "queue/trace.h"

#include "core/cache.h"
#include "core/util.h"
#include "queue/event.h"
#include "queue/work.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

thread_local pl_tracer pl_thread_tracer;

// Work whose times are not known yet.
typedef struct {
  pl_trace_span span;
  pl_event start, end; // closed on the host, where `span` has the times
} timing;

constexpr int MOST_IN_FLIGHT = 1024;

struct pl_trace {
  pthread_mutex_t lock;
  double start;
  pl_status status; // of the first thing that could not be recorded
  struct {
    pl_event event;
    double time;
  } zero[PL_MAX_DEVICES]; // ties each device's clock to the host's
  timing in_flight[MOST_IN_FLIGHT];
  int64_t queued, resolved;
  void *row_tree;
  pl_trace_row **rows;
  pl_trace_span *spans;
  int row_count, span_count;
};

static int compare_texts(const void *a, const void *b) { return strcmp(a, b); }

const char *pl_trace_text(const char *text) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static void *texts;
  pthread_mutex_lock(&lock);
  char **found = tfind(text, &texts, compare_texts), *copy = found ? nullptr : strdup(text);
  if (copy && !(found = tsearch(copy, &texts, compare_texts))) free(copy);
  const char *kept = found ? *found : "";
  pthread_mutex_unlock(&lock);
  return kept;
}

// ---- Recording. The trace's lock is held.

static int compare_rows(const void *a, const void *b) {
  return memcmp(a, b, offsetof(pl_trace_row, count));
}

// Doubles a list whose length has reached a power of two.
static bool make_room(void *list, int count, size_t size) {
  void *more =
      count & (count - 1) ? *(void **)list : realloc(*(void **)list, (2 * count + 1) * size);
  if (more) *(void **)list = more;
  return more != nullptr;
}

static pl_trace_row *find_row(pl_trace *trace, pl_trace_row key) {
  pl_trace_row **found = tfind(&key, &trace->row_tree, compare_rows);
  if (found) return *found;
  pl_trace_row *made = pl_duplicate(&key, sizeof key, 0);
  if (made && make_room(&trace->rows, trace->row_count, sizeof made) &&
      tsearch(made, &trace->row_tree, compare_rows))
    return trace->rows[trace->row_count++] = made;
  free(made);
  trace->status = PL_NO_MEMORY;
  return nullptr;
}

static void add_span(pl_trace *trace, pl_trace_span span) {
  pl_trace_row *row = (pl_trace_row *)span.row;
  row->count++;
  row->bytes += span.bytes;
  row->seconds += span.seconds;
  if (trace->span_count == PL_MAX_SPANS) return;
  if (make_room(&trace->spans, trace->span_count, sizeof span))
    trace->spans[trace->span_count++] = span;
  else
    trace->status = PL_NO_MEMORY;
}

static void resolve_oldest(pl_trace *trace) {
  timing *oldest = &trace->in_flight[trace->resolved++ % MOST_IN_FLIGHT];
  auto zero = &trace->zero[oldest->start.device->index];
  pl_status status = pl_event_elapsed(&oldest->start, &oldest->end, &oldest->span.seconds);
  if (status == PL_OK) status = pl_event_elapsed(&zero->event, &oldest->start, &oldest->span.start);
  oldest->span.start += zero->time - trace->start;
  if (status == PL_OK) add_span(trace, oldest->span);
  if (status != PL_OK) trace->status = status;
  pl_event_close(&oldest->start);
  pl_event_close(&oldest->end);
}

// Takes over the timing's events.
static void record(pl_trace_row key, timing *done) {
  const pl_tracer *tracer = &pl_thread_tracer;
  pl_trace *trace = tracer->trace;
  if (!key.origin) key.origin = tracer->origin ? tracer->origin : tracer->locate(tracer->context);
  key.kind = pl_trace_text(key.kind);
  done->span.thread = tracer->thread;
  pthread_mutex_lock(&trace->lock);
  done->span.row = find_row(trace, key);
  if (!done->span.row) {
    pl_event_close(&done->start);
    pl_event_close(&done->end);
  } else if (done->start.device) {
    if (trace->queued - trace->resolved == MOST_IN_FLIGHT) resolve_oldest(trace);
    trace->in_flight[trace->queued++ % MOST_IN_FLIGHT] = *done;
  } else {
    done->span.start -= trace->start;
    add_span(trace, done->span);
  }
  pthread_mutex_unlock(&trace->lock);
}

void pl_trace_note(const char *origin, const char *kind, double start, int64_t bytes) {
  record((pl_trace_row){.origin = origin, .kind = kind},
         &(timing){.span = {.start = start, .seconds = pl_seconds() - start, bytes, .lane = -1}});
}

// ---- Work

static thread_local timing *running;

static pl_status start_timing(timing *self) {
  self->span.start = pl_seconds();
  return self->start.device ? pl_event_record(&self->start) : PL_OK;
}

// Work that has had to get its kernel first is timed from here.
static void after_loading(const char *kind, double start) {
  if (!pl_is_tracing()) return;
  if (kind) pl_trace_note(nullptr, kind, start, 0);
  if (running && !pl_thread_stream.captures) start_timing(running);
}

static pl_status tie_clocks(pl_trace *trace, pl_device *device) {
  auto zero = &trace->zero[device->index];
  if (zero->event.is_recorded) return PL_OK;
  if (!zero->event.device) PL_TRY(pl_event_open(&zero->event, device));
  PL_TRY(pl_event_record(&zero->event));
  PL_TRY(pl_event_sync(&zero->event));
  zero->time = pl_seconds();
  return PL_OK;
}

static pl_status open_events(timing *self, pl_device *device) {
  pl_trace *trace = pl_thread_tracer.trace;
  pthread_mutex_lock(&trace->lock);
  pl_status status = tie_clocks(trace, device);
  pthread_mutex_unlock(&trace->lock);
  PL_TRY(status);
  self->span.lane = pl_is_in_stream(device) ? pl_thread_stream.lane : 0;
  PL_TRY(pl_event_open(&self->start, device));
  return pl_event_open(&self->end, device);
}

typedef struct {
  pl_work *work;
  void *data;
} call;

static pl_status run_timed(pl_device *device, void *data) {
  const call *self = data;
  PL_TRY(start_timing(running));
  PL_TRY(self->work(device, self->data));
  running->span.seconds = pl_seconds() - running->span.start;
  return running->end.device ? pl_event_record(&running->end) : PL_OK;
}

static int64_t take_bytes(const pl_uses *uses, const char *kind) {
  pl_tracer *tracer = &pl_thread_tracer;
  int64_t bytes = 0;
  if (!kind && tracer->bytes >= 0) { // of a job's kernels, the first has them all
    bytes = tracer->bytes;
    tracer->bytes = 0;
    return bytes;
  }
  // A transfer may name both of its ends.
  int count = kind && strcmp(kind, "transfer") == 0 ? (int)pl_min(uses->count, 1) : uses->count;
  for (int i = 0; i < count; i++) bytes += (int64_t)(uses->use[i].end - uses->use[i].start);
  return bytes;
}

pl_status pl_run_traced(pl_device *device, const pl_uses *uses, const char *kind, pl_work *work,
                        void *data) {
  if (running) return pl_run_in_order(device, uses, work, data);
  timing self = {.span = {.bytes = take_bytes(uses, kind), .lane = -1}};
  pl_status status = device->queues ? open_events(&self, device) : PL_OK;
  running = &self;
  if (status == PL_OK) status = pl_run_in_order(device, uses, run_timed, &(call){work, data});
  running = nullptr;
  if (!kind) kind = pl_thread_tracer.kind ? pl_thread_tracer.kind : "kernel";
  if (status == PL_OK) {
    record((pl_trace_row){.kind = kind, .device = device}, &self);
  } else {
    pl_event_close(&self.start);
    pl_event_close(&self.end);
  }
  return status;
}

// ---- Traces

pl_trace *pl_trace_new() {
  pl_trace *trace = calloc(1, sizeof *trace);
  if (!trace) return nullptr;
  pl_start_queues();
  pl_after_loading = after_loading;
  pthread_mutex_init(&trace->lock, nullptr);
  trace->start = pl_seconds();
  return trace;
}

pl_status pl_trace_end(pl_trace *trace) {
  while (trace->resolved < trace->queued) resolve_oldest(trace);
  return trace->status == PL_NO_MEMORY ? pl_out_of_memory() : trace->status;
}

const pl_trace_span *pl_trace_spans(const pl_trace *trace, int *count) {
  *count = trace->span_count;
  return trace->spans;
}

const pl_trace_row *pl_trace_row_at(const pl_trace *trace, int number) {
  return number < trace->row_count ? trace->rows[number] : nullptr;
}

void pl_trace_free(pl_trace *trace) {
  if (!trace) return;
  pl_trace_end(trace);
  for (int i = 0; i < PL_MAX_DEVICES; i++) pl_event_close(&trace->zero[i].event);
  tdestroy(trace->row_tree, free);
  free((void *)trace->rows);
  free(trace->spans);
  pthread_mutex_destroy(&trace->lock);
  free(trace);
}
