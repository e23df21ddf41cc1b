#include "ir/border.h"

#include "core/util.h"

#include <stddef.h>

const char pl_border_text[] = {
#embed "ir/kernels/border.h" suffix(, 0)
};

const char *const pl_border_names[] = {"reflect", "mirror", "nearest", "wrap", "constant", nullptr};
