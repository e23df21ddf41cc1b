// Arrays as the memory that MPI reads and writes.
#pragma once

#include "mpi/process.h"

// A loan from parlua.h whose elements are row-major.
typedef DLManagedTensor pl_block;

// An array's type and shape. It is compared as bytes, so the axes past `ndim` are zero.
typedef struct {
  DLDataType dtype;
  int32_t ndim;
  int64_t shape[PARLUA_MAX_DIMS];
} pl_form;

static inline int pl_element_bytes(DLDataType type) { return type.bits / 8; }

static inline int64_t pl_count_elements(int ndim, const int64_t *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < ndim; axis++) count *= shape[axis];
  return count;
}

static inline int64_t pl_tensor_bytes(const DLTensor *tensor) {
  return pl_count_elements(tensor->ndim, tensor->shape) * pl_element_bytes(tensor->dtype);
}

static inline int64_t pl_form_bytes(const pl_form *form) {
  return pl_count_elements(form->ndim, form->shape) * pl_element_bytes(form->dtype);
}

static inline bool pl_overlap(const void *a, int64_t a_bytes, const void *b, int64_t b_bytes) {
  return (uintptr_t)a < (uintptr_t)b + (uintptr_t)b_bytes &&
         (uintptr_t)b < (uintptr_t)a + (uintptr_t)a_bytes;
}

static inline char *pl_block_data(const pl_block *block) { return block->dl_tensor.data; }
static inline int64_t pl_block_bytes(const pl_block *block) {
  return pl_tensor_bytes(&block->dl_tensor);
}
// Harmless on nullptr, which it leaves.
void pl_block_release(pl_block **block);

// Raises unless the value is an array.
pl_form pl_check_form(lua_State *L, int index, const char *what);
// "an f32 array of shape {2, 3}"
typedef struct {
  char text[40 + 22 * PARLUA_MAX_DIMS];
} pl_form_text;
pl_form_text pl_describe_form(const pl_form *form);
// Raises unless the array has that form.
void pl_check_form_is(lua_State *L, int index, const char *what, const pl_form *expected);

// Pushes an array made of the block, which came from another rank. nullptr is par.device().
void pl_push_block(lua_State *L, pl_block *block, const pl_form *form, const char *device);
// Replaces the array at `index` with array:method(argument).
void pl_apply(lua_State *L, int index, const char *method, const char *argument);

// Where elements for an array arrive: in the array itself if MPI can reach it, or else in a stage.
typedef struct {
  char *data;
  pl_form form;
  pl_block *block; // the stage, or the loan that keeps the array in place
  bool is_staged;
} pl_target;

// Unless it `lasts`, it must be finished before the method returns. `flags` may be PARLUA_ON_GPU.
void pl_target_open(lua_State *L, int index, const char *what, bool lasts, int flags,
                    pl_target *target);
// The first `bytes` have arrived.
void pl_target_finish(lua_State *L, int index, pl_target *target, int64_t bytes);
bool pl_target_overlaps(const pl_target *target, const void *data, int64_t bytes);

// Any number of bytes, as the count and type that MPI takes. Free it once the call is made.
typedef struct {
  int count;
  MPI_Datatype type;
} pl_extent;
pl_extent pl_extent_of(int64_t bytes);
void pl_extent_free(pl_extent *extent);
