// par.cuda: its table, and the devices' properties.
#include "bind/cuda.h"

#include "bind/cuda_object.h"
#include "cuda/runtime.h"

pl_gpu *pl_gpu_for(lua_State *L, pl_device *device) {
  if (device->addressable) pl_check(L, pl_emu_device(&device));
  return (pl_gpu *)device;
}

static void set_numbers(lua_State *L, const pl_property *numbers) {
  for (; numbers->name; numbers++) {
    lua_pushinteger(L, numbers->value);
    lua_setfield(L, -2, numbers->name);
  }
}

static void push_properties(lua_State *L, pl_gpu *gpu) {
  pl_properties properties;
  pl_check(L, gpu->runtime->describe(gpu, &properties));
  lua_newtable(L);
  lua_pushstring(L, gpu->device.name);
  lua_setfield(L, -2, "device");
  lua_pushstring(L, properties.model);
  lua_setfield(L, -2, "name");
  set_numbers(L, properties.numbers);
  set_numbers(L, (const pl_property[]){{"memory", gpu->device.memory},
                                       {"multiprocessors", gpu->multiprocessors},
                                       {"warp_size", PL_WARP_SIZE},
                                       {"max_threads_per_block", PL_MAX_BLOCK_THREADS},
                                       {}});
}

static int cuda_properties(lua_State *L) {
  push_properties(L, pl_gpu_for(L, pl_opt_device(L, 1)));
  return 1;
}

static int cuda_available(lua_State *L) {
  pl_device *device = nullptr;
  bool works = pl_cuda_device(pl_cuda_own_ordinal(), &device) == PL_OK &&
               pl_sync_own_stream(device) == PL_OK;
  lua_pushboolean(L, works);
  if (works) return 1;
  lua_pushstring(L, pl_message());
  return 2;
}

static int cuda_devices(lua_State *L) {
  int count = 0;
  if (pl_cuda_count(&count) != PL_OK) count = 0;
  lua_newtable(L);
  for (int ordinal = 0; ordinal < count; ordinal++) {
    pl_device *device;
    if (pl_cuda_device(ordinal, &device) != PL_OK) continue;
    push_properties(L, (pl_gpu *)device);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  return 1;
}

int pl_open_cuda(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"compile", pl_cuda_compile}, {"load", pl_cuda_load_file},     {"ptx", pl_cuda_ptx},
      {"symbol", pl_cuda_symbol},   {"texture", pl_cuda_texture},    {"available", cuda_available},
      {"devices", cuda_devices},    {"properties", cuda_properties}, {}};
  pl_open_cuda_objects(L);
  pl_open_textures(L);
  luaL_newlib(L, functions);
  pl_add_streams(L);
  pl_add_graphs(L);
  return 1;
}
