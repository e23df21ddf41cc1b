// Fits kernels/stencil.cu to a job.
#pragma once

#include "cuda/gpu.h"
#include "cuda/schedule_plan.h"

void pl_gpu_stencil_schedule(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan);
