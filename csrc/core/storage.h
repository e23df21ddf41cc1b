// What an array and its views share. It belongs to no Lua state or thread.
#pragma once

#include "core/pool.h"

typedef struct {
  atomic_int references;
  // How many holders have its address. While there are any it keeps its buffer, and no pending
  // expression reads it, so several threads may use it at once.
  atomic_int fixes;
  atomic_int graphs;     // how many of those holders are graphs
  atomic_bool is_shared; // one of them stands for the threads of a region
  int at_home;           // as a region ends: how many of the references are its caller's
  // A write may swap this for a new buffer, leaving the old one to the expressions that read it.
  pl_buffer *buffer;
  _Atomic int64_t serial; // 0 until it is asked for
} pl_storage;

// Takes a reference of its own to the buffer.
pl_status pl_storage_new(pl_buffer *buffer, pl_storage **storage);
pl_storage *pl_storage_retain(pl_storage *storage);
void pl_storage_release(pl_storage *storage);

// A number that no other storage ever has, unlike its address.
int64_t pl_storage_serial(pl_storage *storage);

// No graph runs while one is recorded, so expressions on storage that only graphs hold may wait,
// and fuse, until the recording ends.
bool pl_storage_is_at_rest(const pl_storage *storage);

static inline bool pl_storage_is_fixed(const pl_storage *storage) {
  return storage->fixes > 0 && !pl_storage_is_at_rest(storage);
}
