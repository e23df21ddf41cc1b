// Fits kernels/stencil.c to a job, and runs it.
#pragma once

#include "core/device.h"
#include "omp/team.h"

#include "omp/kernels/stencil_plan.h" // after the job, whose axes it uses

typedef struct {
  pl_stencil_plan plan;
  int64_t bytes; // of planes, for each thread
} pl_cpu_stencil;

void pl_cpu_schedule_stencil(const pl_job *job, pl_cpu_stencil *stencil, pl_variant *variant);
pl_status pl_cpu_run_stencil(pl_device *device, pl_worker *kernel, const pl_job *job,
                             pl_cpu_stencil *stencil);
