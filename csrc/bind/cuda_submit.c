// kernel:launch in a program that has streams, graphs or pinned arrays.
#include "bind/cuda.h"
#include "bind/cuda_object.h"

#include <string.h>

bool pl_launch_in_stream(lua_State *L, int options) {
  lua_getfield(L, options, "stream");
  pl_stream stream = *pl_check_stream_object(L, -1, "stream");
  lua_pop(L, 1);
  if (pl_thread_stream.device == stream.device && pl_thread_stream.lane == stream.lane)
    return false;
  pl_call_again_in(L, (pl_aside){pl_thread_keeper, stream});
  return true;
}

static pl_status run_launch(pl_device *device, void *data) {
  const pl_queued_launch *self = data;
  if (!*self->module) return pl_fail("the graph launches a kernel whose module has been closed");
  return pl_module_launch(*self->module, self->number, self->gpu, &self->geometry, self->arguments);
}

static size_t argument_size(const pl_queued_launch *self, int i) {
  const pl_type *type = &self->signature.parameters[i];
  return type->code == PL_STRUCT ? type->size : sizeof(pl_scalar);
}

// As malloc aligns, which serves any parameter.
static size_t padded(size_t size) { return (size + 15) / 16 * 16; }

static void *keep_launch(const void *data) {
  const pl_queued_launch *self = data;
  int count = self->signature.count;
  size_t head = padded(sizeof *self + (size_t)count * sizeof(void *)), size = head;
  for (int i = 0; i < count; i++) size += padded(argument_size(self, i));
  const pl_emu_options *options = self->geometry.options;
  size_t arrays = options ? (size_t)options->array_count * sizeof *options->arrays : 0;
  if (options) size += sizeof *options + arrays;
  pl_queued_launch *kept = pl_duplicate(self, sizeof *self, size - sizeof *self);
  if (!kept) return nullptr;
  kept->arguments = (void **)(kept + 1);
  char *next = (char *)kept + head;
  for (int i = 0; i < count; next += padded(argument_size(self, i++)))
    kept->arguments[i] = memcpy(next, self->arguments[i], argument_size(self, i));
  if (options) {
    pl_emu_options *own = memcpy(next, options, sizeof *options);
    own->arrays = memcpy(own + 1, options->arrays, arrays);
    kept->geometry.options = own;
  }
  return kept;
}

void pl_submit_launch(lua_State *L, pl_device *device, pl_queued_launch *launch) {
  static const pl_action action = {.run = run_launch, .keep = keep_launch, .kind = "CUDA C"};
  if (pl_thread_keeper) pl_anchor_in_graph(L);
  pl_module_will_use(*launch->module, launch->gpu);
  pl_check_outcome(L, pl_submit(device, &action, launch));
}
