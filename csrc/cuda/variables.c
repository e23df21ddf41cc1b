#include "cuda/variables.h"

#include "emu/elf.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// The caller frees the value, whatever fails.
static pl_status read_value(pl_gpu *gpu, const pl_variable *variable, char **value, pl_key *key) {
  if (!(*value = malloc(variable->size))) return pl_out_of_memory();
  pl_device *device = &gpu->device;
  PL_TRY(device->backend->copy(device, *value, variable->address, variable->size, PL_TO_HOST));
  *key = (pl_key){};
  pl_key_add(key, *value, variable->size);
  return PL_OK;
}

// Compilers' own variables, such as string literals, have names that no C program can.
static bool is_users(const pl_symbol *symbol) {
  return symbol->kind == PL_SYMBOL_VARIABLE && !strpbrk(symbol->name, "$.") &&
         strncmp(symbol->name, "pl_signature_", strlen("pl_signature_")) != 0;
}

static pl_status add(pl_gpu *gpu, pl_variables *variables, pl_variable variable) {
  pl_variable *items = realloc(variables->items, ((size_t)variables->count + 1) * sizeof *items);
  if (!items) return pl_out_of_memory();
  variables->items = items;
  pl_variable *added = &items[variables->count++];
  *added = variable;
  if (!added->initialised) return PL_OK;
  // The binary's copy will not do: addresses in it are filled in by the loader.
  char *value;
  pl_status status = read_value(gpu, added, &value, &added->first_value);
  free(value);
  return status;
}

pl_status pl_variables_find(pl_gpu *gpu, const pl_image *image, pl_variables *variables) {
  *variables = (pl_variables){};
  pl_symbol symbol;
  for (size_t i = 0; pl_elf_symbol(&image->binary, i, &symbol); i++) {
    if (!is_users(&symbol)) continue;
    pl_variable variable = {.name = symbol.name,
                            .address =
                                gpu->runtime->find_variable(gpu, image, symbol.name, symbol.value),
                            .size = symbol.size,
                            .is_constant = symbol.is_constant,
                            .initialised = symbol.contents};
    if (variable.address) PL_TRY(add(gpu, variables, variable));
  }
  return PL_OK;
}

// Writes a mangled name as C++ would, without the namespaces that compilers make up. NVRTC's differ
// from one build to the next. A name that is more than namespaces and a word stays as it is.
static const char *plain_name(const char *name, char *text, size_t size) {
  if (strncmp(name, "_Z", 2) != 0) return name;
  const char *at = name + 2 + (name[2] == 'N');
  size_t used = 0;
  while (isdigit((unsigned char)at[*at == 'L']) && used < size) {
    char *word;
    int length = (int)strtol(at + (*at == 'L'), &word, 10);
    if (strncmp(word, "_INTERNAL_", 10) != 0 && strncmp(word, "_GLOBAL__N", 10) != 0)
      used += (size_t)snprintf(text + used, size - used, "%s%.*s", used ? "::" : "", length, word);
    at = word + strnlen(word, (size_t)length);
  }
  return used > 0 && used < size && strcmp(at, name[2] == 'N' ? "E" : "") == 0 ? text : name;
}

const pl_variable *pl_variables_named(const pl_variables *variables, const char *name) {
  char text[512];
  for (const pl_variable *at = variables->items; at < variables->items + variables->count; at++)
    if (strcmp(plain_name(at->name, text, sizeof text), name) == 0) return at;
  return nullptr;
}

const pl_variable *pl_variables_counterpart(const pl_variables *among,
                                            const pl_variable *variable) {
  char text[512];
  const pl_variable *found =
      pl_variables_named(among, plain_name(variable->name, text, sizeof text));
  return found && found->size == variable->size ? found : nullptr;
}

// A pointer into one of the old variables must point into the new one.
static void move_pointers(char *value, size_t size, const pl_variables *to,
                          const pl_variables *from) {
  for (const pl_variable *old = from->items; old < from->items + from->count; old++) {
    const pl_variable *new = pl_variables_counterpart(to, old);
    uintptr_t *words = (uintptr_t *)value, start = (uintptr_t)old->address;
    for (size_t i = 0; new && i < size / sizeof *words; i++)
      if (words[i] - start < old->size) words[i] += (uintptr_t)new->address - start;
  }
}

static pl_status move_one(pl_gpu *gpu, const pl_variable *old, const pl_variables *to,
                          const pl_variables *from) {
  const pl_variable *new = pl_variables_counterpart(to, old);
  if (!new) return PL_OK;
  char *value;
  pl_key key;
  pl_status status = read_value(gpu, old, &value, &key);
  // An unchanged one is right as it is, and a table of function pointers is right only so.
  if (status == PL_OK && !(old->initialised && pl_key_equal(key, old->first_value))) {
    move_pointers(value, old->size, to, from);
    status = gpu->device.backend->copy(&gpu->device, new->address, value, old->size, PL_TO_DEVICE);
  }
  free(value);
  return status;
}

pl_status pl_variables_move(pl_gpu *gpu, const pl_variables *to, const pl_variables *from) {
  for (int i = 0; i < from->count; i++) PL_TRY(move_one(gpu, &from->items[i], to, from));
  return PL_OK;
}
