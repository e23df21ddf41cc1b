#include "cuda/prefix.h"

#include "core/util.h"

const char pl_gpu_scan_text[] = {
#embed "cuda/kernels/scan.cu" suffix(, 0)
};
const char pl_gpu_scan_across_text[] = {
#embed "cuda/kernels/scan_across.cu" suffix(, 0)
};

static const char *const along_schedule[] = {PL_GPU_SHARED_TEXTS, pl_gpu_packs_text,
                                             pl_gpu_scan_text, 0};
static const char *const across_schedule[] = {PL_GPU_SHARED_TEXTS, pl_gpu_scan_across_text, 0};

enum {
  ROW_BYTES = 128, // of shared memory for each thread
  MOST_ITEMS = 32,
  FEW_ITEMS = 4,
  FEW_LINES = 4, // side by side, they are still scanned one after another
  SHORTEST_SPLIT = 32,
  THREADS_PER_MULTIPROCESSOR = 1024,
};

static void push(pl_gpu_plan *plan, int64_t word) { plan->word[plan->words++] = (uint64_t)word; }

static int input_bytes(const pl_job *job) {
  int bytes = 0;
  for (int k = PL_FIRST_INPUT; k < job->operands; k++) bytes += pl_dtype_size(job->type[k]);
  return bytes > 0 ? bytes : 1;
}

// No less than a thread's items take in shared memory, where each operand's may be aligned.
static int64_t row_bytes(const pl_job *job, int64_t items) {
  int64_t bytes = 0;
  for (int k = PL_FIRST_INPUT; k < job->operands; k++)
    bytes += pl_max(items * pl_dtype_size(job->type[k]), 16);
  return pl_max(bytes, items * pl_dtype_size(job->type[PL_OUTPUT]));
}

// Each item is another copy of the code.
static bool is_costly(const pl_job *job) { return job->cost >= 100 || job->traits & PL_UNEVEN; }

static void schedule_along(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan) {
  int64_t points = pl_job_points(job, 0, job->axes);
  bool tuned = points > (int64_t)FEW_ITEMS * PL_THREADS && !is_costly(job);
  int items = tuned ? MOST_ITEMS : FEW_ITEMS;
  while (items > 1 && row_bytes(job, items) > ROW_BYTES) items /= 2;
  pl_gpu_plan_packs(job, plan, along_schedule, items, 8);
  pl_variant_set(&plan->variant, "PL_ITEMS", items);
  pl_variant_set(&plan->variant, "PL_TUNED", tuned);
  pl_variant_set(&plan->variant, "PL_CARRIED", job->scan.carried);
  pl_variant_set(&plan->variant, "PL_RESTARTS", job->kept > 0);
  pl_variant_set(&plan->variant, "PL_DENSE", !pl_job_scans_across(job));
  pl_variant_set(&plan->variant, "PL_COMPACTS", job->scan.room > 0);
  pl_variant_set(&plan->variant, "PL_RESIDENT", tuned && job->scan.carried <= 2 ? 4 : 1);

  int64_t tiles = pl_ceil_div(points, (int64_t)items * PL_THREADS);
  int64_t tree_words = (1 + tiles + tiles / 31) * 2 * job->scan.carried;
  pl_gpu_push_axis(plan, job, &(pl_axis){.extent = pl_job_points(job, job->kept, job->axes)}, 1);
  push(plan, tiles);
  push(plan, gpu->multiprocessors); // what is fetched much earlier leaves the cache unused
  push(plan, job->scan.room);
  push(plan, tree_words);
  plan->blocks = tiles;
  plan->preludes = 1;
  plan->prelude_blocks[0] = tiles > 1 ? pl_ceil_div(tree_words, PL_THREADS) : 0;
  plan->partial_bytes = tiles > 1 ? tree_words * (int64_t)sizeof(uint64_t) : 0;
}

static void schedule_across(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan) {
  const pl_axis *line = job->axes > job->kept ? &job->axis[job->kept] : &pl_no_axis;
  int64_t lines = pl_job_points(job, 0, job->kept);
  int64_t wanted = (int64_t)gpu->multiprocessors * THREADS_PER_MULTIPROCESSOR / lines;
  if (wanted < 4) wanted = 1; // splitting reads all elements twice
  int64_t share = pl_max(pl_ceil_div(line->extent, wanted), SHORTEST_SPLIT);
  int64_t splits = pl_ceil_div(line->extent, share), groups = splits / PL_SCAN_GROUP;
  pl_gpu_start_plan(plan, job, across_schedule);
  pl_variant_set(&plan->variant, "PL_AXES", job->kept);
  pl_variant_set(&plan->variant, "PL_UNROLL",
                 is_costly(job) ? 1 : (int)pl_min(pl_ceil_div(ROW_BYTES, input_bytes(job)), 16));
  push(plan, lines);
  for (int i = 0; i < job->kept; i++) pl_gpu_push_axis(plan, job, &job->axis[i], 1);
  pl_gpu_push_axis(plan, job, line, 1);
  push(plan, splits);
  push(plan, share);
  plan->blocks = pl_ceil_div(splits * lines, PL_THREADS);
  plan->preludes = 2;
  plan->prelude_blocks[0] = splits > 1 ? plan->blocks : 0;
  plan->prelude_blocks[1] = pl_ceil_div(groups * lines, PL_THREADS);
  if (splits > 1)
    plan->partial_bytes = (splits + groups) * lines * job->fields * (int64_t)sizeof(pl_scalar);
}

void pl_gpu_scan_schedule(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan) {
  if (pl_job_scans_across(job) && job->axis[job->kept - 1].extent > FEW_LINES)
    schedule_across(gpu, job, plan);
  else
    schedule_along(gpu, job, plan);
  push(plan, 0);
  push(plan, plan->preludes);
}
