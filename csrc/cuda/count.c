#include "cuda/count.h"

#include "core/util.h"

const char pl_gpu_count_text[] = {
#embed "cuda/kernels/count.cu" suffix(, 0)
};

static const char *const schedule[] = {PL_GPU_SHARED_TEXTS, pl_gpu_packs_text, pl_gpu_count_text,
                                       0};

enum {
  THREADS = 1024,
  LANES = 32,
  LOADED_BYTES = 32,
  MOST_SLICES = 12, // reading the elements any more often is slower than adding to global memory
};

// How a block keeps its counters: so many copies of a slice of the bins. With no copy it has none.
typedef struct {
  int64_t copies, slices, width;
} table;

static table choose_table(const pl_gpu *gpu, const pl_job *job) {
  int64_t room = gpu->shared_bytes / (int64_t)sizeof(uint32_t);
  int64_t slices = pl_ceil_div(job->bins, room - 1), copies = LANES;
  if (slices > MOST_SLICES || pl_job_points(job, 0, job->axes) < 8 * job->bins)
    return (table){0, 1, 0};
  int64_t width = pl_ceil_div(job->bins, slices);
  while (copies > 1 && copies * (width + 1) > room / 3) copies /= 2;
  return (table){copies, slices, width};
}

// A lane's part of a large pack would lie too far from its neighbour's, as in one channel of three.
static int largest_pack(const pl_job *job) {
  for (int k = PL_FIRST_INPUT; job->axes > 0 && k < job->operands; k++)
    if (pl_abs(job->axis[job->axes - 1].stride[k]) > 1) return 4;
  return 16;
}

void pl_gpu_count_schedule(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan) {
  table own = choose_table(gpu, job);
  int64_t share = pl_gpu_plan_packs(job, plan, schedule, largest_pack(job), LOADED_BYTES);
  pl_variant_set(&plan->variant, "PL_COPIES", (int)own.copies);
  pl_variant_set(&plan->variant, "PL_SLICED", own.slices > 1);
  pl_variant_set(&plan->variant, "PL_BLOCK", THREADS);
  plan->word[plan->words++] = (uint64_t)job->bins;
  plan->word[plan->words++] = (uint64_t)own.width;
  plan->word[plan->words++] = (uint64_t)own.slices;
  plan->shared_bytes = own.copies * (own.width + 1) * (int64_t)sizeof(uint32_t);

  // A crew has a block for each slice. Its elements must pay for clearing and merging the tables.
  int64_t points = pl_job_points(job, 0, job->axes);
  int64_t crews = pl_ceil_div(points, pl_max(THREADS * pl_min(share, 8), own.width + 1));
  int64_t resident = 3 * plan->shared_bytes <= gpu->shared_bytes ? 2 : 1;
  crews = pl_min(crews, resident * gpu->multiprocessors / own.slices);
  crews = pl_max(crews, points / INT32_MAX + 1); // counters have 32 bits
  plan->blocks = crews * own.slices;
  plan->threads = THREADS;
}
