// Compiles jobs for the CPU, and runs them.
#include "omp/cpu.h"

#include "core/cache.h"
#include "core/host.h"
#include "core/native.h"
#include "core/util.h"
#include "ir/blas.h"
#include "omp/count.h"
#include "omp/loop.h"
#include "omp/scan.h"
#include "omp/schedule.h"
#include "omp/stencil.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>

const char pl_vector_maths_text[] = {
#embed "omp/kernels/vector_maths.h" suffix(, 0)
};

static const char *const flags[] = {
    "-O3", "-fopenmp-simd", "-nostdlib", "-fno-stack-protector", "-lm", "-lgcc", "-w",
    // No flag may change a result. A merged sincos would have no vector form.
    "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-builtin-sin",
    "-fno-builtin-cos", "-fno-builtin-sinf", "-fno-builtin-cosf",
#ifdef __x86_64__
    "-mprefer-vector-width=512",
#endif
    nullptr};

typedef struct {
  const pl_job *job;
  pl_variant variant;
} request;

static void unload(void *library) { dlclose(library); }

static pl_status load(void *context, pl_loaded *kernel) {
  const request *wanted = context;
  char *source;
  PL_TRY(pl_job_source(wanted->job, &wanted->variant, &source));
  void *library;
  pl_status status =
      pl_native_load(&(pl_native_source){.source = source, .flags = flags}, &library);
  free(source);
  PL_TRY(status);
  *kernel = (pl_loaded){dlsym(library, "pl_kernel"), unload, library};
  if (kernel->code) return PL_OK;
  status = pl_fail("cannot load a compiled kernel: %s", dlerror());
  unload(library);
  return status;
}

static pl_status run_items(pl_device *device, pl_worker *kernel, const pl_job *job, pl_plan *plan) {
  pl_buffer *partials = nullptr;
  int64_t partial_bytes = plan->splits * plan->outputs * job->fields * (int64_t)sizeof(pl_scalar);
  if (plan->splits > 1) PL_TRY(pl_buffer_new(device, partial_bytes, &partials));
  pl_listener listener;
  plan->uniforms = pl_listen(&listener, job);
  plan->data = job->data;
  plan->partials = partials ? partials->data : nullptr;
  plan->merging = false;

  double per_point = (job->operands - 1) * pl_job_widest(job) + job->cost / 2.0;
  pl_spread(kernel, plan, plan->kept.tiles * plan->splits,
            per_point * (double)pl_job_points(job, 0, job->axes), job->traits & PL_UNEVEN,
            &listener.channel);
  if (partials && pl_listener_status(&listener) == PL_OK) {
    plan->merging = true;
    pl_spread(kernel, plan, plan->outputs, 4 * (double)partial_bytes, false, nullptr);
  }
  pl_buffer_release(partials);
  return pl_listener_status(&listener);
}

static pl_status run_script(pl_worker *kernel, const pl_job *job) {
  int64_t items = job->axis[0].extent;
  pl_spread(kernel, job->scalar, items, (double)items * job->cost, false, nullptr);
  return PL_OK;
}

typedef union {
  pl_plan tiles;
  pl_cpu_stencil stencil;
} any_plan;

static void choose_schedule(const pl_job *job, any_plan *plan, pl_variant *variant) {
  if (job->script)
    pl_variant_of_script(variant, job);
  else if (job->stencil.planes)
    pl_cpu_schedule_stencil(job, &plan->stencil, variant);
  else if (job->is_loop)
    pl_cpu_loop_variant(job, variant);
  else if (job->scan.carried)
    pl_cpu_scan_schedule(job, &plan->tiles, variant);
  else if (job->bins)
    pl_cpu_count_schedule(job, &plan->tiles, variant);
  else
    pl_cpu_schedule(job, &plan->tiles, variant);
  variant->vector_maths = pl_vector_maths_text;
}

static pl_status run_kernel(pl_device *device, void *kernel, pl_job *job, any_plan *plan) {
  if (job->script) return run_script(kernel, job);
  if (job->stencil.planes) return pl_cpu_run_stencil(device, kernel, job, &plan->stencil);
  if (job->scan.carried) return pl_cpu_run_scan(device, kernel, job, &plan->tiles);
  if (job->bins) return pl_cpu_run_count(device, kernel, job, &plan->tiles);
  return job->is_loop ? pl_cpu_run_loop(kernel, job) : run_items(device, kernel, job, &plan->tiles);
}

static pl_status run(pl_device *device, pl_job *job) {
  any_plan plan;
  request wanted;
  wanted.job = job;
  choose_schedule(job, &plan, &wanted.variant);
  const pl_loaded *kernel;
  uintptr_t at_start = pl_watch_look(&job->watch);
  PL_TRY(pl_cache_kernel(pl_job_key(job, &wanted.variant, device), load, &wanted, &kernel));
  // The kernel would not notice a Ctrl-C that came while it was compiled.
  pl_status status = pl_watch_look(&job->watch) != at_start
                         ? PL_INTERRUPTED
                         : run_kernel(device, kernel->code, job, &plan);
  pl_kernel_release(kernel);
  return status;
}

static pl_status print(pl_device *device, pl_job *job, FILE *out) {
  any_plan plan;
  pl_variant variant;
  choose_schedule(job, &plan, &variant);
  return pl_job_print(job, &variant, out);
}

static const pl_backend backend = {
    .allocate = pl_host_allocate,
    .release = pl_host_release,
    .zero = pl_host_zero,
    .copy = pl_host_copy,
    .sync = pl_host_sync,
    .run = run,
    .print = print,
};

static pl_device cpu = {.backend = &backend, .name = "cpu", .addressable = true};

static void open_cpu() {
  cpu.blas = pl_openblas;
  cpu.memory = pl_host_memory();
  cpu.launch_cost = 8 << 10;
  cpu.tile.rows = 64, cpu.tile.columns = 512, cpu.tile.bytes = 1 << 20;
  pl_device_register(&cpu);
}

pl_device *pl_cpu_device() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_cpu);
  return &cpu;
}

int pl_cpu_threads() { return (int)pl_max(omp_get_max_threads(), omp_get_num_threads()); }
