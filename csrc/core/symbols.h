// Functions of libraries that are opened at first use, so that parlua loads without them.
#pragma once

#include "core/status.h"

#include <dlfcn.h>

// For lists of the form X(name) X(name). NVIDIA's headers turn names into versioned ones with
// macros, which apply to the fields and to the strings alike.
#define PL_SYMBOL_FIELD(name) typeof(name) *name;
#define PL_SYMBOL_NAME(name) PL_SYMBOL_TEXT(name),
#define PL_SYMBOL_TEXT(name) #name

// Fills a struct of such fields. `names` ends with nullptr. Returns the name that is missing, if
// any.
static inline const char *pl_find_symbols(void *library, const char *const *names, void *table) {
  for (void **field = table; *names; names++, field++)
    if (!(*field = dlsym(library, *names))) return *names;
  return nullptr;
}
