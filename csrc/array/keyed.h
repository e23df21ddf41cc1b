// The CPU's way to write or add to the rows that keys name, in the order of the keys.
#pragma once

#include "array/array.h"

// All are computed. The target is {rows, width}, and ready to be written. The keys are dense,
// count from 1 and are in range, and the values are {keys, width}.
typedef struct {
  const pl_array *target, *keys, *values;
} pl_keyed;

// How many threads would share the target. Each of them reads all the keys.
int64_t pl_keyed_owners(const pl_array *target, int64_t keys);

// The values have the target's type.
pl_status pl_keyed_write(const pl_keyed *rows);
pl_status pl_keyed_add(const pl_keyed *rows);
