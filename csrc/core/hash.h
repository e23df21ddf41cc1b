// 128-bit keys, wide enough to stand for what they were made from.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t low, high;
} pl_key;

// Start from a zeroed key. Both the order of the pieces and their lengths count.
void pl_key_add(pl_key *key, const void *data, size_t size);
void pl_key_add_text(pl_key *key, const char *text);

static inline bool pl_key_equal(pl_key a, pl_key b) { return a.low == b.low && a.high == b.high; }
