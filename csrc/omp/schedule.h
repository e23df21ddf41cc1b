// Fits one of the schedules in kernels/ to a job.
#pragma once

#include "ir/job.h"

#include "omp/kernels/plan.h" // after the job, whose axes it uses

// Fills the variant, and the plan's tilings, lanes, outputs and splits.
void pl_cpu_schedule(const pl_job *job, pl_plan *plan, pl_variant *variant);

// For a schedule that takes the elements in any order: cuts all axes into tiles, and sets PL_STEP.
void pl_cpu_tile_inputs(const pl_job *job, pl_tiling *tiling, pl_variant *variant);
