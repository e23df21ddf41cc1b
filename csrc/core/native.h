// Turns C or C++ source into a loaded library, with the machine's compiler and the disk cache.
#pragma once

#include "core/file.h"
#include "core/hash.h"

typedef enum { PL_LANGUAGE_C, PL_LANGUAGE_CXX } pl_language;

typedef struct {
  pl_language language;
  const char *source;
  const char *const *flags; // ends with nullptr; flags for a shared library for this CPU are added
  pl_key includes;          // stands for the contents of any files that the source includes
  const char *const
      *empty_headers; // names that #include is to find; ends with nullptr, or is nullptr
} pl_native_source;

// `*library` is for dlsym and dlclose. Each call loads a copy with its own static variables.
// If the compiler refuses the source, the message is what the compiler printed.
pl_status pl_native_load(const pl_native_source *source, void **library);

// The two halves of that, for a caller that reads the library's file. The caller frees it.
pl_status pl_native_build(const pl_native_source *source, pl_bytes *binary);
pl_status pl_native_open(const pl_bytes *binary, void **library);
