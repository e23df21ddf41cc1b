// The kernel cache: loaded kernels in memory, and compilers' output on disk.
#pragma once

#include "core/file.h"
#include "core/hash.h"

// Returns the loaded kernel that `key` stands for, calling `load` if there is none yet.
typedef pl_status pl_kernel_loader(void *context, void **kernel);
pl_status pl_cache_kernel(pl_key key, pl_kernel_loader *load, void *context, void **kernel);

// Returns the bytes that `key` stands for, which the caller frees, calling `compile` if the disk
// has no sound copy. The key must cover source, included files, compiler, flags and processor.
typedef pl_status pl_compiler(void *context, pl_bytes *output);
pl_status pl_cache_binary(pl_key key, pl_compiler *compile, void *context, pl_bytes *output);

// If set, it is told when either has missed its memory. The second says "compile" or "cache", and
// when it began, by pl_seconds.
extern void (*_Atomic pl_after_loading)(const char *kind, double start);
