// Element-wise expressions. Their results are pending, unless they read fixed storage.
#pragma once

#include "array/array.h"
#include "ir/ops.h"

#include <stdio.h>

// An array, or else a Lua value: a PL_BOOL, PL_I64 or PL_F64 that yields to the arrays' type.
typedef struct {
  pl_array *array;
  pl_dtype type;
  pl_scalar value;
} pl_operand;

// Between these two, expressions wait even if they read fixed storage, so that the steps of one
// call can fuse. The second then computes `out` if need be, and passes on a failure that came
// first. They nest. No Lua code may run between them.
void pl_begin_statement();
pl_status pl_end_statement(pl_array *out, pl_status status);

// Whether the operation may fail on some data, and so needs the user's line as `site`.
bool pl_needs_site(pl_op op, const pl_operand *operands);

// At least one operand is an array.
pl_status pl_array_apply(pl_array *out, pl_op op, const pl_operand *operands, const char *site);
pl_status pl_array_cast(pl_array *out, pl_array *array, pl_dtype dtype);

// Sets element i of a new 1-D array to first + i * step, and the last to `last`. All three are of
// `type`, PL_I64 or PL_F64.
pl_status pl_array_count(pl_array *array, pl_dtype type, pl_scalar first, pl_scalar step,
                         pl_scalar last);

// Prints the kernel that computes the array; for a computed array, the one that would copy it.
pl_status pl_array_print_source(pl_array *array, FILE *out);
