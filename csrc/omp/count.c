#include "omp/count.h"

#include "core/util.h"

#include "omp/kernels/count_plan.h"
#include "omp/schedule.h"

#include <omp.h>

const char pl_count_plan_text[] = {
#embed "omp/kernels/count_plan.h" suffix(, 0)
};
const char pl_count_text[] = {
#embed "omp/kernels/count.c" suffix(, 0)
};

static const char *const schedule[] = {PL_CPU_SHARED_TEXTS, pl_count_plan_text, pl_count_text, 0};

enum {
  CACHED_COUNTERS = 4 << 10, // leave room in the first cache for a second hardware thread
  MOST_COPIES = 8,
  WORTH_PAIRS = 1 << 18,  // elements in a split
  PIECE = 1 << 17,        // elements
  MERGED_TOGETHER = 1024, // bins
};

// An odd number of cache lines, so that the copies of a bin fall in different sets.
static int64_t pitch_of(const pl_job *job) { return ((job->bins + 16) / 16 | 1) * 16; }

static int copies_of(const pl_job *job) {
  int copies = pl_job_points(job, 0, job->axes) >= CACHED_COUNTERS ? MOST_COPIES : 1;
  while (copies > 1 && copies * job->bins > CACHED_COUNTERS) copies /= 2;
  return copies;
}

static double work_of(const pl_job *job) {
  double per_point = (job->operands - PL_FIRST_INPUT) * pl_job_widest(job) + job->cost / 2.0 + 4;
  return per_point * (double)pl_job_points(job, 0, job->axes);
}

// Each split has a table to clear and to merge, which its elements must pay for.
static int64_t choose_splits(const pl_job *job) {
  int64_t points = pl_job_points(job, 0, job->axes), threads = omp_get_max_threads();
  int64_t counters = copies_of(job) * pitch_of(job), splits = 1;
  if (pl_may_need_team(work_of(job), job->traits & PL_UNEVEN))
    splits = pl_min(2 * points / counters, threads);
  return pl_max(splits, points / INT32_MAX + 1); // counters have 32 bits
}

// Cores differ in speed, so splits take pieces on demand, unless one might then count past 32 bits.
static int64_t choose_pieces(const pl_job *job, const pl_plan *plan) {
  int64_t points = pl_job_points(job, 0, job->axes);
  int64_t wanted = points > UINT32_MAX ? 0 : pl_min(points / PIECE, plan->reduced.tiles);
  return pl_max(wanted, plan->splits);
}

void pl_cpu_count_schedule(const pl_job *job, pl_plan *plan, pl_variant *variant) {
  pl_variant_start(variant, schedule);
  pl_cpu_tile_inputs(job, &plan->reduced, variant);
  pl_variant_set(variant, "PL_COPIES", copies_of(job));
  pl_variant_set(variant, "PL_PITCH", copies_of(job) > 1 ? (int)pitch_of(job) : 0);
  plan->outputs = job->bins;
  plan->splits = pl_min(choose_splits(job), plan->reduced.tiles);
  pl_variant_set(variant, "PL_PAIRS",
                 job->bins == 256 &&
                     pl_job_points(job, 0, job->axes) / plan->splits >= WORTH_PAIRS);
}

pl_status pl_cpu_run_count(pl_device *device, pl_worker *kernel, const pl_job *job, pl_plan *plan) {
  long long dealt = plan->splits;
  pl_count_plan whole = {plan, copies_of(job) * pitch_of(job), MERGED_TOGETHER,
                         choose_pieces(job, plan), &dealt};
  pl_buffer *tables;
  PL_TRY(pl_buffer_new(device, plan->splits * whole.table * (int64_t)sizeof(uint32_t), &tables));
  pl_listener listener;
  plan->uniforms = pl_listen(&listener, job);
  plan->data = job->data;
  plan->partials = tables->data;
  plan->merging = false;
  pl_spread(kernel, &whole, plan->splits, work_of(job), job->traits & PL_UNEVEN, &listener.channel);
  pl_status status = pl_listener_status(&listener);
  plan->merging = true;
  if (status == PL_OK)
    pl_spread(kernel, &whole, pl_ceil_div(job->bins, MERGED_TOGETHER),
              4 * (double)(plan->splits * job->bins), false, nullptr);
  pl_buffer_release(tables);
  return status;
}
