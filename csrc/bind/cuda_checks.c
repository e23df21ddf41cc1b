// Launches that the emulator watches, and what kernel:analyze makes of them.
#include "bind/cuda.h"

#include "queue/work.h"

#include <stdlib.h>
#include <string.h>

// The host's hook raises its own error; this adds where the kernel was.
static int let_hook_raise(lua_State *L) {
  pl_check(L, PL_INTERRUPTED);
  return 0;
}

void pl_check_outcome(lua_State *L, pl_status status) {
  if (status != PL_INTERRUPTED) {
    pl_check(L, status);
    return;
  }
  lua_pushfstring(L, " %s", pl_message());
  lua_pushcfunction(L, let_hook_raise);
  // The hook may be called as that function is, or within it; either way the call fails.
  (void)lua_pcall(L, 0, 0, 0);
  if (lua_type(L, -1) == LUA_TSTRING) {
    lua_insert(L, -2);
    lua_concat(L, 2);
  }
  lua_error(L);
}

void pl_rehearse_launch(lua_State *L, const pl_kernel_handle *kernel, pl_gpu *gpu,
                        const pl_geometry *geometry, void **arguments) {
  if (pl_is_recording())
    pl_error(L, "kernel '%s': %s reads the arrays, so it cannot be done while a graph records",
             kernel->name, geometry->options->profile ? "analyze" : "check = true on a GPU");
  pl_device *emulator = nullptr;
  pl_check(L, pl_emu_device(&emulator));
  pl_aside aside = pl_step_aside(); // to wait for every stream
  pl_status status = gpu->device.backend->sync(&gpu->device);
  if (status == PL_OK)
    status = pl_module_rehearse(*kernel->module, kernel->number, gpu, (pl_gpu *)emulator, geometry,
                                arguments);
  pl_step_back(aside);
  pl_check_outcome(L, status);
}

// ---- Profiles

static void set_counts(lua_State *L, const pl_emu_line *line) {
#define SET(name) lua_pushinteger(L, line->name), lua_setfield(L, -2, #name)
  SET(requests), SET(sectors), SET(fewest_sectors);
  SET(shared_requests), SET(bank_conflicts), SET(warps), SET(divergent_warps);
#undef SET
}

static int push_profile(lua_State *L) {
  const pl_emu_profile *profile = lua_touserdata(L, 1);
  pl_emu_line total = {};
  lua_newtable(L);
  lua_createtable(L, profile->count, 0);
  for (int i = 0; i < profile->count; i++) {
    const pl_emu_line *line = &profile->lines[i];
    const char *text = line->text + strspn(line->text, " \t");
    lua_newtable(L);
    lua_pushstring(L, line->file);
    lua_setfield(L, -2, "file");
    lua_pushinteger(L, line->line);
    lua_setfield(L, -2, "line");
    lua_pushlstring(L, text, strcspn(text, "\r\n"));
    lua_setfield(L, -2, "text");
    set_counts(L, line);
    lua_rawseti(L, -2, i + 1);
#define ADD(name) total.name += line->name
    ADD(requests), ADD(sectors), ADD(fewest_sectors);
    ADD(shared_requests), ADD(bank_conflicts), ADD(warps), ADD(divergent_warps);
#undef ADD
  }
  lua_setfield(L, -2, "lines");
  set_counts(L, &total);
  return 1;
}

void pl_show_profile(lua_State *L, const char *kernel, pl_emu_profile *profile) {
  lua_pushcfunction(L, push_profile);
  lua_pushlightuserdata(L, profile);
  int outcome = lua_pcall(L, 1, 1, 0);
  free(profile->lines);
  if (outcome != LUA_OK) lua_error(L);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "parlua.analysis");
  lua_call(L, 1, 1);
  lua_pushstring(L, kernel);
  lua_pushvalue(L, -3);
  lua_call(L, 2, 0);
}
