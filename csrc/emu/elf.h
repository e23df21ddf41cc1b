// The symbols of an ELF file that a compiler has just made: a shared library, or a cubin.
#pragma once

#include "core/file.h"

#include <stdint.h>

typedef enum {
  PL_SYMBOL_OTHER,
  PL_SYMBOL_VARIABLE, // writable, and one for all threads
  PL_SYMBOL_PER_THREAD,
  PL_SYMBOL_UNDEFINED_PER_THREAD,
} pl_symbol_kind;

// It points into the file.
typedef struct {
  const char *name;
  pl_symbol_kind kind;
  uint64_t value, size;
  const void *contents; // a variable's first value; nullptr where that is all zeros
  bool is_constant;     // a __constant__ variable of a cubin, which only the host can write
} pl_symbol;

// Reads the symbol at `index`; false past the last.
bool pl_elf_symbol(const pl_bytes *file, size_t index, pl_symbol *symbol);

// The size of the __shared__ variables that a kernel, named as in C++, declares in its own body.
uint64_t pl_elf_shared_bytes(const pl_bytes *library, const char *kernel);

// Whether a library's code seems to have an instruction that jumps to itself.
bool pl_elf_has_empty_loop(const pl_bytes *library);
