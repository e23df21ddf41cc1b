// The memory that a launch may reach.
#include "emu/checker.h"

#include "core/host.h"

#include <link.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

// ---- Memory that outlasts launches

typedef struct {
  const char *start;
  size_t size;
  bool is_devices;
} span;

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static void *heap;

// Spans that overlap are equal.
static int compare_spans(const void *a, const void *b) {
  const span *x = a, *y = b;
  if (x->start == y->start) return 0;
  return x->start + x->size <= y->start ? -1 : x->start >= y->start + y->size;
}

static bool remove_span(span wanted) {
  span **found = tfind(&wanted, &heap, compare_spans), *old = found ? *found : nullptr;
  if (old) tdelete(old, &heap, compare_spans);
  free(old);
  return found;
}

static void add_span(span added) {
  span *kept = malloc(sizeof *kept);
  if (!kept) return;
  *kept = added;
  pthread_mutex_lock(&heap_lock);
  while (remove_span(added)) { // freed by a launch without checks
  }
  if (!tsearch(kept, &heap, compare_spans)) free(kept);
  pthread_mutex_unlock(&heap_lock);
}

static span find_span(const char *address) {
  pthread_mutex_lock(&heap_lock);
  span **found = tfind(&(span){address, 1, false}, &heap, compare_spans);
  span result = found ? **found : (span){};
  pthread_mutex_unlock(&heap_lock);
  return result;
}

void pl_heap_add(const void *data, size_t bytes) { add_span((span){data, bytes, false}); }
void pl_emu_add_memory(void *data, size_t bytes) { add_span((span){data, bytes, true}); }
void pl_emu_remove_memory(void *data) { pl_heap_remove(data); }

bool pl_heap_remove(const void *data) {
  if (find_span(data).start != data) return false;
  pthread_mutex_lock(&heap_lock);
  remove_span((span){data, 1, false});
  pthread_mutex_unlock(&heap_lock);
  return true;
}

// ---- The regions of a launch

static pl_region *add(pl_checker *self, pl_region region) {
  pl_region *regions = realloc(self->regions, ((size_t)self->region_count + 1) * sizeof region);
  if (!regions) return nullptr;
  self->regions = regions;
  regions[self->region_count] = region;
  return &regions[self->region_count++];
}

static bool add_array(pl_checker *self, const pl_emu_array *array) {
  char *start = array->data, *end = start + array->bytes;
  bool writable = array->written;
  for (int i = self->region_count - 1; i >= 0; i--) {
    pl_region *other = &self->regions[i];
    if (other->start >= end || other->start + other->size <= start) continue;
    if (other->start + other->size > end) end = other->start + other->size;
    if (other->start < start) start = other->start;
    writable |= other->writable;
    *other = self->regions[--self->region_count];
  }
  return add(self, (pl_region){start, (size_t)(end - start), PL_ARRAYS, .writable = writable,
                               .tracked = writable});
}

// The emulator's own variables, threadIdx among them, are too small to have been given a gap.
static bool add_variable(pl_checker *self, const pl_emu_variable *variable, char *own_memory) {
  pl_region region = {.size = variable->size, .name = variable->name, .writable = true};
  if (!variable->per_thread) {
    region.start = self->library->base + variable->offset;
    region.space = PL_VARIABLE;
  } else {
    region.start = own_memory + variable->offset;
    bool is_shared = variable->offset > 0 && variable->offset % (64 << 10) == 0 &&
                     !strstr(variable->name, "pl_block");
    region.space = is_shared ? PL_SHARED : PL_PRIVATE;
    // Every `extern __shared__` array is another name for this one.
    if (variable->size == PL_EMU_SHARED_BYTES && strcmp(variable->name, "pl_shared") != 0)
      return true;
    if (variable->size == PL_EMU_SHARED_BYTES) region.size = self->geometry->shared;
  }
  region.tracked = region.space != PL_PRIVATE;
  return add(self, region);
}

pl_status pl_regions_gather(pl_checker *self) {
  const pl_emu_library *library = self->library;
  char *own_memory = library->reset();
  bool fits = true;
  for (int i = 0; i < library->variable_count; i++)
    if (!library->variables[i].per_thread)
      fits &= add_variable(self, &library->variables[i], nullptr);
  for (int i = 0; i < self->options->array_count; i++)
    fits &= add_array(self, &self->options->arrays[i]);
  for (int i = 0; i < library->variable_count; i++)
    if (library->variables[i].per_thread)
      fits &= add_variable(self, &library->variables[i], own_memory);
  return fits ? PL_OK : pl_out_of_memory();
}

void pl_regions_free(pl_checker *self) {
  for (int i = 0; i < self->region_count; i++) free(self->regions[i].cells);
  free(self->regions);
}

static bool holds(const pl_region *region, const char *address, size_t size) {
  return size <= region->size && (size_t)(address - region->start) <= region->size - size;
}

// Constants, such as strings and tables, which the program reaches through pointers.
static int find_constants(struct dl_phdr_info *info, size_t size, void *data) {
  pl_region *wanted = data;
  for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
    pl_region part = {(char *)(info->dlpi_addr + at->p_vaddr), at->p_memsz, .space = PL_PRIVATE};
    if ((at->p_type == PT_GNU_RELRO || (at->p_type == PT_LOAD && !(at->p_flags & PF_W))) &&
        (char *)info->dlpi_addr == wanted->name && holds(&part, wanted->start, wanted->size)) {
      *wanted = part;
      return true;
    }
  }
  return false;
}

pl_region *pl_regions_find(pl_checker *self, const char *address, size_t size, pl_region *spare) {
  for (int i = 0; i < self->region_count; i++)
    if (holds(&self->regions[i], address, size)) return &self->regions[i];
  span found = find_span(address);
  *spare = (pl_region){(char *)found.start, found.size, PL_DEVICE_MEMORY, .writable = true};
  if (found.start && holds(spare, address, size)) {
    if (!found.is_devices) return spare; // it may be freed at any time, so it is not kept
    spare->tracked = true;
    return self->library->always_checked ? add(self, *spare) : nullptr;
  }
  *spare = (pl_region){(char *)address, size, .name = self->library->base};
  return dl_iterate_phdr(find_constants, spare) ? add(self, *spare) : nullptr;
}

bool pl_region_refine(pl_region *region, unsigned shift) {
  size_t count = (region->size >> shift) + 1;
  // So large an array keeps its other checks, rather than fill the machine.
  region->tracked = count < (1 << 20) || (int64_t)(count * sizeof(pl_cell)) < pl_host_memory() / 4;
  if (!region->tracked) return true;
  pl_cell *cells = calloc(count, sizeof *cells);
  if (!cells) return false;
  for (size_t i = 0; region->cells && i < count; i++) {
    const pl_cell *old = &region->cells[i >> (region->shift - shift)];
    if (old->write.time || old->read.time) cells[i] = *old;
  }
  free(region->cells);
  region->cells = cells;
  region->shift = shift;
  return true;
}
