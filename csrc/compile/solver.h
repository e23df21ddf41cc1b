// Decides whether linear conditions on integers can all hold.
#pragma once

#include <stdint.h>

enum { PL_MAX_UNKNOWNS = 48, PL_MAX_CONDITIONS = 256 };

// The sum of `constant` and each unknown times its factor is 0, not negative, or not 0.
typedef struct {
  enum { PL_ZERO, PL_NOT_NEGATIVE, PL_NOT_ZERO } is;
  int64_t constant, factor[PL_MAX_UNKNOWNS];
} pl_condition;

typedef struct {
  int unknowns, count;
  pl_condition condition[PL_MAX_CONDITIONS];
} pl_system;

// True only if there is certainly no solution. `scratch` is overwritten.
bool pl_is_unsolvable(const pl_system *system, pl_system *scratch);
