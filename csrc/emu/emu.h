// CUDA C on the CPU. The C++ compiler builds it, and blocks go over OpenMP threads.
#pragma once

#include "core/file.h"
#include "core/watch.h"
#include "emu/program.h"

#include "emu/kernels/sampler.h"

enum { PL_EMU_SHARED_BYTES = 227 << 10 };

// Says what to install if the build left the emulator out.
pl_status pl_emu_check();

typedef struct pl_emu_library pl_emu_library;

// The caller frees `*binary`, which is the library's file.
pl_status pl_emu_load(const pl_program *program, pl_bytes *binary, pl_emu_library **library);
void pl_emu_unload(pl_emu_library *library);

// The kernel at that position in the program's list.
void *pl_emu_function(pl_emu_library *library, int kernel);
// The address of a symbol that has this value in the file.
void *pl_emu_address(const pl_emu_library *library, uint64_t value);

// An array that a kernel is given.
typedef struct {
  char *data;
  size_t bytes;
  int element_bytes;
  int argument; // counts from 0
  bool written;
  void *slot;                // where in the arguments its address is, or its texture's handle
  const pl_sampler *sampler; // nullptr unless it is a texture's memory
} pl_emu_array;

// What the warps did on one line of source. A request is one access by a warp.
typedef struct {
  const char *file, *text; // they last as long as the library; `text` ends at a newline
  int line;
  int64_t requests, sectors, fewest_sectors; // in global memory
  int64_t shared_requests, bank_conflicts;
  int64_t warps, divergent_warps; // that came to a branch
} pl_emu_line;

// `lines` is from malloc.
typedef struct {
  pl_emu_line *lines;
  int count;
} pl_emu_profile;

typedef struct pl_emu_options {
  bool check;
  bool silent; // drops what a checked kernel prints
  const pl_emu_array *arrays;
  int array_count;
  pl_emu_profile *profile; // filled by a checked launch, unless it is nullptr
  pl_watch watch;          // `look` may be nullptr
} pl_emu_options;

// Runs a kernel to its end. `arguments` points to each argument. Any thread may call at any time.
pl_status pl_emu_launch(void *function, const pl_geometry *geometry, void **arguments);

// Generated kernels are checked too if PARLUA_CHECK_SCHEDULES is 1. Their arguments name no
// arrays, so the checks must then be told of all the device's memory.
bool pl_emu_checks_schedules();
void pl_emu_add_memory(void *data, size_t bytes);
void pl_emu_remove_memory(void *data);
