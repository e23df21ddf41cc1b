// Arrays over memory that someone else owns.
#pragma once

#include "array/array.h"

// `form` has the device, the type, the shape and the strides. The array is fixed for good. Once no
// work uses the memory `give_back` is called, unless this fails.
pl_status pl_array_over(pl_array *out, const pl_array *form, char *first,
                        void (*give_back)(void *owner), void *owner);
