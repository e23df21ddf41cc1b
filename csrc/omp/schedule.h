// Fits one of the schedules in kernels/ to a job.
#pragma once

#include "ir/job.h"

#include "omp/kernels/plan.h" // after the job, whose axes it uses

// Fills the variant, and the plan's tilings, lanes, outputs and splits.
void pl_cpu_schedule(const pl_job *job, pl_plan *plan, pl_variant *variant);

// For a schedule that takes the elements in any order: cuts all axes into tiles, and sets PL_STEP.
void pl_cpu_tile_inputs(const pl_job *job, pl_tiling *tiling, pl_variant *variant);

// Cuts axes [first, last) into tiles of at most `points`, which meet them in row-major order.
void pl_cpu_tile_in_order(pl_tiling *tiling, const pl_job *job, int first, int last,
                          int64_t points);

// What the other schedules share with those.
extern const char pl_cpu_channel_text[], pl_cpu_plan_text[], pl_cpu_tiles_text[],
    pl_cpu_states_text[], pl_cpu_stream_text[];
#define PL_CPU_SHARED_TEXTS pl_cpu_channel_text, pl_cpu_plan_text, pl_cpu_tiles_text
// Sets a list with each operand's stride along the axis, where that is small enough to compile in.
void pl_compile_strides(pl_variant *variant, const char *name, const pl_job *job,
                        const pl_axis *axis, bool tuned);
// Whether an output whose rows are dense should be written around the cache.
bool pl_should_stream(const pl_job *job, int64_t outputs, int64_t in_a_row);
