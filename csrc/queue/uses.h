// Which bytes some work reads and writes. Going by address covers views, temporaries and the
// pool's reuse of a block alike.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uintptr_t start, end;
  bool written;
  uint64_t batch; // in a stream's history, when it was queued
} pl_use;

static inline pl_use pl_use_of(const void *data, size_t bytes, bool written) {
  return (pl_use){(uintptr_t)data, (uintptr_t)data + bytes, written, 0};
}

// Oldest first. When it is full the two oldest become one that covers both.
enum { PL_MAX_USES = 128 };
typedef struct {
  int count;
  pl_use use[PL_MAX_USES];
} pl_uses;

void pl_uses_add(pl_uses *uses, pl_use use);
// Whether the two must not happen at once.
bool pl_uses_clash(const pl_use *a, const pl_use *b);
bool pl_uses_clash_any(const pl_uses *uses, const pl_use *other);
