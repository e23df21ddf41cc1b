// A device that runs CUDA C: a real GPU, or the emulator.
#pragma once

#include "core/cache.h"
#include "core/device.h"

// What the schedules keep for each device; see cuda/schedule.c.
typedef struct pl_workspace pl_workspace;
typedef struct pl_runtime pl_runtime; // cuda/runtime.h

typedef struct pl_gpu {
  pl_device device; // first, so that a back-end call can cast its argument
  const pl_runtime *runtime;
  int multiprocessors;
  int shared_bytes; // the most that a block may ask for
  pl_workspace *_Atomic workspace;
  atomic_bool may_hold_text; // from printf, which only a wait through the driver brings out
} pl_gpu;

// Sets what is alike for all GPUs, and calls pl_device_register.
void pl_gpu_register(pl_gpu *gpu);

// The GPU that "cuda" names: the first, except that the ranks on a machine take its GPUs in turn.
int pl_cuda_own_ordinal();

// Each opens its device at the first call. A failure says what is missing.
pl_status pl_cuda_device(int ordinal, pl_device **device);
pl_status pl_emu_device(pl_device **device);

// Compiles and loads generated source, with no fused multiply-adds. Its one kernel is
// `extern "C" __global__ void pl_kernel(pl_arguments)`. It may start before
// earlier kernels end, so it calls pl_await_earlier_kernels first.
pl_status pl_gpu_load_generated(pl_gpu *gpu, const char *source, pl_loaded *kernel);

// Queues such a kernel on a 1-D grid, with the struct that `arguments` points to.
pl_status pl_gpu_launch_generated(pl_gpu *gpu, void *kernel, unsigned blocks, unsigned threads,
                                  unsigned shared_bytes, void *arguments);

// Zeroed host memory that kernels can write at the same address. It lasts as long as the process.
pl_status pl_gpu_allocate_mapped(pl_gpu *gpu, size_t bytes, void **data);

// Whether all work in this thread's stream has ended, without waiting. Fails if a kernel has
// faulted.
pl_status pl_gpu_is_idle(pl_gpu *gpu, bool *idle);
