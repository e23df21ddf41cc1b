// Counts on the CPU: jobs that have bins.
#pragma once

#include "core/device.h"
#include "omp/schedule.h"
#include "omp/team.h"

// Fills the variant, and the plan's `reduced`, `outputs` and `splits`.
void pl_cpu_count_schedule(const pl_job *job, pl_plan *plan, pl_variant *variant);
pl_status pl_cpu_run_count(pl_device *device, pl_worker *kernel, const pl_job *job, pl_plan *plan);
