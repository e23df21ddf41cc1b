// The module and kernel objects, and the options that make a module.
#include "bind/cuda.h"

#include "bind/context.h"
#include "cuda/nvrtc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MODULE "parlua.module"
#define KERNEL "parlua.kernel"

// Its user value is the table of the kernel objects made so far.
typedef struct {
  pl_module *module;
  // These are here while it is made, so that an error loses nothing.
  pl_source source;
  pl_bytes scratch;
} module_handle;

// Known by its address, as a launch has no time for a trip to the registry.
static const char kernel_tag;

// ---- Sources

static module_handle *push_module(lua_State *L) {
  module_handle *handle = lua_newuserdatauv(L, sizeof *handle, 1);
  *handle = (module_handle){};
  luaL_setmetatable(L, MODULE);
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  return handle;
}

static void free_scratch(module_handle *handle) {
  free(handle->scratch.data);
  handle->scratch = (pl_bytes){};
}

// Pushes the C text of a value. Lua's own text of a float drops digits, and follows the locale.
static const char *push_definition(lua_State *L, int index, const char *name) {
  if (lua_isboolean(L, index)) return lua_pushstring(L, lua_toboolean(L, index) ? "1" : "0");
  if (lua_isinteger(L, index)) return luaL_tolstring(L, index, nullptr);
  if (lua_type(L, index) == LUA_TSTRING) return lua_pushstring(L, pl_check_text(L, index, name));
  double value = lua_tonumber(L, index);
  if (lua_type(L, index) != LUA_TNUMBER || !isfinite(value))
    pl_expected(L, index, lua_pushfstring(L, "defines.%s", name),
                "a finite number, a string or a boolean");
  int exponent;
  double digits = ldexp(frexp(fabs(value), &exponent), 53);
  char text[48];
  snprintf(text, sizeof text, "(%s0x%llxp%d)", signbit(value) ? "-" : "",
           (unsigned long long)digits, exponent - 53);
  return lua_pushstring(L, text);
}

static void add_defines(lua_State *L, int options, pl_source *source) {
  if (!pl_push_option(L, options, "defines")) return;
  int table = lua_gettop(L);
  if (!lua_istable(L, table)) pl_expected(L, table, "defines", "a table of names and values");
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 2)) {
    const char *name = pl_check_text(L, table + 1, "a key of defines");
    pl_check(L, pl_source_define(source, name, push_definition(L, table + 2, name)));
  }
  lua_pop(L, 1);
}

static void add_folders(lua_State *L, int options, pl_source *source) {
  if (!pl_push_option(L, options, "include")) return;
  int count = pl_check_list(L, -1, "include", 1024);
  for (int i = 1; i <= count; i++) {
    lua_rawgeti(L, -1, i);
    pl_check(L, pl_source_add_folder(source, pl_check_text(L, -1, "include")));
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

// The options are at index 2.
static void set_source(lua_State *L, pl_source *source, const char *name, const char *text,
                       size_t size) {
  int top = lua_gettop(L);
  if (pl_push_option(L, 2, "name")) name = pl_check_text(L, -1, "name");
  pl_check(L, pl_source_set(source, name, text, size));
  lua_settop(L, top);
  add_defines(L, 2, source);
  add_folders(L, 2, source);
}

// Pushes a module that has the source at index 1, and is not yet compiled.
static module_handle *push_source(lua_State *L, const char *const *options) {
  const char *text = pl_check_text(L, 1, "source");
  pl_check_options(L, 2, options);
  lua_settop(L, 2);
  module_handle *handle = push_module(L);
  set_source(L, &handle->source, "kernel.cu", text, strlen(text));
  // The current directory stands for the source's own, if it still exists.
  pl_source_add_folder(&handle->source, ".");
  return handle;
}

static int finish_module(lua_State *L, module_handle *handle) {
  pl_gpu *gpu = pl_gpu_for(L, pl_default_device(L));
  PL_CALL(L, &gpu->device, pl_module_new(&handle->source, gpu, &handle->module));
  return 1;
}

static const char *const module_options[] = {"name", "defines", "include", nullptr};

int pl_cuda_compile(lua_State *L) { return finish_module(L, push_source(L, module_options)); }

int pl_cuda_load_file(lua_State *L) {
  const char *path = pl_check_text(L, 1, "path"), *slash = strrchr(path, '/');
  pl_check_options(L, 2, module_options);
  lua_settop(L, 2);
  const char *folder = slash ? lua_pushlstring(L, path, (size_t)(slash - path) + 1) : ".";
  module_handle *handle = push_module(L);
  pl_check(L, pl_file_read(path, &handle->scratch));
  pl_check(L, pl_source_add_folder(&handle->source, folder));
  set_source(L, &handle->source, path, handle->scratch.data, handle->scratch.size);
  free_scratch(handle);
  return finish_module(L, handle);
}

typedef struct {
  int architecture;
  pl_bytes *ptx;
} ptx_request;

static pl_status make_ptx(void *context, const pl_program *program) {
  const ptx_request *request = context;
  pl_bytes ptx;
  PL_TRY(pl_nvrtc_ptx(program, request->architecture, &ptx));
  *request->ptx = ptx;
  return PL_OK;
}

int pl_cuda_ptx(lua_State *L) {
  static const char *const options[] = {"name", "defines", "include", "architecture", nullptr};
  module_handle *handle = push_source(L, options);
  ptx_request request = {75, &handle->scratch};
  if (pl_push_option(L, 2, "architecture")) {
    lua_Integer number = pl_check_integer(L, -1, "architecture");
    if (number < 10 || number > 999) pl_expected(L, -1, "architecture", "a number such as 90");
    request.architecture = (int)number;
  }
  pl_check(L, pl_source_compile(&handle->source, &(pl_names){}, nullptr, make_ptx, &request));
  lua_pushlstring(L, handle->scratch.data, handle->scratch.size);
  free_scratch(handle);
  return 1;
}

// ---- Modules

static module_handle *check_module(lua_State *L, const char *what) {
  module_handle *handle = luaL_testudata(L, 1, MODULE);
  if (!handle) pl_expected(L, 1, what, "a CUDA module");
  return handle;
}

static int module_close(lua_State *L) {
  module_handle *handle = check_module(L, "close");
  if (!pl_may_release(L)) return 0;
  pl_module_free(handle->module);
  handle->module = nullptr;
  pl_source_free(&handle->source);
  free_scratch(handle);
  return 0;
}

static int module_text(lua_State *L) {
  const module_handle *handle = check_module(L, "tostring");
  char text[1024] = "(closed)";
  if (handle->module) pl_module_describe(handle->module, text, sizeof text);
  lua_pushfstring(L, "CUDA module %s", text);
  return 1;
}

static void push_kernel(lua_State *L, int module, const char *name) {
  module_handle *owner = lua_touserdata(L, module);
  if (!owner->module) pl_error(L, "cannot find the kernel '%s': its module is closed", name);
  int number;
  pl_check(L, pl_module_find(owner->module, name, &number));
  pl_kernel_handle *kernel = lua_newuserdatauv(L, sizeof *kernel + strlen(name) + 1, 1);
  *kernel = (pl_kernel_handle){&kernel_tag, &owner->module, number};
  memcpy(kernel->name, name, strlen(name) + 1);
  luaL_setmetatable(L, KERNEL);
  lua_pushvalue(L, module);
  lua_setiuservalue(L, -2, 1);
}

int pl_cuda_symbol(lua_State *L) {
  const module_handle *handle = check_module(L, "symbol");
  const char *name = pl_check_text(L, 2, "a variable's name");
  if (!handle->module) pl_error(L, "cannot find the variable '%s': its module is closed", name);
  pl_device *device = pl_opt_device(L, 3);
  pl_gpu *gpu = pl_gpu_for(L, device);
  pl_array *array = pl_push_array(L);
  PL_CALL(L, device, pl_module_symbol(handle->module, name, gpu, device, array));
  return 1;
}

// Its upvalue is the modules' metatable.
static int module_index(lua_State *L) {
  if (!lua_isuserdata(L, 1) || !lua_getmetatable(L, 1) || !lua_rawequal(L, -1, lua_upvalueindex(1)))
    pl_expected(L, 1, "index", "a CUDA module");
  lua_getiuservalue(L, 1, 1);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, -2) != LUA_TNIL) return 1;
  lua_pop(L, 1);
  push_kernel(L, 1, pl_check_text(L, 2, "a kernel's name"));
  lua_pushvalue(L, 2);
  lua_pushvalue(L, -2);
  lua_rawset(L, -4);
  return 1;
}

// ---- Kernels

const pl_kernel_handle *pl_check_kernel(lua_State *L, int index, const char *what) {
  const pl_kernel_handle *kernel = lua_touserdata(L, index);
  if (!kernel || lua_rawlen(L, index) <= sizeof *kernel || kernel->tag != &kernel_tag)
    pl_expected(L, index, what, "a kernel before the colon, as in mod.add:launch(...)");
  if (!*kernel->module) pl_error(L, "kernel '%s': its module is closed", kernel->name);
  return kernel;
}

static int kernel_text(lua_State *L) {
  const pl_kernel_handle *kernel = luaL_testudata(L, 1, KERNEL);
  if (!kernel) pl_expected(L, 1, "tostring", "a kernel");
  lua_pushfstring(L, "CUDA kernel %s", kernel->name);
  if (*kernel->module)
    pl_push_signature(L, pl_module_home_signature(*kernel->module, kernel->number));
  else
    lua_pushliteral(L, " (closed)");
  lua_concat(L, 2);
  return 1;
}

// ---- Sharing

typedef struct {
  pl_module *module;
  char kernel[]; // empty for the module itself
} token;

static void *hold(lua_State *L, int index) {
  const module_handle *handle = luaL_testudata(L, index, MODULE);
  const pl_kernel_handle *kernel = handle ? nullptr : pl_check_kernel(L, index, "share");
  if (handle && !handle->module) pl_error(L, "the CUDA module has been closed");
  const char *name = handle ? "" : kernel->name;
  token *made = malloc(sizeof *made + strlen(name) + 1);
  if (!made) pl_error(L, "out of memory");
  made->module = pl_module_share(handle ? handle->module : *kernel->module);
  memcpy(made->kernel, name, strlen(name) + 1);
  return made;
}

static void push_shared(lua_State *L, void *held) {
  const token *self = held;
  if (luaL_getmetatable(L, KERNEL) == LUA_TNIL) pl_open_cuda_objects(L);
  lua_pop(L, 1);
  module_handle *handle = push_module(L);
  handle->module = pl_module_share(self->module);
  pl_context_of(L)->handles++; // so that a thread collects when its region ends
  if (!*self->kernel) return;
  push_kernel(L, lua_gettop(L), self->kernel);
  lua_remove(L, -2);
}

static void release(void *held) {
  pl_module_free(((token *)held)->module);
  free(held);
}

void pl_open_cuda_objects(lua_State *L) {
  static const pl_sharing sharing = {hold, push_shared, release};
  static const luaL_Reg module_events[] = {{"__index", module_index},
                                           {"__tostring", module_text},
                                           {"__close", module_close},
                                           {"__gc", module_close},
                                           {}};
  static const luaL_Reg kernel_methods[] = {{"launch", pl_kernel_launch},
                                            {"occupancy", pl_kernel_occupancy},
                                            {"analyze", pl_kernel_analyze},
                                            {}};
  if (pl_start_metatable(L, MODULE)) {
    lua_pushvalue(L, -1);
    luaL_setfuncs(L, module_events, 1);
    pl_set_sharing(L, &sharing);
    pl_finish_metatable(L, MODULE);
  }
  if (pl_start_metatable(L, KERNEL)) {
    pl_set_sharing(L, &sharing);
    luaL_newlib(L, kernel_methods);
    lua_setfield(L, -2, "__index");
    lua_pushcfunction(L, kernel_text);
    lua_setfield(L, -2, "__tostring");
    pl_finish_metatable(L, KERNEL);
  }
  lua_pop(L, 2);
}
