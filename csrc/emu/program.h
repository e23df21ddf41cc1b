// CUDA C and the shape of a launch, as both the emulator and a real GPU take them.
#pragma once

#include "core/hash.h"

typedef struct {
  const char *text;
  // Generated text includes nothing, and its multiplications and additions stay apart.
  bool generated;
  const char *const *kernels; // those to be launched, as C++ names them: "ns::scale<float>"
  int kernel_count;
  const char *const *folders; // where #include looks
  int folder_count;
  pl_key includes; // stands for the contents of the files that it includes
} pl_program;

typedef struct {
  unsigned grid[3], block[3];
  unsigned shared; // bytes of dynamic shared memory
  // What the emulator is to watch for; see emu/emu.h. With nullptr it watches for nothing.
  const struct pl_emu_options *options;
} pl_geometry;

enum { PL_WARP_SIZE = 32, PL_MAX_BLOCK_THREADS = 1024 };

// Headers that programs include for what every compiler of device code has built in.
#define PL_TOOLKIT_HEADERS                                                                         \
  "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"
