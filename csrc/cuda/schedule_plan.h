// Fits one of the schedules in kernels/ to a job.
#pragma once

#include "cuda/kernels/schedule_abi.h"
#include "ir/job.h"

enum {
  // The channel, scalars and data; two groups and two more axes; a reduction's own words.
  PL_MAX_WORDS =
      1 + PL_MAX_SCALARS + PL_MAX_OPERANDS + (PL_MAX_DIMS + 2) * (2 + PL_MAX_OPERANDS) + 8,
  PL_MAX_PRELUDES = 2,
  PL_BLOCKS_PER_MULTIPROCESSOR = 4, // what a reduction is split into, at most
};

typedef struct {
  pl_variant variant;
  int64_t blocks, threads;
  int64_t shared_bytes;  // of `extern __shared__` memory
  int64_t partial_bytes; // the room that a split reduction needs

  // A scan's kernel first runs so many times to prepare, unless that has no blocks. Its last two
  // words are the partial states, which the caller fills in, and the number of the run.
  int preludes;
  int64_t prelude_blocks[PL_MAX_PRELUDES];

  // The kernel's arguments. The channel comes first; a reduction ends with three words for
  // the partial states, the arrival counters and the ticket. The caller fills in those four.
  int words, output_word;
  uint64_t word[PL_MAX_WORDS];
} pl_gpu_plan;

void pl_gpu_schedule(const pl_job *job, int multiprocessors, pl_gpu_plan *plan);

// Starts the plan of a schedule that reads all axes as one group of packs, each of at most `most`
// elements. A thread loads about `bytes` at a time; returns how many elements that is.
int pl_gpu_plan_packs(const pl_job *job, pl_gpu_plan *plan, const char *const *schedule, int most,
                      int bytes);

// What the other schedules share with those.
extern const char pl_gpu_channel_text[], pl_gpu_abi_text[], pl_gpu_shared_text[],
    pl_gpu_packs_text[];
#define PL_GPU_SHARED_TEXTS pl_gpu_channel_text, pl_gpu_abi_text, pl_gpu_shared_text
// Starts the variant, and the arguments with the uniforms and the data.
void pl_gpu_start_plan(pl_gpu_plan *plan, const pl_job *job, const char *const *schedule);
// Adds the axis to the arguments, in steps of `scale` points.
void pl_gpu_push_axis(pl_gpu_plan *plan, const pl_job *job, const pl_axis *axis, int64_t scale);
