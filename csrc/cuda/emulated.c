// The "emu" device: a GPU whose memory is the host's, and whose kernels the emulator runs.
#include "core/host.h"
#include "cuda/runtime.h"
#include "cuda/schedule.h"
#include "emu/elf.h"
#include "emu/emu.h"

#include <stdlib.h>
#include <string.h>

enum { STATIC_SHARED_BYTES = 48 << 10 };

static unsigned max_threads_of(const pl_image *image, int kernel) {
  char name[32];
  snprintf(name, sizeof name, "pl_signature_bound_%d", kernel);
  pl_symbol symbol;
  for (size_t i = 0; pl_elf_symbol(&image->binary, i, &symbol); i++)
    if (symbol.contents && strcmp(symbol.name, name) == 0)
      return *(const unsigned *)symbol.contents;
  return PL_MAX_BLOCK_THREADS;
}

// It is 0 for a template that has several instances, whose variables cannot be told apart.
static uint64_t static_shared_of(const pl_program *program, const pl_image *image, int kernel) {
  const char *name = program->kernels[kernel];
  for (int i = 0; i < program->kernel_count; i++)
    if (i != kernel && strncmp(program->kernels[i], name, strcspn(name, "<") + 1) == 0) return 0;
  return program->generated ? 0 : pl_elf_shared_bytes(&image->binary, name);
}

// Kernels get a real GPU's limits.
static pl_status find_function(const pl_program *program, const pl_image *image, int kernel,
                               pl_function *function) {
  uint64_t fixed = static_shared_of(program, image, kernel);
  if (fixed > STATIC_SHARED_BYTES)
    return pl_fail("kernel '%s' uses too much shared data: a GPU allows %d bytes of __shared__ "
                   "variables, got %llu; "
                   "an extern __shared__ array may be larger",
                   program->kernels[kernel], STATIC_SHARED_BYTES, (unsigned long long)fixed);
  *function = (pl_function){.entry = pl_emu_function(image->handle, kernel),
                            .name = program->kernels[kernel],
                            .max_threads = max_threads_of(image, kernel),
                            .max_shared = PL_EMU_SHARED_BYTES - (unsigned)fixed};
  return PL_OK;
}

static pl_status load(pl_gpu *gpu, const pl_program *program, pl_image *image,
                      pl_function *functions) {
  pl_emu_library *library;
  PL_TRY(pl_emu_load(program, &image->binary, &library));
  image->handle = library;
  for (int i = 0; i < program->kernel_count; i++)
    if (find_function(program, image, i, &functions[i]) != PL_OK) {
      pl_emu_unload(library);
      free(image->binary.data);
      return PL_FAILED;
    }
  return PL_OK;
}

static void unload(pl_gpu *gpu, pl_image *image) { pl_emu_unload(image->handle); }

static void *find_variable(pl_gpu *gpu, const pl_image *image, const char *name, uint64_t value) {
  return pl_emu_address(image->handle, value);
}

static pl_status launch(pl_gpu *gpu, const pl_function *function, const pl_geometry *geometry,
                        void **arguments) {
  if (function->name) {
    pl_status status = pl_emu_launch(function->entry, geometry, arguments);
    if (status != PL_OK) pl_set_message("kernel '%s': %s", function->name, pl_message());
    return status;
  }
  // The schedules share scratch memory, and count on a GPU to run one kernel after another.
  static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&queue);
  pl_status status = pl_emu_launch(function->entry, geometry, arguments);
  pthread_mutex_unlock(&queue);
  return status;
}

static pl_status allocate(pl_device *device, size_t bytes, void **data) {
  PL_TRY(pl_host_allocate(device, bytes, data));
  if (pl_emu_checks_schedules()) pl_emu_add_memory(*data, bytes);
  return PL_OK;
}

static void release(pl_device *device, void *data) {
  if (pl_emu_checks_schedules()) pl_emu_remove_memory(data);
  pl_host_release(device, data);
}

static pl_status allocate_mapped(pl_gpu *gpu, size_t bytes, void **data) {
  PL_TRY(allocate(&gpu->device, bytes, data));
  return pl_host_zero(&gpu->device, *data, bytes);
}

static pl_status is_idle(pl_gpu *gpu, bool *idle) {
  *idle = true;
  return PL_OK;
}

static pl_status describe(pl_gpu *gpu, pl_properties *properties) {
  *properties = (pl_properties){"CUDA emulator",
                                {{"free_memory", gpu->device.memory - gpu->device.pool.in_use},
                                 {"major", 7},
                                 {"minor", 5},
                                 {"max_threads_per_multiprocessor", PL_MAX_BLOCK_THREADS},
                                 {"shared_memory_per_block", PL_EMU_SHARED_BYTES},
                                 {"constant_memory", 64 << 10}}};
  return PL_OK;
}

static pl_status new_texture(pl_gpu *gpu, const pl_sampler *sampler, uint64_t *handle) {
  *handle = (uintptr_t)sampler ^ PL_TEXTURE_TAG;
  return PL_OK;
}

static void free_texture(pl_gpu *gpu, uint64_t handle) {}

static pl_status measure(pl_gpu *gpu, const pl_image *image, const pl_function *function,
                         pl_resources *resources) {
  *resources =
      (pl_resources){"NVIDIA H100 (modelled)",
                     2048,
                     32,
                     64 << 10,
                     228 << 10,
                     1024,
                     128,
                     .static_shared = (int)pl_elf_shared_bytes(&image->binary, function->name)};
  return PL_OK;
}

static const pl_backend backend = {.allocate = allocate,
                                   .release = release,
                                   .zero = pl_host_zero,
                                   .copy = pl_host_copy,
                                   .sync = pl_host_sync,
                                   .run = pl_gpu_run,
                                   .print = pl_gpu_print};

static const pl_runtime runtime = {
    load,     unload,      find_variable, launch,  allocate_mapped,    is_idle,
    describe, new_texture, free_texture,  measure, .is_emulated = true};

static pl_gpu emulator;

static void open_emulator() {
  // Not addressable, so that the array engine moves data as it does for a real GPU.
  emulator.device.backend = &backend;
  strcpy(emulator.device.name, "emu");
  emulator.device.memory = pl_host_memory();
  emulator.device.launch_cost = 64 << 10;
  emulator.runtime = &runtime;
  emulator.multiprocessors = 4;
  emulator.shared_bytes = PL_EMU_SHARED_BYTES;
  pl_gpu_register(&emulator);
}

pl_status pl_emu_device(pl_device **device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  PL_TRY(pl_emu_check());
  pthread_once(&once, open_emulator);
  *device = &emulator.device;
  return PL_OK;
}
