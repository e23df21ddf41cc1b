// Times the work that passes the gate, for par.profile. A GPU's work is timed by events in its
// stream, so tracing makes nothing wait.
#pragma once

#include "queue/stream.h"

typedef struct pl_trace pl_trace;

// Work of one kind from one line. Its strings last as long as the process.
typedef struct {
  const char *origin, *kind;
  const pl_device *device; // or nullptr
  int64_t count, bytes;
  double seconds;
} pl_trace_row;

typedef struct {
  const pl_trace_row *row;
  double start, seconds; // from the trace's start
  int64_t bytes;
  int thread;
  int lane; // of a device that runs by itself, or -1 for the thread's own time
} pl_trace_span;

// Later spans count in their rows alone.
constexpr int PL_MAX_SPANS = 200'000;

// What makes a thread's work part of a trace. It starts zeroed.
typedef struct {
  pl_trace *trace;
  int thread;
  const char *(*locate)(void *context); // gives the running line, through pl_trace_text
  void *context;
  const char *origin; // of the expression that is being computed, or nullptr
  const char *kind;   // of the job that is being run, and its bytes if they are known
  int64_t bytes;
} pl_tracer;

extern thread_local pl_tracer pl_thread_tracer;

static inline bool pl_is_tracing() { return pl_uses_queues() && pl_thread_tracer.trace; }

// nullptr when memory has run out.
pl_trace *pl_trace_new();
// Waits for the devices. Then the spans and rows are complete, until pl_trace_free.
pl_status pl_trace_end(pl_trace *trace);
const pl_trace_span *pl_trace_spans(const pl_trace *trace, int *count);
const pl_trace_row *pl_trace_row_at(const pl_trace *trace, int number);
void pl_trace_free(pl_trace *trace);

// A copy that lasts as long as the process, and is the same for equal texts.
const char *pl_trace_text(const char *text);

// These are for a thread that is tracing.

// As pl_run_in_order. `kind` is nullptr for a job's kernel.
pl_status pl_run_traced(pl_device *device, const pl_uses *uses, const char *kind, pl_work *work,
                        void *data);
// What the thread itself has done since `start`, by pl_seconds. `origin` may be nullptr.
void pl_trace_note(const char *origin, const char *kind, double start, int64_t bytes);
