// The __device__ variables of an image. A module that gains a kernel is compiled again, and their
// values must go with it.
#pragma once

#include "cuda/runtime.h"

typedef struct {
  const char *name; // in the image's binary
  char *address;
  size_t size;
  bool initialised, is_constant;
  pl_key first_value; // of an initialised one
} pl_variable;

// `items` is from malloc.
typedef struct {
  pl_variable *items;
  int count;
} pl_variables;

// Call this before any of the image's kernels runs.
pl_status pl_variables_find(pl_gpu *gpu, const pl_image *image, pl_variables *variables);

// By its C++ name, such as "ns::weights"; nullptr if there is none.
const pl_variable *pl_variables_named(const pl_variables *variables, const char *name);

// The same variable in another build, perhaps by another compiler; or nullptr.
const pl_variable *pl_variables_counterpart(const pl_variables *among, const pl_variable *variable);

// Gives `to` the values that have changed in `from`.
pl_status pl_variables_move(pl_gpu *gpu, const pl_variables *to, const pl_variables *from);
