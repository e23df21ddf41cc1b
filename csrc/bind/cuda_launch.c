// kernel:launch: readies the arrays, and starts the kernel.
#include "bind/cuda_call.h"

#include "array/queued.h"

static bool same_storage(const argument *a, const argument *b) {
  return a->array && b->array && a->array->storage && a->array->storage == b->array->storage;
}

static bool same_view(const argument *a, const argument *b) {
  return same_storage(a, b) && pl_layout_equal(&a->array->layout, &b->array->layout);
}

// Copying a strided view back would undo what the kernel wrote through another argument.
static void check_strided_write(lua_State *L, const call *self, int i) {
  const argument *own = &self->arguments[i];
  if (pl_layout_repeats(&own->array->layout))
    pl_error(L,
             "%s: the kernel may write to this view, which repeats elements; declare the "
             "pointer const, or pass a :copy()",
             pl_push_place(L, self, own->position));
  for (int k = 0; k < self->count; k++) {
    const argument *other = &self->arguments[k];
    if (other->written && same_storage(own, other) && !same_view(own, other) &&
        pl_layout_may_overlap(&own->array->layout, &other->array->layout))
      pl_error(L,
               "%s: this strided view overlaps argument %d, and the kernel may write to both; "
               "declare one pointer const, or pass a :copy()",
               pl_push_place(L, self, own->position), other->position + 1);
  }
}

// ---- Arrays

// Arguments that are the same view share one copy, as they would share their memory.
static void copy_strided(lua_State *L, call *self, int i) {
  argument *own = &self->arguments[i];
  luaL_checkstack(L, LUA_MINSTACK, "too many strided arguments");
  pl_array *copy = pl_push_array(L);
  PL_CALL(L, self->device, pl_array_copy(copy, own->array, self->device));
  own->owns_copy = true;
  for (argument *other = self->arguments; other < self->arguments + self->count; other++)
    if (same_view(own, other) && !other->texture) {
      other->dense = copy;
      own->written |= other->written;
    }
}

// Reads come first: a pending one may need what is about to be written.
static void prepare_arrays(lua_State *L, call *self) {
  for (int i = 0; i < self->count; i++) {
    argument *own = &self->arguments[i];
    if (!own->array) continue;
    if (own->texture) PL_CALL(L, self->device, pl_texture_refresh(own->texture));
    if (own->array->pending) PL_CALL(L, self->device, pl_array_eval(own->array));
    if (!own->dense) copy_strided(L, self, i);
  }
  for (int i = 0; i < self->count; i++) {
    const argument *own = &self->arguments[i];
    if (!own->array || !own->written || own->dense != own->array || !has_readers(own->array))
      continue;
    pl_shed_readers(L, own->array);
    PL_CALL(L, self->device, pl_array_will_write(own->array));
  }
}

static void copy_back(lua_State *L, call *self) {
  for (argument *own = self->arguments; own < self->arguments + self->count; own++) {
    if (!own->owns_copy) continue;
    if (own->written) PL_CALL(L, self->device, pl_array_assign(own->array, own->dense));
    pl_array_release(own->dense);
  }
}

static inline pl_status start(lua_State *L, const call *self, pl_gpu *gpu,
                              const pl_geometry *geometry, void **pointers) {
  const pl_kernel_handle *kernel = self->kernel;
  if (!pl_uses_queues())
    return pl_module_launch(*kernel->module, kernel->number, gpu, geometry, pointers);
  for (const argument *own = self->arguments; own < self->arguments + self->count; own++)
    if (own->dense) pl_array_will_use(own->dense, own->written);
  pl_submit_launch(L, self->device,
                   &(pl_queued_launch){kernel->module, kernel->number, gpu, self->signature,
                                       *geometry, pointers});
  return PL_OK;
}

// A launch that the emulator takes part in. It is kept out of a plain launch's way.
__attribute__((noinline)) static void start_watched(lua_State *L, const call *self, pl_gpu *gpu,
                                                    pl_emu_options options, pl_geometry geometry,
                                                    void **pointers) {
  pl_emu_array arrays[PL_MAX_PARAMETERS];
  options.arrays = arrays;
  for (const argument *own = self->arguments; own < self->arguments + self->count; own++) {
    if (!own->dense) continue;
    arrays[options.array_count++] =
        (pl_emu_array){.data = pl_array_data(own->dense),
                       .bytes = (size_t)pl_array_bytes(own->dense),
                       .element_bytes = pl_dtype_size(own->dense->dtype),
                       .argument = own->position,
                       .written = own->written,
                       .slot = own->value,
                       .sampler = own->texture ? &own->texture->sampler : nullptr};
  }
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  options.watch = pl_watch_hook(L);
  geometry.options = &options;
  if (options.profile || !gpu->runtime->is_emulated) {
    pl_rehearse_launch(L, self->kernel, gpu, &geometry, pointers);
    geometry.options = nullptr;
  }
  if (!options.profile) pl_check_outcome(L, start(L, self, gpu, &geometry, pointers));
}

// With a profile to fill, the launch has no effect.
static inline int launch(lua_State *L, pl_emu_profile *profile) {
  call self; // not zeroed, as it is large
  self.kernel = pl_check_kernel(L, KERNEL, profile ? "analyze" : "launch");
  pl_launch_options options;
  pl_check_launch_options(L, OPTIONS, &options);
  if (profile) options.has_stream = false; // nothing is queued
  if (options.has_stream && pl_launch_in_stream(L, OPTIONS)) return 0;
  pl_find_arrays(L, &self);
  if (options.has_stream) pl_check(L, pl_check_stream(&pl_thread_stream, self.device, "a kernel"));

  pl_gpu *gpu = pl_gpu_for(L, self.device);
  pl_module *module = *self.kernel->module;
  pl_check(L, pl_module_signature(module, self.kernel->number, gpu, &self.signature));
  pl_check_arguments(L, &self);
  bool ready = self.ready;
  for (int i = 0; !ready && i < self.count; i++)
    if (self.arguments[i].written && !self.arguments[i].dense) check_strided_write(L, &self, i);
  pl_geometry geometry;
  if (!pl_check_geometry(L, &options, self.kernel->name, &self.signature, &geometry)) return 0;

  // Readying one array may move another's storage, so addresses come last.
  if (!ready) prepare_arrays(L, &self);
  void *pointers[PL_MAX_PARAMETERS];
  for (int i = 0; i < self.count; i++) {
    argument *own = &self.arguments[i];
    if (own->dense && !own->texture) *(void **)own->value = pl_array_data(own->dense);
    pointers[i] = own->value;
  }
  if (gpu->runtime->is_emulated || options.check > 0 || profile)
    start_watched(L, &self, gpu, (pl_emu_options){.check = options.check, .profile = profile},
                  geometry, pointers);
  else
    pl_check(L, start(L, &self, gpu, &geometry, pointers));
  if (!ready && !profile) copy_back(L, &self);
  return 0;
}

int pl_kernel_launch(lua_State *L) { return launch(L, nullptr); }

int pl_kernel_analyze(lua_State *L) {
  pl_emu_profile profile = {};
  launch(L, &profile);
  pl_show_profile(L, pl_check_kernel(L, KERNEL, "analyze")->name, &profile);
  return 1;
}
