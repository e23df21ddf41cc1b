// A launch's arguments, on their way from Lua to a kernel.
#pragma once

#include "bind/cuda.h"

enum { KERNEL = 1, OPTIONS, FIRST_ARGUMENT };

typedef struct {
  pl_array *array; // nullptr for a number or a struct; for a texture, the memory that it reads
  pl_array *dense; // what the kernel sees: the array itself, or a copy of a strided one
  pl_texture *texture;
  bool written, owns_copy;
  int position; // of the parameter that it is, or is part of
  void *value;  // where the kernel gets it from: the union below, or the bytes of a struct
  union {
    pl_scalar number;
    void *address;
  };
} argument;

typedef struct {
  const pl_kernel_handle *kernel;
  pl_device *device;
  pl_signature signature;
  // The first `given` are the parameters. The arrays and textures inside structs follow.
  int given, count;
  bool ready; // the usual case: every array can be used as it is
  argument arguments[PL_MAX_PARAMETERS];
} call;

static inline bool has_readers(const pl_array *array) { return array->storage->buffer->readers; }

// ---- cuda_arguments.c. These change no array, so a refused launch has no effect.

// Counts the arguments, and finds the device that they live on.
void pl_find_arrays(lua_State *L, call *self);
// Holds them to the signature. The bytes of structs are left on the stack.
void pl_check_arguments(lua_State *L, call *self);
// Pushes "kernel 'add', argument 2 (float *)".
const char *pl_push_place(lua_State *L, const call *self, int position);
