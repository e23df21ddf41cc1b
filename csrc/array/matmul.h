// Products of matrices, vectors and batches of matrices, by NumPy's rules. They run at once.
#pragma once

#include "array/array.h"

// The result has the type of a * b. That of two vectors has no axis.
pl_status pl_array_matmul(pl_array *out, pl_array *a, pl_array *b);
