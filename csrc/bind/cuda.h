// How the files of par.cuda meet.
#pragma once

#include "bind/bind.h"
#include "cuda/module.h"
#include "cuda/texture.h"
#include "emu/emu.h"

// A kernel object. Its user value is its module's object, which keeps `*module` valid.
typedef struct {
  const void *tag;
  pl_module **module; // nullptr inside once the module is closed
  int number;
  char name[];
} pl_kernel_handle;

// ---- cuda.c

// The GPU that runs CUDA C for arrays on this device: the emulator, if it is the CPU.
pl_gpu *pl_gpu_for(lua_State *L, pl_device *device);

// ---- cuda_module.c

int pl_cuda_compile(lua_State *L);
int pl_cuda_load_file(lua_State *L);
int pl_cuda_ptx(lua_State *L);
int pl_cuda_symbol(lua_State *L);
void pl_open_cuda_objects(lua_State *L);
// Raises unless it is a kernel of an open module.
const pl_kernel_handle *pl_check_kernel(lua_State *L, int index, const char *what);

// ---- cuda_checks.c

// As pl_check, but an interrupted launch also says where it was.
void pl_check_outcome(lua_State *L, pl_status status);
// Runs a launch on the emulator, checked and with no effect. The geometry has options.
void pl_rehearse_launch(lua_State *L, const pl_kernel_handle *kernel, pl_gpu *gpu,
                        const pl_geometry *geometry, void **arguments);
// Prints a profile, pushes it as a table, and frees it.
void pl_show_profile(lua_State *L, const char *kernel, pl_emu_profile *profile);

// ---- cuda_geometry.c

// A launch's options, as the user gave them. Sizes that are absent are -1.
typedef struct {
  int64_t grid[3], block[3], threads[3], shared;
  bool has_stream;
  int check; // 0 or 1, or -1 if it is absent
} pl_launch_options;
void pl_check_launch_options(lua_State *L, int index, pl_launch_options *options);
// Completes them and holds them to the limits. False if there is no thread to run.
bool pl_check_geometry(lua_State *L, pl_launch_options *options, const char *kernel,
                       const pl_signature *signature, pl_geometry *geometry);

// ---- cuda_submit.c

// Makes the running launch again inside the stream of its options, unless it is in it already.
bool pl_launch_in_stream(lua_State *L, int options);

// All that pl_module_launch takes, for a graph to keep.
typedef struct {
  pl_module **module;
  int number;
  pl_gpu *gpu;
  pl_signature signature;
  pl_geometry geometry;
  void **arguments;
} pl_queued_launch;
// Takes its place when pl_uses_queues() holds. Call pl_array_will_use for each array first.
void pl_submit_launch(lua_State *L, pl_device *device, pl_queued_launch *launch);

// ---- cuda_texture.c

void pl_open_textures(lua_State *L);
int pl_cuda_texture(lua_State *L);
// nullptr for other values. Raises if it is closed.
pl_texture *pl_test_texture(lua_State *L, int index);

// ---- cuda_launch.c, cuda_occupancy.c and cuda_arguments.c

int pl_kernel_launch(lua_State *L);
int pl_kernel_occupancy(lua_State *L);
int pl_kernel_analyze(lua_State *L);
// Pushes "(const float *, int)".
void pl_push_signature(lua_State *L, const pl_signature *signature);
