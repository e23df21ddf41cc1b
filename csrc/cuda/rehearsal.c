#include "cuda/rehearsal.h"

#include <stdlib.h>
#include <string.h>

// Copies keep their addresses' low bits, on which the counts of sectors depend.
enum { ALIGNMENT = 256 };

typedef struct {
  pl_device *device; // of the originals
  pl_emu_array *arrays;
  pl_sampler *samplers; // one for each array
  void **blocks;        // from malloc: one for each array, and then one for each variable
} copies;

static pl_status fetch(const copies *self, void *to, const void *from, size_t bytes) {
  return bytes ? self->device->backend->copy(self->device, to, from, bytes, PL_TO_HOST) : PL_OK;
}

static int compare_starts(const void *a, const void *b) {
  const char *x = ((const pl_emu_array *)a)->data, *y = ((const pl_emu_array *)b)->data;
  return (x > y) - (x < y);
}

static void redirect(pl_emu_array *array, char *copy, pl_sampler *sampler) {
  uint64_t value = (uintptr_t)copy;
  if (array->sampler) {
    *sampler = *array->sampler;
    sampler->data = copy + (sampler->data - array->data);
    value = (uintptr_t)sampler ^ PL_TEXTURE_TAG;
  }
  array->data = copy;
  memcpy(array->slot, &value, sizeof value);
}

// Arrays that overlap share a copy.
static pl_status copy_arrays(copies *self, int count) {
  qsort(self->arrays, (size_t)count, sizeof *self->arrays, compare_starts);
  for (int first = 0, next = 0; first < count; first = next) {
    char *start = self->arrays[first].data, *end = start + self->arrays[first].bytes;
    for (next++; next < count && self->arrays[next].data < end; next++)
      if (self->arrays[next].data + self->arrays[next].bytes > end)
        end = self->arrays[next].data + self->arrays[next].bytes;
    char *copy = self->blocks[first] = malloc((size_t)(end - start) + ALIGNMENT);
    if (!copy) return pl_fail("out of memory for a copy of the kernel's arrays");
    copy += ((uintptr_t)start - (uintptr_t)copy) % ALIGNMENT;
    PL_TRY(fetch(self, copy, start, (size_t)(end - start)));
    for (pl_emu_array *at = self->arrays + first; at < self->arrays + next; at++) {
      redirect(at, copy + (at->data - start), &self->samplers[at - self->arrays]);
    }
  }
  return PL_OK;
}

// Saves the emulator's variables, and gives them the values of the real ones.
static pl_status copy_variables(const copies *self, void **saved, pl_stage real,
                                pl_stage emulated) {
  for (int i = 0; i < emulated.variables->count; i++) {
    const pl_variable *own = &emulated.variables->items[i];
    if (!(saved[i] = malloc(own->size)))
      return pl_fail("out of memory for a copy of %s", own->name);
    memcpy(saved[i], own->address, own->size);
    const pl_variable *other = pl_variables_counterpart(real.variables, own);
    if (other && real.gpu != emulated.gpu)
      PL_TRY(fetch(self, own->address, other->address, own->size));
  }
  return PL_OK;
}

static pl_status run(copies *self, pl_stage real, pl_stage emulated, const pl_function *function,
                     pl_geometry geometry, void **arguments) {
  pl_emu_options options = *geometry.options;
  for (int i = 0; i < options.array_count; i++) self->arrays[i] = options.arrays[i];
  options.arrays = self->arrays;
  options.check = options.silent = true;
  geometry.options = &options;
  PL_TRY(copy_arrays(self, options.array_count));
  PL_TRY(copy_variables(self, self->blocks + options.array_count, real, emulated));
  return emulated.gpu->runtime->launch(emulated.gpu, function, &geometry, arguments);
}

pl_status pl_rehearse(pl_stage real, pl_stage emulated, const pl_function *function,
                      const pl_geometry *geometry, void **arguments) {
  const pl_emu_array *originals = geometry->options->arrays;
  int arrays = geometry->options->array_count, blocks = arrays + emulated.variables->count;
  pl_emu_array moved[arrays + 1];
  pl_sampler samplers[arrays + 1];
  uint64_t slots[arrays + 1];
  copies self = {&real.gpu->device, moved, samplers, calloc((size_t)blocks + 1, sizeof(void *))};
  if (!self.blocks) return pl_out_of_memory();
  for (int i = 0; i < arrays; i++) memcpy(&slots[i], originals[i].slot, sizeof *slots);
  pl_status status = run(&self, real, emulated, function, *geometry, arguments);
  for (int i = 0; i < arrays; i++) memcpy(originals[i].slot, &slots[i], sizeof *slots);
  for (int i = 0; i < blocks; i++) {
    const pl_variable *own = i < arrays ? nullptr : &emulated.variables->items[i - arrays];
    if (own && self.blocks[i]) memcpy(own->address, self.blocks[i], own->size);
    free(self.blocks[i]);
  }
  free(self.blocks);
  return status;
}
