#include "ir/border.h"

#include "core/util.h"

#include <stddef.h>

PL_EMBED(pl_border_text, "ir/kernels/border.h");

const char *const pl_border_names[] = {"reflect", "mirror", "nearest", "wrap", "constant", NULL};
