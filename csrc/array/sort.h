// Sorting, and searching what is sorted. NaN comes last, and both zeros are equal.
#pragma once

#include "array/array.h"

// Sorts stably along the last axis. `order`, unless it is nullptr, gets each element's old index,
// as an i64 counted from 1.
pl_status pl_array_sort(pl_array *sorted, pl_array *order, pl_array *array, bool descending);

// The first `k` along the last axis of both of those. The axis has so many.
pl_status pl_array_top(pl_array *values, pl_array *indices, pl_array *array, int64_t k,
                       bool descending);

// Gives the index, from 1, at which each value would go into a rising list of one axis: before its
// equals, or with `right` after them.
pl_status pl_array_search(pl_array *out, pl_array *list, pl_array *values, bool right);

// A mask of the first of each run of equals, in row-major order. All NaNs are equal.
pl_status pl_array_mark_firsts(pl_array *out, pl_array *sorted);

// What they share.
extern const char pl_keys_text[];
