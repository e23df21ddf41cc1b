// Sorting, and searching what is sorted. NaN comes last, and both zeros are equal.
#pragma once

#include "array/array.h"

// Sorts stably along the last axis. `order`, unless it is NULL, gets each element's old index, as
// an i64 counted from 1.
pl_status pl_array_sort(pl_array *sorted, pl_array *order, pl_array *array, bool descending);
