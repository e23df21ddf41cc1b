// Small tools that every folder uses.
#pragma once

#include <stdint.h>
#include <time.h>

#define PL_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t pl_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t pl_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t pl_abs(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t pl_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Since some fixed moment.
static inline double pl_seconds() {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
