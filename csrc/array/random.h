// Random numbers from a counter, so that they do not depend on the device or the threads.
#pragma once

#include "array/array.h"

typedef struct {
  uint64_t seed, stream, position;
} pl_generator;

// Each fills a new, dense array and moves the generator on. The first two take a float type.
pl_status pl_draw_uniform(pl_array *out, pl_generator *generator);
pl_status pl_draw_normal(pl_array *out, pl_generator *generator);
// From `low` to `high`, which the array's type holds.
pl_status pl_draw_integers(pl_array *out, pl_generator *generator, int64_t low, int64_t high);
