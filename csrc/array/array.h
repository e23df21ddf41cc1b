// Arrays: views of storage, or expressions that have not run yet.
//
// A function with an `out` array fills an empty one, and leaves it empty when it fails. Any
// function may compute a pending argument. An array belongs to one thread at a time; other threads
// take views of it while it is fixed.
#pragma once

#include "core/device.h"
#include "core/dtype.h"
#include "core/layout.h"
#include "core/storage.h"

// Empty when both `storage` and `pending` are nullptr; otherwise exactly one of them is set.
typedef struct {
  pl_storage *storage;
  struct pl_node *pending;
  pl_device *device;
  pl_dtype dtype;
  pl_layout layout; // a pending array already has the dense layout that its result will have
} pl_array;

static inline int64_t pl_array_size(const pl_array *array) {
  return pl_shape_size(&array->layout.shape);
}

static inline int64_t pl_array_bytes(const pl_array *array) {
  return pl_array_size(array) * pl_dtype_size(array->dtype);
}

// The first element of a computed array, in its device's memory. Unless the array is fixed, the
// address holds only until the next write to its storage, pl_array_will_write included.
static inline void *pl_array_data(const pl_array *array) {
  return array->storage->buffer->data + array->layout.offset * pl_dtype_size(array->dtype);
}

// Dense, with undefined contents. Checks the shape.
pl_status pl_array_new(pl_array *out, pl_device *device, pl_dtype dtype, const pl_shape *shape);
// Leaves the array empty. Harmless on an empty one.
void pl_array_release(pl_array *array);

// Computes the array if it is pending. On a GPU the kernel may still be running afterwards.
pl_status pl_array_eval(pl_array *array);

// The same elements, shared. Change `out->layout` with the pl_layout functions to make any view.
pl_status pl_array_view(pl_array *out, pl_array *array);
// A computed, dense, independent copy on any device.
pl_status pl_array_copy(pl_array *out, pl_array *array, pl_device *device);
// Computed and dense on `device`, for reading: a view where that serves, and otherwise a copy.
pl_status pl_array_dense(pl_array *out, pl_array *array, pl_device *device);
// The same on its own device, in any type. The caller releases `out` after a failure too.
pl_status pl_dense_as(pl_array *out, pl_array *array, pl_dtype dtype);

// Fails unless the value broadcasts as an assignment needs.
pl_status pl_check_assignable(const pl_layout *value, const pl_shape *target);
// Writes `value`, broadcast and converted, as if all of it were read first.
pl_status pl_array_assign(pl_array *target, pl_array *value);
pl_status pl_array_fill(pl_array *target, pl_scalar value); // a value of the target's type

// One element of a computed array, by its offset in the storage.
pl_status pl_array_get(const pl_array *array, int64_t offset, pl_scalar *value);
pl_status pl_array_set(pl_array *array, int64_t offset, pl_scalar value);

// Call this before writing through pl_array_data: it computes the array, and puts the values that
// pending expressions need out of harm's way. It refuses a view that repeats elements.
pl_status pl_array_will_write(pl_array *array);

// While an array is fixed its address holds, and anyone may read or write there at any time.
// Each fix needs an unfix, through any view of the same storage.
pl_status pl_array_fix(pl_array *array);
void pl_array_unfix(pl_array *array);

// A pending array keeps its inputs alive. The first says whether they are large. The second, which
// is for when the collector has just run, computes it if that would free much memory.
bool pl_array_may_hoard(const pl_array *array);
void pl_array_stop_hoarding(pl_array *array);

// Refuses arrays on different devices, with advice.
pl_status pl_same_device(const pl_device *a, const pl_device *b);
