#include "cuda/runtime.h"

#include <stdlib.h>

void pl_gpu_register(pl_gpu *gpu) {
  pl_device *device = &gpu->device;
  device->tile.rows = 24, device->tile.columns = 64, device->tile.bytes = 48 << 10;
  pl_device_register(device);
}

typedef struct {
  pl_gpu *gpu;
  pl_image image;
  pl_function function;
} generated;

static void unload_generated(void *owner) {
  generated *self = owner;
  self->gpu->runtime->unload(self->gpu, &self->image);
  free(self);
}

pl_status pl_gpu_load_generated(pl_gpu *gpu, const char *source, pl_loaded *kernel) {
  static const char *const names[] = {"pl_kernel"};
  pl_program program = {.text = source, .generated = true, .kernels = names, .kernel_count = 1};
  generated *self = malloc(sizeof *self);
  if (!self) return pl_out_of_memory();
  self->gpu = gpu;
  pl_status status = gpu->runtime->load(gpu, &program, &self->image, &self->function);
  if (status != PL_OK) {
    free(self);
    return status;
  }
  free(self->image.binary.data);
  self->image.binary = (pl_bytes){};
  self->function.name = nullptr;
  *kernel = (pl_loaded){&self->function, unload_generated, self};
  return PL_OK;
}

pl_status pl_gpu_launch_generated(pl_gpu *gpu, void *kernel, unsigned blocks, unsigned threads,
                                  unsigned shared_bytes, void *arguments) {
  pl_geometry geometry = {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}, .shared = shared_bytes};
  return gpu->runtime->launch(gpu, kernel, &geometry, &arguments);
}

pl_status pl_gpu_allocate_mapped(pl_gpu *gpu, size_t bytes, void **data) {
  return gpu->runtime->allocate_mapped(gpu, bytes, data);
}

pl_status pl_gpu_is_idle(pl_gpu *gpu, bool *idle) { return gpu->runtime->is_idle(gpu, idle); }
