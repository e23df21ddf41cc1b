// A loaded program, as the files of the emulator see it.
#pragma once

#include "emu/block.h"
#include "emu/emu.h"

#include <pthread.h>

typedef struct {
  pl_emu_library *library;
  pl_emu_kernel *kernel, *_Atomic plain;
} pl_emu_entry;

// A variable of the program. A shared one lies at `offset` in each host thread's own memory.
typedef struct {
  const char *name; // as the linker has it
  size_t offset, size;
  bool per_thread;
} pl_emu_variable;

struct pl_emu_library {
  void *handle, *plain_handle;
  char *base;
  bool always_checked, has_state;
  pthread_mutex_t lock; // for the plain build and for `debug`

  // Only a build for the checks has these. `program` points into `strings`.
  char *(*reset)(void);     // see kernels/hooks.h
  pthread_rwlock_t running; // a checked launch runs alone
  pl_bytes binary;
  pl_program program;
  char **strings;
  pl_emu_variable *variables;
  int variable_count;
  struct pl_debug *debug;

  pl_emu_entry entries[];
};

// compile.c. `*library` is for dlclose, and `*binary`, which the caller frees, is its file.
pl_status pl_emu_compile(const pl_program *program, bool checked, pl_bytes *binary, void **library);
void *pl_emu_find_kernel(void *library, int kernel);

// The kernel that an unchecked launch runs. The first call may compile it.
pl_status pl_emu_plain_kernel(pl_emu_entry *entry, pl_emu_kernel **kernel);

// ---- debug.c reads the compiler's debugging data. What it gives lasts as long as the library.

typedef struct {
  const char *file; // nullptr if the code is not from the user's source
  int line;
  const char *text; // of the line, up to a newline; empty if it is not to be had
} pl_place;

// `code` is where a call returns to.
pl_place pl_debug_place(pl_emu_library *library, const void *code);
// The name of a parameter of the kernel that this code starts, or nullptr.
const char *pl_debug_parameter(pl_emu_library *library, const void *code, int position);
// Those find nothing where this fails.
pl_status pl_debug_open(pl_emu_library *library);
void pl_debug_free(struct pl_debug *debug);
