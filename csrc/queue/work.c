#include "queue/work.h"

#include "core/util.h"
#include "ir/job.h"
#include "queue/graph.h"
#include "queue/pinned.h"
#include "queue/trace.h"

#include <stdlib.h>
#include <string.h>

static thread_local pl_uses coming;

void pl_will_use(const void *data, size_t bytes, bool written) {
  pl_uses_add(&coming, pl_use_of(data, bytes, written));
}

pl_status pl_submit_using(pl_device *device, const pl_uses *uses, const pl_action *action,
                          void *data) {
  if (pl_thread_keeper) return pl_graph_add(device, uses, action, data);
  // The host goes on with work of its own inside any stream.
  if (device->addressable)
    PL_TRY(pl_await_copies(uses));
  else if (pl_thread_stream.device)
    PL_TRY(pl_check_stream(&pl_thread_stream, device, "work"));
  if (pl_is_tracing()) return pl_run_traced(device, uses, action->kind, action->run, data);
  return pl_run_in_order(device, uses, action->run, data);
}

pl_status pl_submit(pl_device *device, const pl_action *action, void *data) {
  pl_uses uses; // a copy, since the work may submit more
  uses.count = coming.count;
  memcpy(uses.use, coming.use, (size_t)coming.count * sizeof(pl_use));
  coming.count = 0;
  return pl_submit_using(device, &uses, action, data);
}

void *pl_duplicate(const void *data, size_t size, size_t room) {
  void *copy = malloc(size + room);
  return copy ? memcpy(copy, data, size) : nullptr;
}

pl_status pl_refuse_recording(const char *doing) {
  if (!pl_is_recording()) return PL_OK;
  return pl_fail("cannot %s while a graph is recorded, as nothing runs until g:launch(); "
                 "keep results in arrays, and read those afterwards",
                 doing);
}

pl_aside pl_step_aside() {
  pl_aside aside = {pl_thread_keeper, pl_thread_stream};
  pl_step_back((pl_aside){});
  return aside;
}

void pl_step_back(pl_aside aside) {
  pl_thread_keeper = aside.keeper;
  pl_thread_stream = aside.stream;
}

pl_status pl_sync_own_stream(pl_device *device) { return device->own_backend->sync(device); }

// ---- Copies

typedef struct {
  void *to;
  const void *from; // nullptr for zeros
  size_t bytes;
  pl_direction direction;
} move;

static pl_status run_move(pl_device *device, void *data) {
  const move *self = data;
  const pl_backend *backend = device->own_backend;
  return self->from ? backend->copy(device, self->to, self->from, self->bytes, self->direction)
                    : backend->zero(device, self->to, self->bytes);
}

static void *keep_move(const void *data) { return pl_duplicate(data, sizeof(move), 0); }

// What comes from the host, such as a table's numbers, is a constant of the graph.
static pl_status record_constant(pl_device *device, move what) {
  pl_buffer *constant;
  PL_TRY(pl_buffer_new(device, (int64_t)what.bytes, &constant)); // which the graph keeps
  pl_aside aside = pl_step_aside();
  pl_status status =
      device->backend->copy(device, constant->data, what.from, what.bytes, PL_TO_DEVICE);
  pl_step_back(aside);
  if (status == PL_OK)
    status = device->backend->copy(device, what.to, constant->data, what.bytes, PL_WITHIN_DEVICE);
  pl_buffer_release(constant);
  return status;
}

static pl_status copy(pl_device *device, void *to, const void *from, size_t bytes,
                      pl_direction direction) {
  static const pl_action filling = {run_move, keep_move, .kind = "fill"},
                         copying = {run_move, keep_move, .kind = "copy"},
                         crossing = {run_move, keep_move, .kind = "transfer"};
  move what = {to, from, bytes, direction};
  if (direction == PL_TO_HOST) PL_TRY(pl_refuse_recording("read a value"));
  if (direction == PL_TO_DEVICE && pl_thread_keeper) return record_constant(device, what);
  if (direction != PL_WITHIN_DEVICE)
    PL_TRY(pl_await_bytes(direction == PL_TO_HOST ? to : from, bytes, direction == PL_TO_HOST));
  pl_uses uses;
  uses.count = 0;
  if (direction != PL_TO_HOST) pl_uses_add(&uses, pl_use_of(to, bytes, true));
  if (direction != PL_TO_DEVICE && from) pl_uses_add(&uses, pl_use_of(from, bytes, false));
  const pl_action *action = !from ? &filling : direction == PL_WITHIN_DEVICE ? &copying : &crossing;
  return pl_submit_using(device, &uses, action, &what);
}

static pl_status zero(pl_device *device, void *data, size_t bytes) {
  return copy(device, data, nullptr, bytes, PL_WITHIN_DEVICE);
}

// ---- Jobs

static void use_operand(const pl_job *job, int k) {
  int64_t low = 0, high = 0, size = pl_dtype_size(job->type[k]);
  for (int i = 0; i < job->axes; i++) {
    int64_t reach = job->axis[i].stride[k] * (job->axis[i].extent - 1);
    low += pl_min(reach, 0);
    high += pl_max(reach, 0);
  }
  pl_will_use((char *)job->data[k] + low * size, (size_t)((high - low + 1) * size), k == PL_OUTPUT);
}

static pl_status run_job(pl_device *device, void *job) {
  return device->own_backend->run(device, job);
}

static size_t book_size(const pl_catalogue *catalogue, int book) {
  size_t size = 0;
  for (int i = 0; i < catalogue->book[book].count; i++)
    size += strlen(catalogue->book[book].messages + size) + 1;
  return size;
}

static void *keep_job(const void *data) {
  const pl_job *job = data;
  size_t code = (size_t)job->ir.count * sizeof *job->ir.code, room = code;
  for (int i = 0; i < job->messages.books; i++) room += book_size(&job->messages, i);
  pl_job *kept = pl_duplicate(job, sizeof *job, room);
  if (!kept) return nullptr;
  kept->ir.code = memcpy(kept + 1, job->ir.code, code);
  char *next = (char *)(kept + 1) + code;
  for (int i = 0; i < job->messages.books; i++) {
    kept->messages.book[i].messages = next;
    next = mempcpy(next, job->messages.book[i].messages, book_size(&job->messages, i));
  }
  return kept;
}

static const char *kind_of(const pl_job *job) {
  if (job->script) return "kernel";
  if (job->stencil.planes) return "stencil";
  if (job->is_loop) return "loop";
  if (job->scan.carried) return "scan";
  return job->bins ? "histogram" : job->fields ? "reduction" : "map";
}

static pl_status run(pl_device *device, pl_job *job) {
  static const pl_action action = {.run = run_job, .keep = keep_job, .waits = true};
  if (job->to_host) PL_TRY(pl_refuse_recording("reduce to a Lua value"));
  for (int k = job->to_host ? PL_FIRST_INPUT : 0; k < job->operands; k++)
    if (job->data[k] && !job->is_loop) use_operand(job, k);
  // A GPU's back end submits the launch itself, once it has the kernel and its scratch memory.
  bool is_whole = device->addressable || (pl_thread_keeper && job->traits & PL_SPEAKS);
  pl_tracer *tracer = pl_is_tracing() ? &pl_thread_tracer : &(pl_tracer){};
  tracer->kind = kind_of(job);
  tracer->bytes = !tracer->trace || job->script || job->is_loop ? -1 : pl_job_traffic(job);
  pl_status status = is_whole ? pl_submit(device, &action, job) : run_job(device, job);
  tracer->kind = nullptr;
  tracer->bytes = -1;
  return status;
}

// ---- The table

static pl_status sync_all(pl_device *device) {
  PL_TRY(pl_refuse_recording("wait for the device"));
  pl_aside aside = pl_step_aside();
  pl_status status = pl_sync_lanes(device);
  if (status == PL_OK) status = pl_sync_own_stream(device);
  pl_step_back(aside);
  return status == PL_OK && device->addressable ? pl_await_bytes(nullptr, SIZE_MAX, true) : status;
}

static pl_status allocate(pl_device *device, size_t bytes, void **data) {
  return device->own_backend->allocate(device, bytes, data);
}

static void release(pl_device *device, void *data) { device->own_backend->release(device, data); }

static pl_status print(pl_device *device, pl_job *job, FILE *out) {
  return device->own_backend->print(device, job, out);
}

void pl_start_queues() {
  static const pl_backend gate = {allocate, release, zero, copy, sync_all, run, print};
  pl_queues_in_use = true;
  pl_devices_interpose(&gate);
}
