// A user's CUDA C, compiled for each device that it is launched on. Threads may share a module.
#pragma once

#include "array/array.h"
#include "cuda/gpu.h"
#include "cuda/kernels/types.h"
#include "cuda/occupancy.h"
#include "cuda/source.h"

typedef struct pl_module pl_module;

static inline pl_dtype pl_element_dtype(const pl_type *type) {
  return type->element == PL_PLAIN_CHAR ? PL_I8 : (pl_dtype)type->element;
}

enum { PL_MAX_PARAMETERS = 256 };

// It lasts as long as its module.
typedef struct {
  const pl_type *parameters; // the entries of their fields follow
  int count;
  unsigned max_threads, max_shared; // for one block; the latter is dynamic shared memory
} pl_signature;

// Compiles the source for one device, to find its errors. Success leaves `source` empty.
pl_status pl_module_new(pl_source *source, pl_gpu *gpu, pl_module **module);
// Adds an owner, who must free it too.
pl_module *pl_module_share(pl_module *module);
// The arrays of its variables keep it loaded.
void pl_module_free(pl_module *module);

// Its name, and then those of the kernels known so far: "blur.cu (rows, columns)".
void pl_module_describe(pl_module *module, char *text, size_t size);

// Finds a kernel by its C++ name, instantiating a template if need be, and gives its number.
pl_status pl_module_find(pl_module *module, const char *name, int *kernel);

// Compiles for the device if need be. The preprocessor can make signatures differ between devices.
pl_status pl_module_signature(pl_module *module, int kernel, pl_gpu *gpu, pl_signature *signature);
// The signature on the device that the module was made for.
const pl_signature *pl_module_home_signature(const pl_module *module, int kernel);

// Follows pl_module_signature.
pl_status pl_module_resources(pl_module *module, int kernel, pl_gpu *gpu, pl_resources *resources);

// A __constant__ or __device__ variable, as a fixed array on `device`, whose kernels `gpu` runs.
pl_status pl_module_symbol(pl_module *module, const char *name, pl_gpu *gpu, pl_device *device,
                           pl_array *out);

// Follows pl_module_signature. The geometry has no zero, and is within the limits.
pl_status pl_module_launch(pl_module *module, int kernel, pl_gpu *gpu, const pl_geometry *geometry,
                           void **arguments);
// Tells pl_will_use of the variables, which any of its kernels may reach.
void pl_module_will_use(pl_module *module, const pl_gpu *gpu);
// The same launch on the emulator, checked and with no effect; see cuda/rehearsal.h.
pl_status pl_module_rehearse(pl_module *module, int kernel, pl_gpu *gpu, pl_gpu *emulator,
                             const pl_geometry *geometry, void **arguments);
