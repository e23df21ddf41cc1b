// Runs scans on the CPU, with kernels/scan.c.
#pragma once

#include "core/device.h"
#include "omp/schedule.h"
#include "omp/team.h"

void pl_cpu_scan_schedule(const pl_job *job, pl_plan *plan, pl_variant *variant);
pl_status pl_cpu_run_scan(pl_device *device, pl_worker *kernel, const pl_job *job, pl_plan *plan);
