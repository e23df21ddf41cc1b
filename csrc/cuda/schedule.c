// Runs jobs on a GPU, and brings back results and faults.
#include "cuda/schedule.h"

#include "core/cache.h"
#include "cuda/count.h"
#include "cuda/gpu.h"
#include "cuda/prefix.h"
#include "cuda/schedule_plan.h"
#include "cuda/stencil.h"
#include "queue/work.h"

#include "cuda/kernels/channel.h" // after the job, whose reports it uses

#include <stdlib.h>
#include <string.h>

// Kernels write here over the bus, which is faster than any copy that the host could ask for.
typedef struct {
  _Atomic uint64_t half[PL_MAX_FIELDS][2]; // of each result, under its ticket
  int alert;
} mailbox;

// Whoever uses the mail or the channel holds the lock until the kernel has done with them.
struct pl_workspace {
  pthread_mutex_t lock;
  mailbox *mail;
  char *arrivals;      // counters for each lane, since reductions in different streams may overlap
  pl_channel *channel; // on the device, from the first kernel that may speak
  uint32_t ticket;
};

// Only a reduction with fewer sets than the GPU has room for blocks is split.
static size_t arrival_bytes(const pl_gpu *gpu) {
  return (size_t)gpu->multiprocessors * PL_BLOCKS_PER_MULTIPROCESSOR * sizeof(uint32_t);
}

static pl_status make_workspace(pl_gpu *gpu) {
  pl_workspace *made = calloc(1, sizeof *made);
  if (!made) return pl_out_of_memory();
  const pl_backend *backend = gpu->device.backend;
  size_t bytes = PL_LANES * arrival_bytes(gpu);
  pl_status status = backend->allocate(&gpu->device, bytes, (void **)&made->arrivals);
  if (status == PL_OK) status = backend->zero(&gpu->device, made->arrivals, bytes);
  if (status == PL_OK) status = pl_gpu_allocate_mapped(gpu, sizeof(mailbox), (void **)&made->mail);
  if (status != PL_OK) {
    if (made->arrivals) backend->release(&gpu->device, made->arrivals);
    free(made);
    return status;
  }
  pthread_mutex_init(&made->lock, nullptr);
  gpu->workspace = made;
  return PL_OK;
}

static pl_status open_workspace(pl_gpu *gpu) {
  static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
  if (gpu->workspace) return PL_OK;
  pthread_mutex_lock(&opening);
  pl_aside aside = pl_step_aside();
  pl_status status = gpu->workspace ? PL_OK : make_workspace(gpu);
  pl_step_back(aside);
  pthread_mutex_unlock(&opening);
  return status;
}

static pl_status await_word(pl_gpu *gpu, int index, pl_scalar *word) {
  enum { SPINS_BETWEEN_QUERIES = 1 << 16 };
  const pl_workspace *space = gpu->workspace;
  if (gpu->may_hold_text && atomic_exchange(&gpu->may_hold_text, false))
    PL_TRY(gpu->device.backend->sync(&gpu->device));
  for (bool idle = false;;) {
    for (int i = 0; i < SPINS_BETWEEN_QUERIES; i++) {
      uint64_t low = space->mail->half[index][0], high = space->mail->half[index][1];
      word->u64 = high << 32 | (uint32_t)low;
      if (low >> 32 == space->ticket && high >> 32 == space->ticket) return PL_OK;
    }
    if (idle) return pl_fail("internal error: a reduction on %s left no result", gpu->device.name);
    PL_TRY(pl_gpu_is_idle(gpu, &idle)); // fails if a kernel has faulted
  }
}

// ---- The channel

static pl_status clear_channel(pl_gpu *gpu) {
  pl_workspace *space = gpu->workspace;
  const pl_backend *backend = gpu->device.backend;
  size_t bytes = sizeof(pl_channel) + PL_MAX_PRINTED * sizeof(pl_report);
  if (!space->channel) PL_TRY(backend->allocate(&gpu->device, bytes, (void **)&space->channel));
  space->mail->alert = false;
  pl_channel empty = {.first_failure = UINT64_MAX, .alert = &space->mail->alert};
  return backend->copy(&gpu->device, space->channel, &empty, sizeof empty, PL_TO_DEVICE);
}

// By iteration. A line's message has its place in the buffer above its number, to keep their order.
static int compare_lines(const void *a, const void *b) {
  const pl_report *x = a, *y = b;
  if (x->position != y->position) return x->position < y->position ? -1 : 1;
  return x->message < y->message ? -1 : 1;
}

static pl_status print_lines(pl_gpu *gpu, const pl_job *job, size_t count) {
  pl_report *lines = malloc(count * sizeof *lines);
  if (!lines) return pl_fail("out of memory for the lines that a kernel printed");
  pl_status status = gpu->device.backend->copy(&gpu->device, lines, gpu->workspace->channel + 1,
                                               count * sizeof *lines, PL_TO_HOST);
  for (size_t i = 0; status == PL_OK && i < count; i++) lines[i].message |= (long long)i << 32;
  if (status == PL_OK) qsort(lines, count, sizeof *lines, compare_lines);
  for (size_t i = 0; status == PL_OK && i < count; i++) {
    lines[i].message &= UINT32_MAX;
    pl_report_print(&job->messages, &lines[i]);
  }
  free(lines);
  return status;
}

static pl_status hear_kernel(pl_gpu *gpu, const pl_job *job) {
  pl_device *device = &gpu->device;
  PL_TRY(pl_sync_own_stream(device));
  if (!gpu->workspace->mail->alert) return PL_OK;
  pl_channel heard;
  PL_TRY(device->backend->copy(device, &heard, gpu->workspace->channel, sizeof heard, PL_TO_HOST));
  PL_TRY(clear_channel(gpu));
  if (heard.printed)
    PL_TRY(print_lines(gpu, job, heard.printed < PL_MAX_PRINTED ? heard.printed : PL_MAX_PRINTED));
  if (heard.first_failure != UINT64_MAX) return pl_report_failure(&job->messages, &heard.failure);
  if (heard.printed <= PL_MAX_PRINTED) return PL_OK;
  return pl_fail("print: the loop has run, but one on %s shows at most %d lines", device->name,
                 PL_MAX_PRINTED);
}

// ---- Jobs

typedef struct {
  const pl_loaded *kernel;
  unsigned blocks, threads, shared_bytes;
  int words;
  uint64_t *word;
  int preludes;
  int64_t prelude_blocks[PL_MAX_PRELUDES];
} call;

static pl_status run_call(pl_device *device, void *data) {
  const call *self = data;
  for (int i = 0; i < self->preludes; i++) {
    if (self->prelude_blocks[i] == 0) continue;
    uint64_t word[PL_MAX_WORDS];
    memcpy(word, self->word, (size_t)self->words * sizeof *word);
    word[self->words - 1] = (uint64_t)i;
    PL_TRY(pl_gpu_launch_generated((pl_gpu *)device, self->kernel->code,
                                   (unsigned)self->prelude_blocks[i], self->threads,
                                   self->shared_bytes, word));
  }
  return pl_gpu_launch_generated((pl_gpu *)device, self->kernel->code, self->blocks, self->threads,
                                 self->shared_bytes, self->word);
}

static void *keep_call(const void *data) {
  const call *self = data;
  size_t bytes = (size_t)self->words * sizeof *self->word;
  call *kept = pl_duplicate(self, sizeof *self, bytes);
  if (!kept) return nullptr;
  kept->word = memcpy(kept + 1, self->word, bytes);
  pl_kernel_hold(kept->kernel);
  return kept;
}

static void drop_call(void *data) { pl_kernel_release(((call *)data)->kernel); }

static pl_status launch(pl_gpu *gpu, const pl_loaded *kernel, pl_gpu_plan *plan) {
  static const pl_action action = {.run = run_call, .keep = keep_call, .drop = drop_call};
  call what = {kernel,
               (unsigned)plan->blocks,
               (unsigned)plan->threads,
               (unsigned)plan->shared_bytes,
               plan->words,
               plan->word,
               .preludes = plan->preludes};
  for (int i = 0; i < plan->preludes; i++) what.prelude_blocks[i] = plan->prelude_blocks[i];
  return pl_uses_queues() ? pl_submit(&gpu->device, &action, &what) : run_call(&gpu->device, &what);
}

static char *own_arrivals(pl_gpu *gpu, const pl_buffer *partials) {
  char *arrivals = gpu->workspace->arrivals;
  if (!pl_uses_queues() || !partials) return arrivals;
  arrivals += (size_t)pl_thread_stream.lane * arrival_bytes(gpu);
  pl_will_use(arrivals, arrival_bytes(gpu), true); // a graph takes them to any stream
  pl_will_use(partials->data, (size_t)partials->bytes, true);
  return arrivals;
}

static bool joins_states(const pl_job *job) { return job->fields && !job->bins; }

static pl_status launch_with_workspace(pl_gpu *gpu, const pl_loaded *kernel, pl_gpu_plan *plan,
                                       pl_job *job, const pl_buffer *partials) {
  pl_workspace *space = gpu->workspace;
  if (job->traits & PL_SPEAKS && !space->channel) PL_TRY(clear_channel(gpu));
  plan->word[0] = (uintptr_t)space->channel;
  if (job->to_host) plan->word[plan->output_word] = (uintptr_t)space->mail->half;
  if (job->scan.carried) {
    plan->word[plan->words - 2] = partials ? (uintptr_t)partials->data : 0;
    if (partials && pl_uses_queues()) pl_will_use(partials->data, (size_t)partials->bytes, true);
  } else if (joins_states(job)) {
    uint64_t *last_three = &plan->word[plan->words - 3];
    last_three[0] = partials ? (uintptr_t)partials->data : 0;
    last_three[1] = (uintptr_t)own_arrivals(gpu, partials);
    last_three[2] = job->to_host ? ++space->ticket : 0;
  }
  PL_TRY(launch(gpu, kernel, plan));
  if (job->traits & PL_SPEAKS) PL_TRY(hear_kernel(gpu, job));
  for (int i = 0; job->to_host && i < (job->is_loop ? job->fields : 1); i++)
    PL_TRY(await_word(gpu, i, (pl_scalar *)job->data[PL_OUTPUT] + i));
  return PL_OK;
}

typedef struct {
  pl_gpu *gpu;
  const pl_job *job;
  const pl_variant *variant;
} request;

static pl_status load(void *context, pl_loaded *kernel) {
  const request *wanted = context;
  char *source;
  PL_TRY(pl_job_source(wanted->job, wanted->variant, &source));
  pl_status status = pl_gpu_load_generated(wanted->gpu, source, kernel);
  free(source);
  return status;
}

static void choose_schedule(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan) {
  plan->shared_bytes = plan->preludes = 0;
  if (job->stencil.planes)
    pl_gpu_stencil_schedule(gpu, job, plan);
  else if (job->scan.carried)
    pl_gpu_scan_schedule(gpu, job, plan);
  else if (job->bins)
    pl_gpu_count_schedule(gpu, job, plan);
  else
    pl_gpu_schedule(job, gpu->multiprocessors, plan);
}

static pl_status run_kernel(pl_gpu *gpu, const pl_loaded *kernel, pl_gpu_plan *plan, pl_job *job) {
  if (!joins_states(job) && !(job->traits & PL_SPEAKS)) return launch(gpu, kernel, plan);
  PL_TRY(open_workspace(gpu));
  pl_buffer *partials = nullptr;
  if (plan->partial_bytes) PL_TRY(pl_scratch_new(&gpu->device, plan->partial_bytes, &partials));
  pthread_mutex_lock(&gpu->workspace->lock);
  pl_status status = launch_with_workspace(gpu, kernel, plan, job, partials);
  pthread_mutex_unlock(&gpu->workspace->lock);
  pl_buffer_release(partials);
  return status;
}

pl_status pl_gpu_run(pl_device *device, pl_job *job) {
  pl_gpu *gpu = (pl_gpu *)device;
  pl_gpu_plan plan;
  choose_schedule(gpu, job, &plan);
  if (plan.blocks > INT32_MAX)
    return pl_fail("too many elements for one kernel on %s", device->name);
  const pl_loaded *kernel;
  PL_TRY(pl_cache_kernel(pl_job_key(job, &plan.variant, device), load,
                         &(request){gpu, job, &plan.variant}, &kernel));
  pl_status status = run_kernel(gpu, kernel, &plan, job);
  pl_kernel_release(kernel);
  return status;
}

pl_status pl_gpu_print(pl_device *device, pl_job *job, FILE *out) {
  pl_gpu_plan plan;
  choose_schedule((pl_gpu *)device, job, &plan);
  return pl_job_print(job, &plan.variant, out);
}
