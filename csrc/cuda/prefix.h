// Fits kernels/scan.cu or kernels/scan_across.cu to a scan.
#pragma once

#include "cuda/gpu.h"
#include "cuda/schedule_plan.h"

void pl_gpu_scan_schedule(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan);
