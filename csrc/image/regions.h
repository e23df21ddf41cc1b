// The connected regions of masks. Each takes an array of two axes.
#pragma once

#include "array/array.h"

// Numbers the regions from 1 in raster order, as i32. It waits for their count.
pl_status pl_label(pl_array *out, pl_array *mask, bool corners_touch, int64_t *count);

// A mask of the regions that hold a seed; corners touch. Each mark is a u8: 0 for the background,
// 1 for a pixel and 3 for a seed.
pl_status pl_keep_seeded(pl_array *out, pl_array *marks);
