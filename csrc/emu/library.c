// A user's program is built for the checks, which are the default. The first launch without them
// builds it again, plainly.
#include "emu/library.h"

#include "emu/elf.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

bool pl_emu_checks_schedules() {
  const char *value = getenv("PARLUA_CHECK_SCHEDULES");
  return value && strcmp(value, "1") == 0;
}

static pl_status keep_program(pl_emu_library *self, const pl_program *program) {
  int names = program->kernel_count, count = 1 + names + program->folder_count;
  if (!(self->strings = calloc((size_t)count + 1, sizeof(char *)))) return pl_out_of_memory();
  for (int i = 0; i < count; i++) {
    const char *text = i == 0       ? program->text
                       : i <= names ? program->kernels[i - 1]
                                    : program->folders[i - 1 - names];
    if (!(self->strings[i] = strdup(text))) return pl_out_of_memory();
  }
  self->program = *program;
  self->program.text = self->strings[0];
  self->program.kernels = (const char *const *)self->strings + 1;
  self->program.folders = self->program.kernels + names;
  return PL_OK;
}

// Whether the program's kernels could keep something in it from one launch to the next.
static bool is_state(const pl_symbol *symbol) {
  return symbol->kind == PL_SYMBOL_VARIABLE && !strchr(symbol->name, '.') &&
         strncmp(symbol->name, "pl_", 3) != 0;
}

static pl_status keep_variables(pl_emu_library *self, const pl_bytes *binary) {
  if (!(self->binary.data = malloc(binary->size))) return pl_out_of_memory();
  memcpy(self->binary.data, binary->data, self->binary.size = binary->size);
  pl_symbol symbol;
  size_t count = 0;
  while (pl_elf_symbol(binary, count, &symbol)) count++;
  if (!(self->variables = calloc(count + 1, sizeof *self->variables))) return pl_out_of_memory();
  for (size_t i = 0; pl_elf_symbol(&self->binary, i, &symbol); i++) {
    bool per_thread = symbol.kind == PL_SYMBOL_PER_THREAD && symbol.size > 0;
    if (per_thread || is_state(&symbol))
      self->variables[self->variable_count++] =
          (pl_emu_variable){symbol.name, symbol.value, symbol.size, per_thread};
    self->has_state |= is_state(&symbol);
  }
  return PL_OK;
}

pl_status pl_emu_load(const pl_program *program, pl_bytes *binary, pl_emu_library **out) {
  pl_emu_library *self =
      calloc(1, sizeof *self + (size_t)program->kernel_count * sizeof *self->entries);
  if (!self) return pl_out_of_memory();
  self->always_checked = program->generated && pl_emu_checks_schedules();
  bool checked = self->always_checked || !program->generated;
  pthread_mutex_init(&self->lock, nullptr);
  pthread_rwlock_init(&self->running, nullptr);
  pl_status status = pl_emu_compile(program, checked, binary, &self->handle);
  if (status == PL_OK && checked) status = keep_program(self, program);
  if (status == PL_OK && checked) status = keep_variables(self, binary);
  if (status != PL_OK) {
    if (self->handle) free(binary->data);
    pl_emu_unload(self);
    return status;
  }
  if (checked) *(void **)&self->reset = dlsym(self->handle, "pl_reset");
  struct link_map *map;
  if (dlinfo(self->handle, RTLD_DI_LINKMAP, &map) == 0) self->base = (char *)map->l_addr;
  for (int i = 0; i < program->kernel_count; i++) {
    pl_emu_kernel *kernel = (pl_emu_kernel *)pl_emu_find_kernel(self->handle, i);
    // A second build would have variables of its own, so a program with any keeps to the first.
    self->entries[i] = (pl_emu_entry){self, kernel, !checked || self->has_state ? kernel : nullptr};
  }
  *out = self;
  return PL_OK;
}

void pl_emu_unload(pl_emu_library *self) {
  if (self->handle) dlclose(self->handle);
  if (self->plain_handle) dlclose(self->plain_handle);
  pl_debug_free(self->debug);
  for (char **text = self->strings; text && *text; text++) free(*text);
  free(self->strings);
  free(self->variables);
  free(self->binary.data);
  pthread_mutex_destroy(&self->lock);
  pthread_rwlock_destroy(&self->running);
  free(self);
}

void *pl_emu_function(pl_emu_library *self, int kernel) { return &self->entries[kernel]; }

void *pl_emu_address(const pl_emu_library *self, uint64_t value) { return self->base + value; }

static pl_status build_plainly(pl_emu_library *self) {
  if (self->plain_handle) return PL_OK;
  pl_bytes binary;
  PL_TRY(pl_emu_compile(&self->program, false, &binary, &self->plain_handle));
  free(binary.data);
  for (int i = 0; i < self->program.kernel_count; i++)
    self->entries[i].plain = (pl_emu_kernel *)pl_emu_find_kernel(self->plain_handle, i);
  return PL_OK;
}

pl_status pl_emu_plain_kernel(pl_emu_entry *entry, pl_emu_kernel **kernel) {
  if ((*kernel = entry->plain)) return PL_OK;
  pthread_mutex_lock(&entry->library->lock);
  pl_status status = build_plainly(entry->library);
  pthread_mutex_unlock(&entry->library->lock);
  *kernel = entry->plain;
  return status;
}
