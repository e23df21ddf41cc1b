// The CPU's way to read, write or add to the rows that keys name, in the order of the keys.
#pragma once

#include "array/array.h"

// All are computed. The target is {rows, width}, and ready to be written. The keys are dense,
// count from 1 and are in range, and the values are {keys, width}.
typedef struct {
  const pl_array *target, *keys, *values;
} pl_keyed;

// These two take any dense keys, and say if one is out of range. A graph cannot record them.
pl_status pl_keyed_check(bool *has_strays, const pl_array *keys, int64_t rows);
// From a matrix whose rows are dense, to a dense array.
pl_status pl_keyed_read(bool *has_strays, const pl_array *out, const pl_array *from,
                        const pl_array *keys);

// How many threads would share the target. Each of them reads all the keys.
int64_t pl_keyed_owners(const pl_array *target, int64_t keys);

// Writes the values, or if they are nullptr `fill`. Either has the target's type.
pl_status pl_keyed_write(const pl_keyed *rows, pl_scalar fill);
pl_status pl_keyed_add(const pl_keyed *rows);
