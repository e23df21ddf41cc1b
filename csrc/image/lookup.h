// Looks u8 levels up in a table of u8 of shape {256} or {256, columns}, for 1 to 4 columns. The
// image's samples take the columns in turn.
#pragma once

#include "array/array.h"

pl_status pl_look_up_bytes(pl_array *out, pl_array *image, pl_array *table);
