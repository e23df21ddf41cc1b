// A compiler must be told a module's kernels beforehand, to describe them and to instantiate them.
// A scan of the text finds most, so one compile is the rule. For any other, such as a template's
// instance, the whole module is compiled again and takes over the values of its variables.
#include "cuda/module.h"

#include "core/stats.h"
#include "core/util.h"
#include "cuda/rehearsal.h"
#include "cuda/variables.h"
#include "emu/elf.h"
#include "queue/graph.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// The module on one device, with its first `count` kernels.
typedef struct build {
  pl_gpu *gpu;
  pl_image image;
  pl_variables variables;
  // Earlier builds stay loaded, since signatures and users' pointers may point into them.
  struct build *earlier;
  int count;
  pl_function *functions;
  pl_signature *signatures;
} build;

// A variable that has been asked for as an array.
typedef struct view {
  pl_buffer buffer; // first, so that `give_back` can cast its argument
  pl_module *module;
  pl_gpu *gpu;
  pl_array array;
  struct view *next;
  char name[];
} view;

struct pl_module {
  atomic_int owners;
  atomic_int references; // one for all the owners, and one for each view's buffer
  view *views;
  pl_source source;
  pl_gpu *home;          // where new kernels are tried
  pthread_rwlock_t lock; // a launch must not overlap the move to a new build
  pl_names kernels;
  build *_Atomic builds[PL_MAX_DEVICES];
};

// ---- Building

static void unload(build *self) {
  self->gpu->runtime->unload(self->gpu, &self->image);
  free(self->image.binary.data);
}

static void free_build(build *self) {
  if (self->image.handle) unload(self);
  free(self->variables.items);
  free(self->functions);
  free(self->signatures);
  free(self);
}

static pl_status load(void *context, const pl_program *program) {
  build *self = context;
  pl_image image;
  PL_TRY(self->gpu->runtime->load(self->gpu, program, &image, self->functions));
  self->image = image;
  return PL_OK;
}

static const pl_type *find_types(const pl_image *image, const char *name, size_t *count) {
  pl_symbol symbol;
  for (size_t i = 0; pl_elf_symbol(&image->binary, i, &symbol); i++)
    if (symbol.contents && strcmp(symbol.name, name) == 0) {
      *count = symbol.size / sizeof(pl_type);
      return symbol.contents;
    }
  return nullptr;
}

static pl_status read_signature(build *self, int kernel) {
  char name[32];
  snprintf(name, sizeof name, "pl_signature_%d", kernel);
  const pl_function *function = &self->functions[kernel];
  size_t length;
  const pl_type *types = find_types(&self->image, name, &length);
  if (!types) return pl_fail("the compiler did not describe the kernel '%s'", function->name);
  self->signatures[kernel] = (pl_signature){types, (int)types[length - 1].count,
                                            function->max_threads, function->max_shared};
  return PL_OK;
}

// The arrays of variables follow them to a new build, which their other holders would not notice.
static pl_status move_views(const pl_module *module, const build *self) {
  for (const view *at = module->views; at; at = at->next)
    if (at->gpu == self->gpu && at->array.storage->fixes > 1)
      return pl_fail("compiling it would move the variable '%s', whose address is in use; look the "
                     "kernel up first",
                     at->name);
  for (view *at = module->views; at; at = at->next) {
    const pl_variable *moved = pl_variables_named(&self->variables, at->name);
    if (at->gpu == self->gpu && moved) at->buffer.data = moved->address;
  }
  return PL_OK;
}

static pl_status fill_build(pl_module *module, build *self) {
  self->functions = calloc((size_t)self->count + 1, sizeof *self->functions);
  self->signatures = calloc((size_t)self->count + 1, sizeof *self->signatures);
  if (!self->functions || !self->signatures) return pl_out_of_memory();
  PL_TRY(pl_source_compile(&module->source, &module->kernels, nullptr, load, self));
  for (int i = 0; i < self->count; i++) PL_TRY(read_signature(self, i));
  PL_TRY(pl_variables_find(self->gpu, &self->image, &self->variables));
  if (!self->earlier) return PL_OK;
  PL_TRY(pl_variables_move(self->gpu, &self->variables, &self->earlier->variables));
  return move_views(module, self);
}

// Brings the device's build up to all the kernels known. The caller holds the lock for writing.
static pl_status update(pl_module *module, pl_gpu *gpu) {
  build *earlier = module->builds[gpu->device.index];
  if (earlier && earlier->count == module->kernels.count) return PL_OK;
  build *self = malloc(sizeof *self);
  if (!self) return pl_out_of_memory();
  *self = (build){.gpu = gpu, .earlier = earlier, .count = module->kernels.count};
  pl_aside aside = pl_step_aside();
  pl_status status = fill_build(module, self);
  pl_step_back(aside);
  if (earlier) pl_graphs_go_stale();
  if (status == PL_OK)
    module->builds[gpu->device.index] = self;
  else
    free_build(self);
  return status;
}

static pl_status first_build(pl_module *module) {
  PL_TRY(pl_scan_kernels(module->source.text, &module->kernels));
  pl_status status = update(module, module->home);
  if (status != PL_FAILED || module->kernels.count == 0) return status;
  // The scan may have been misled. Without its guesses, any error is the source's own.
  pl_names_truncate(&module->kernels, 0);
  return update(module, module->home);
}

pl_status pl_module_new(pl_source *source, pl_gpu *gpu, pl_module **out) {
  pl_module *module = calloc(1, sizeof *module);
  if (!module) return pl_out_of_memory();
  module->source = *source;
  *source = (pl_source){};
  module->home = gpu;
  module->references = module->owners = 1;
  pthread_rwlock_init(&module->lock, nullptr);
  pl_status status = first_build(module);
  if (status == PL_OK) {
    *out = module;
    return PL_OK;
  }
  *source = module->source;
  module->source = (pl_source){};
  pl_module_free(module);
  return status;
}

static void release(pl_module *module) {
  if (--module->references > 0) return;
  for (int i = 0; i < PL_MAX_DEVICES; i++)
    for (build *at = module->builds[i], *earlier; at; at = earlier) {
      earlier = at->earlier;
      free_build(at);
    }
  pl_names_free(&module->kernels);
  pl_source_free(&module->source);
  pthread_rwlock_destroy(&module->lock);
  free(module);
}

pl_module *pl_module_share(pl_module *module) {
  module->owners++;
  return module;
}

void pl_module_free(pl_module *module) {
  if (!module || --module->owners > 0) return;
  pl_graphs_go_stale();
  for (view *at = module->views, *next; at; at = next) {
    next = at->next;
    pl_storage_release(at->array.storage);
  }
  release(module);
}

// ---- Kernels

static void describe_locked(const pl_module *module, char *text, size_t size) {
  size_t used = (size_t)snprintf(text, size, "%s", module->source.name);
  for (int i = 0; i < module->kernels.count && used < size; i++)
    used += (size_t)snprintf(text + used, size - used, "%s%s%s", i ? ", " : " (",
                             module->kernels.items[i], i + 1 == module->kernels.count ? ")" : "");
}

void pl_module_describe(pl_module *module, char *text, size_t size) {
  pthread_rwlock_rdlock(&module->lock);
  describe_locked(module, text, size);
  pthread_rwlock_unlock(&module->lock);
}

// The name goes into the program's text, where it must not be more than a name.
static bool is_kernel_name(const char *name) {
  int depth = 0;
  for (const char *at = name; *at; at++) {
    depth += (*at == '<') - (*at == '>');
    if (depth < 0) return false;
    if (!isalnum((unsigned char)*at) && !strchr(depth ? "_:<>, *&+-" : "_:>", *at)) return false;
  }
  return *name && depth == 0;
}

static pl_status add_kernel(pl_module *module, const char *name) {
  if (!is_kernel_name(name))
    return pl_fail("expected a kernel's name, such as add or ns::scale<float>, got \"%s\"", name);
  PL_TRY(pl_names_add(&module->kernels, "%s", name));
  pl_status status = update(module, module->home);
  if (status == PL_OK) return PL_OK;
  pl_names_truncate(&module->kernels, module->kernels.count - 1);
  char known[1024];
  describe_locked(module, known, sizeof known);
  const char *reason = pl_message();
  // The compiler's words help only where they are about the user's own lines.
  if (pl_source_blames_name(reason))
    reason = "; expected one __global__ function, with its namespace and any template arguments";
  pl_set_message("no kernel '%s' in %s%s%s", name, known, *reason == ';' ? "" : ":\n", reason);
  return status;
}

pl_status pl_module_find(pl_module *module, const char *name, int *kernel) {
  pthread_rwlock_wrlock(&module->lock);
  pl_status status = pl_names_find(&module->kernels, name) < 0 ? add_kernel(module, name) : PL_OK;
  *kernel = pl_names_find(&module->kernels, name);
  pthread_rwlock_unlock(&module->lock);
  return status;
}

pl_status pl_module_signature(pl_module *module, int kernel, pl_gpu *gpu, pl_signature *signature) {
  const build *current = module->builds[gpu->device.index];
  if (!current || kernel >= current->count) {
    pthread_rwlock_wrlock(&module->lock);
    pl_status status = update(module, gpu);
    pthread_rwlock_unlock(&module->lock);
    PL_TRY(status);
    current = module->builds[gpu->device.index];
  }
  *signature = current->signatures[kernel];
  return PL_OK;
}

const pl_signature *pl_module_home_signature(const pl_module *module, int kernel) {
  return &module->builds[module->home->device.index]->signatures[kernel];
}

// The emulator tells a kernel's shared variables by name, which a template's instances share.
static pl_status measure(pl_module *module, int kernel, pl_gpu *gpu, pl_resources *resources) {
  const build *current = module->builds[gpu->device.index];
  pl_names alone = {&module->kernels.items[kernel], 1};
  if (!gpu->runtime->is_emulated || !strchr(*alone.items, '<'))
    return gpu->runtime->measure(gpu, &current->image, &current->functions[kernel], resources);
  pl_function function;
  build probe = {.gpu = gpu, .functions = &function};
  PL_TRY(pl_source_compile(&module->source, &alone, nullptr, load, &probe));
  pl_status status = gpu->runtime->measure(gpu, &probe.image, &function, resources);
  unload(&probe);
  return status;
}

pl_status pl_module_resources(pl_module *module, int kernel, pl_gpu *gpu, pl_resources *resources) {
  pthread_rwlock_wrlock(&module->lock);
  pl_status status = measure(module, kernel, gpu, resources);
  pthread_rwlock_unlock(&module->lock);
  return status;
}

// ---- Variables

// A build of its own tells the type, so that the module's kernels and variables stay where they
// are.
static pl_status find_type(pl_module *module, const char *name, pl_gpu *gpu, pl_type *type) {
  build probe = {.gpu = gpu};
  PL_TRY(pl_source_compile(&module->source, &(pl_names){}, name, load, &probe));
  size_t count;
  const pl_type *found = find_types(&probe.image, "pl_signature_variable", &count);
  if (found) *type = *found;
  unload(&probe);
  if (!found || type->code & PL_CONST || type->axes > PL_MAX_DIMS)
    return pl_fail("the variable '%s' is const, or has more than %d axes", name, PL_MAX_DIMS);
  return PL_OK;
}

static void free_view(pl_buffer *buffer) {
  view *self = (view *)buffer;
  release(self->module);
  free(self);
}

static pl_status add_view(pl_module *module, const char *name, pl_gpu *gpu, pl_device *device) {
  PL_TRY(update(module, gpu));
  const pl_variable *variable =
      pl_variables_named(&module->builds[gpu->device.index]->variables, name);
  if (!variable || !is_kernel_name(name))
    return pl_fail("no variable '%s' in %s; expected a __constant__ or __device__ one that is not "
                   "const, with its namespace",
                   name, module->source.name);
  pl_type type;
  pl_aside aside = pl_step_aside();
  pl_status status = find_type(module, name, gpu, &type);
  pl_step_back(aside);
  PL_TRY(status);
  view *self = malloc(sizeof *self + strlen(name) + 1);
  if (!self) return pl_out_of_memory();
  *self = (view){
      {.device = device, .data = variable->address, .bytes = type.size, .give_back = free_view},
      module,
      gpu,
      {.device = device, .dtype = pl_element_dtype(&type)},
      module->views};
  memcpy(self->name, name, strlen(name) + 1);
  pl_shape shape = {(int)pl_max(type.axes, 1), {1}};
  for (unsigned axis = 0; axis < type.axes; axis++) shape.extent[axis] = type.extent[axis];
  pl_layout_dense(&self->array.layout, &shape);
  if (pl_storage_new(&self->buffer, &self->array.storage) != PL_OK) {
    free(self);
    return PL_NO_MEMORY;
  }
  self->array.storage->fixes = 1; // any kernel of the module may write there
  module->references++;
  module->views = self;
  return PL_OK;
}

pl_status pl_module_symbol(pl_module *module, const char *name, pl_gpu *gpu, pl_device *device,
                           pl_array *out) {
  pthread_rwlock_wrlock(&module->lock);
  view *found = module->views;
  while (found && (found->array.device != device || strcmp(found->name, name) != 0))
    found = found->next;
  pl_status status = found ? PL_OK : add_view(module, name, gpu, device);
  if (status == PL_OK) status = pl_array_view(out, &(found ? found : module->views)->array);
  pthread_rwlock_unlock(&module->lock);
  return status;
}

// ---- Launching

pl_status pl_module_launch(pl_module *module, int kernel, pl_gpu *gpu, const pl_geometry *geometry,
                           void **arguments) {
  pthread_rwlock_rdlock(&module->lock);
  const build *current = module->builds[gpu->device.index];
  pl_status status = gpu->runtime->launch(gpu, &current->functions[kernel], geometry, arguments);
  pthread_rwlock_unlock(&module->lock);
  pl_count(PL_LAUNCHES, 1);
  return status;
}

void pl_module_will_use(pl_module *module, const pl_gpu *gpu) {
  const pl_variables *variables = &module->builds[gpu->device.index]->variables;
  for (const pl_variable *at = variables->items; at < variables->items + variables->count; at++)
    pl_will_use(at->address, at->size, !at->is_constant);
}

pl_status pl_module_rehearse(pl_module *module, int kernel, pl_gpu *gpu, pl_gpu *emulator,
                             const pl_geometry *geometry, void **arguments) {
  pthread_rwlock_wrlock(&module->lock); // the emulator's variables are borrowed
  pl_status status = update(module, emulator);
  const build *real = module->builds[gpu->device.index];
  const build *emulated = module->builds[emulator->device.index];
  if (status == PL_OK && real->signatures[kernel].count != emulated->signatures[kernel].count)
    status = pl_fail("the kernel '%s' has other parameters on the CPU, so it cannot be run there",
                     module->kernels.items[kernel]);
  if (status == PL_OK)
    status =
        pl_rehearse((pl_stage){gpu, &real->variables}, (pl_stage){emulator, &emulated->variables},
                    &emulated->functions[kernel], geometry, arguments);
  pthread_rwlock_unlock(&module->lock);
  return status;
}
