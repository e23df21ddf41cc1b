// What differs between a real GPU and the emulator. All above this table is written once.
#pragma once

#include "core/file.h"
#include "cuda/gpu.h"
#include "cuda/occupancy.h"
#include "emu/kernels/sampler.h"
#include "emu/program.h"

// A program that is compiled and loaded, with variables of its own.
typedef struct {
  void *handle;
  pl_bytes binary; // its ELF file
} pl_image;

// A kernel in an image.
typedef struct {
  void *entry;
  const char *name; // for messages, and nullptr if it is generated; it lasts as long as the image
  unsigned max_threads, max_shared; // for one block; the latter is dynamic shared memory
  unsigned plain_shared;            // how much of that needs no word to the driver
  bool may_print;                   // on a GPU, which keeps the text until the host waits
} pl_function;

// A number that describes a device. Lists of them end with a nullptr name.
typedef struct {
  const char *name;
  int64_t value;
} pl_property;

typedef struct {
  char model[256];
  pl_property numbers[16];
} pl_properties;

struct pl_runtime {
  // Fills `functions` in the order of the program's kernels.
  pl_status (*load)(pl_gpu *gpu, const pl_program *program, pl_image *image,
                    pl_function *functions);
  // Waits for the image's kernels first. The caller frees the binary.
  void (*unload)(pl_gpu *gpu, pl_image *image);
  // The address of a variable in the binary's symbol table; nullptr if the device keeps it hidden.
  void *(*find_variable)(pl_gpu *gpu, const pl_image *image, const char *name, uint64_t value);
  // The geometry is within the limits. `arguments` points to each argument.
  pl_status (*launch)(pl_gpu *gpu, const pl_function *function, const pl_geometry *geometry,
                      void **arguments);
  pl_status (*allocate_mapped)(pl_gpu *gpu, size_t bytes, void **data);
  pl_status (*is_idle)(pl_gpu *gpu, bool *idle);
  pl_status (*describe)(pl_gpu *gpu, pl_properties *properties);
  // The sampler lasts as long as the texture. Freeing one waits for the kernels that read it.
  pl_status (*new_texture)(pl_gpu *gpu, const pl_sampler *sampler, uint64_t *handle);
  void (*free_texture)(pl_gpu *gpu, uint64_t handle);
  // Where the host runs the kernels, the image has no other instance of the function's template.
  pl_status (*measure)(pl_gpu *gpu, const pl_image *image, const pl_function *function,
                       pl_resources *resources);
  bool is_emulated;
};

// How many real GPUs there are. A failure says what is missing.
pl_status pl_cuda_count(int *count);
