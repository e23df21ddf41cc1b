// Devices by name, and the default one.
#include "bind/context.h"
#include "cuda/runtime.h"
#include "omp/cpu.h"
#include "queue/work.h"

#include <stdlib.h>
#include <string.h>

static pl_device *open_device(lua_State *L, const char *name, const char *what) {
  pl_device *device = nullptr;
  size_t digits = strncmp(name, "cuda:", 5) == 0 ? strspn(name + 5, "0123456789") : 0;
  if (strcmp(name, "cpu") == 0)
    device = pl_cpu_device();
  else if (strcmp(name, "auto") == 0)
    device = pl_cuda_device(pl_cuda_own_ordinal(), &device) == PL_OK ? device : pl_cpu_device();
  else if (strcmp(name, "emu") == 0)
    pl_check(L, pl_emu_device(&device));
  else if (strcmp(name, "cuda") == 0)
    pl_check(L, pl_cuda_device(pl_cuda_own_ordinal(), &device));
  else if (digits > 0 && digits < 6 && !name[5 + digits])
    pl_check(L, pl_cuda_device((int)strtol(name + 5, nullptr, 10), &device));
  else
    pl_error(L, "%s: expected \"cpu\", \"cuda\", \"cuda:N\", \"emu\" or \"auto\", got \"%s\"", what,
             name);
  return device;
}

pl_device *pl_default_device(lua_State *L) {
  pl_context *context = pl_context_of(L);
  if (!context->device) {
    const char *name = getenv("PARLUA_DEVICE");
    context->device = open_device(L, name && *name ? name : "auto", "PARLUA_DEVICE");
  }
  return context->device;
}

pl_device *pl_check_device(lua_State *L, int index) {
  return open_device(L, pl_check_text(L, index, "device"), "device");
}

pl_device *pl_opt_device(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? pl_default_device(L) : pl_check_device(L, index);
}

static int par_use(lua_State *L) {
  pl_device *device = pl_check_device(L, 1);
  pl_context_of(L)->device = device;
  return 0;
}

static int par_device(lua_State *L) {
  if (lua_gettop(L) > 0) pl_error(L, "par.device takes no argument; par.use chooses the device");
  lua_pushstring(L, pl_default_device(L)->name);
  return 1;
}

// A GPU that has faulted fails for good, which must not stop work that has moved elsewhere.
static int par_sync(lua_State *L) {
  pl_check(L, pl_refuse_recording("wait for the device"));
  pl_context *context = pl_context_of(L);
  pl_device *device;
  for (int i = 0; (device = pl_device_at(i)); i++) {
    // After a fork, a GPU's work is the parent's.
    if (device != context->device && device->queues && pl_cuda_count(&(int){}) != PL_OK) continue;
    pl_status status = device->backend->sync(device);
    if (status == PL_OK || (context->reported[i] && device != context->device)) continue;
    context->reported[i] = true;
    pl_check(L, status);
  }
  return 0;
}

static int par_trim(lua_State *L) {
  pl_reclaim(L);
  return 0;
}

void pl_add_devices(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"use", par_use}, {"device", par_device}, {"sync", par_sync}, {"trim", par_trim}, {}};
  luaL_setfuncs(L, functions, 0);
}
