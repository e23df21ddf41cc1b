// The kernel cache: loaded kernels in memory, and compilers' output on disk.
#pragma once

#include "core/file.h"
#include "core/hash.h"

typedef struct {
  void *code; // what its back end runs
  void (*unload)(void *owner);
  void *owner;
} pl_loaded;

// Gives a hold on the kernel that `key` stands for, calling `load` if it is not loaded. One that
// nobody holds may be unloaded to make room.
typedef pl_status pl_kernel_loader(void *context, pl_loaded *kernel);
pl_status pl_cache_kernel(pl_key key, pl_kernel_loader *load, void *context,
                          const pl_loaded **kernel);
void pl_kernel_hold(const pl_loaded *kernel);
void pl_kernel_release(const pl_loaded *kernel);
// Between these no other thread is loading one.
void pl_cache_lock();
void pl_cache_unlock();

// Returns the bytes that `key` stands for, which the caller frees, calling `compile` if the disk
// has no sound copy. The key must cover source, included files, compiler, flags and processor.
typedef pl_status pl_compiler(void *context, pl_bytes *output);
pl_status pl_cache_binary(pl_key key, pl_compiler *compile, void *context, pl_bytes *output);

// If set, it is told when either has missed its memory. The second says "compile" or "cache", and
// when it began, by pl_seconds.
extern void (*_Atomic pl_after_loading)(const char *kind, double start);
