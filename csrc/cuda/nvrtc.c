#include "cuda/nvrtc.h"

#ifdef PL_HAVE_CUDA

#include "core/cache.h"
#include "core/symbols.h"
#include "core/util.h"

#include <cuda.h>
#include <limits.h>
#include <link.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifndef PL_CUDA_HOME
#define PL_CUDA_HOME "/usr/local/cuda"
#endif

const char pl_cuda_standard_text[] = {
#embed "cuda/kernels/standard.h" suffix(, 0)
};
const char pl_cuda_traits_text[] = {
#embed "cuda/kernels/traits.h" suffix(, 0)
};

// clang-format off
#define NVRTC_FUNCTIONS(X)                                                                         \
  X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram)       \
  X(nvrtcAddNameExpression) X(nvrtcGetLoweredName) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)

static const char *const standard_headers[] = {
    "assert.h", "cassert", "float.h", "cfloat", "limits.h", "climits", "math.h", "cmath",
    "stddef.h", "cstddef", "stdint.h", "cstdint", "stdio.h", "cstdio", "stdlib.h", "cstdlib",
    "string.h", "cstring", "inttypes.h", "stdbool.h", PL_TOOLKIT_HEADERS,
    "limits", "type_traits"};
enum { TRAITS_HEADERS = 2 }; // the last ones
// clang-format on

static struct {
  NVRTC_FUNCTIONS(PL_SYMBOL_FIELD)
} nvrtc;

// ---- The library

static struct {
  char path[PATH_MAX];
  pl_key identity;
  char find_failure[PATH_MAX + 256], load_failure[PATH_MAX + 256];
} library;

static bool identify(const char *folder, const char *name) {
  struct stat info;
  snprintf(library.path, sizeof library.path, "%s%s", folder, name);
  if (stat(library.path, &info) != 0) return false;
  int64_t identity[] = {info.st_size, info.st_mtime};
  pl_key_add(&library.identity, identity, sizeof identity);
  return true;
}

// The system's search cannot be had without loading, so it comes last.
static bool search(const char *name) {
  if (identify(PL_CUDA_HOME "/lib64/", name) || identify(PL_CUDA_HOME "/lib/", name)) return true;
  void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  struct link_map *map;
  return handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && identify("", map->l_name);
}

static void find_once() {
  char name[32];
  snprintf(name, sizeof name, "libnvrtc.so.%d%s", CUDA_VERSION / 1000,
           CUDA_VERSION < 12000 ? ".2" : "");
  const char *chosen = getenv("PARLUA_NVRTC");
  if (chosen && !*chosen) chosen = nullptr;
  if (chosen ? identify("", chosen) : search(name)) return;
  snprintf(library.find_failure, sizeof library.find_failure,
           "no NVRTC: kernels for the GPU are built with '%s', which was not found; install the "
           "CUDA %d toolkit, or set PARLUA_NVRTC to the library's path",
           chosen ? chosen : name, CUDA_VERSION / 1000);
}

pl_status pl_nvrtc_find() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_once);
  return *library.find_failure ? pl_fail("%s", library.find_failure) : PL_OK;
}

// NVRTC opens its other half by name alone, which fails outside the system's search path.
static void load_builtins(void *handle) {
  typeof(nvrtcVersion) *get_version = dlsym(handle, "nvrtcVersion");
  const char *slash = strrchr(library.path, '/');
  int major, minor;
  if (!slash || !get_version || get_version(&major, &minor) != NVRTC_SUCCESS) return;
  char path[PATH_MAX + 64];
  snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - library.path),
           library.path, major, minor);
  dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static void load_once() {
  static const char *const names[] = {NVRTC_FUNCTIONS(PL_SYMBOL_NAME) nullptr};
  void *handle = dlopen(library.path, RTLD_LAZY | RTLD_LOCAL);
  if (!handle || pl_find_symbols(handle, names, &nvrtc))
    snprintf(library.load_failure, sizeof library.load_failure, "cannot load NVRTC: %s", dlerror());
  else
    load_builtins(handle);
}

static pl_status load() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_once);
  return *library.load_failure ? pl_fail("%s", library.load_failure) : PL_OK;
}

// ---- Compiling

typedef struct {
  const pl_program *program;
  bool ptx;
  const char **options;
  int option_count;
} request;

static pl_status check(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return PL_OK;
  return pl_fail("NVRTC failed: %s", nvrtc.nvrtcGetErrorString(result));
}

static pl_status fail_with_log(nvrtcProgram unit, nvrtcResult result) {
  size_t size = 0;
  if (nvrtc.nvrtcGetProgramLogSize(unit, &size) != NVRTC_SUCCESS || size <= 1) return check(result);
  char *log = calloc(size, 1);
  if (!log) return pl_out_of_memory();
  nvrtc.nvrtcGetProgramLog(unit, log);
  // The architecture is the one option that can be wrong.
  const char *advice = result == NVRTC_ERROR_INVALID_OPTION
                           ? "this CUDA toolkit does not know the GPU's architecture: "
                           : "";
  pl_set_message("%s%s", advice, log);
  free(log);
  return PL_FAILED;
}

// The output is the code, the kernels' symbols, and the size of the code.
static pl_status collect(const request *job, nvrtcProgram unit, pl_bytes *output) {
  const pl_program *program = job->program;
  size_t code_size;
  PL_TRY(check((job->ptx ? nvrtc.nvrtcGetPTXSize : nvrtc.nvrtcGetCUBINSize)(unit, &code_size)));
  output->size = code_size + sizeof code_size;
  const char *symbol;
  for (int i = 0; i < program->kernel_count; i++) {
    PL_TRY(check(nvrtc.nvrtcGetLoweredName(unit, program->kernels[i], &symbol)));
    output->size += strlen(symbol) + 1;
  }
  if (!(output->data = malloc(output->size))) return pl_out_of_memory();
  (job->ptx ? nvrtc.nvrtcGetPTX : nvrtc.nvrtcGetCUBIN)(unit, output->data);
  char *end = output->data + code_size;
  for (int i = 0; i < program->kernel_count; i++) {
    nvrtc.nvrtcGetLoweredName(unit, program->kernels[i], &symbol);
    end = stpcpy(end, symbol) + 1;
  }
  memcpy(end, &code_size, sizeof code_size);
  return PL_OK;
}

static pl_status compile_unit(const request *job, nvrtcProgram unit, pl_bytes *output) {
  for (int i = 0; i < job->program->kernel_count; i++)
    PL_TRY(check(nvrtc.nvrtcAddNameExpression(unit, job->program->kernels[i])));
  nvrtcResult result = nvrtc.nvrtcCompileProgram(unit, job->option_count, job->options);
  return result == NVRTC_SUCCESS ? collect(job, unit, output) : fail_with_log(unit, result);
}

static pl_status compile(void *context, pl_bytes *output) {
  const request *job = context;
  PL_TRY(load());
  const char *texts[PL_COUNT(standard_headers)];
  for (int i = 0; i < PL_COUNT(texts); i++)
    texts[i] = i < PL_COUNT(texts) - TRAITS_HEADERS ? pl_cuda_standard_text : pl_cuda_traits_text;
  nvrtcProgram unit;
  // NVRTC looks for headers beside the program's name, and nothing can lie beside this one.
  PL_TRY(check(nvrtc.nvrtcCreateProgram(&unit, job->program->text, "/dev/null/parlua",
                                        PL_COUNT(texts), texts, standard_headers)));
  pl_status status = compile_unit(job, unit, output);
  nvrtc.nvrtcDestroyProgram(&unit);
  return status;
}

static void add_option(request *job, const char *option) {
  job->options[job->option_count++] = option;
}

static void add_folder(request *job, const char *folder) {
  add_option(job, "-I");
  add_option(job, folder);
}

static pl_key key_of(const request *job) {
  const pl_program *program = job->program;
  pl_key key = library.identity;
  pl_key_add(&key, &program->includes, sizeof program->includes);
  for (int i = 0; i < job->option_count; i++) pl_key_add_text(&key, job->options[i]);
  for (int i = 0; i < program->kernel_count; i++) pl_key_add_text(&key, program->kernels[i]);
  pl_key_add_text(&key, pl_cuda_standard_text);
  pl_key_add_text(&key, pl_cuda_traits_text);
  pl_key_add_text(&key, program->text);
  return key;
}

static pl_status build(const pl_program *program, int architecture, bool ptx, pl_bytes *code) {
  PL_TRY(pl_nvrtc_find());
  request job = {program, ptx, calloc(16 + 2 * (size_t)program->folder_count, sizeof(char *)), 0};
  if (!job.options) return pl_out_of_memory();
  char target[48];
  snprintf(target, sizeof target, "--gpu-architecture=%s_%d", ptx ? "compute" : "sm", architecture);
  add_option(&job, target);
  add_option(&job, "--std=c++17");
  add_option(&job, "--disable-warnings"); // only errors are shown, and warnings would bury them
  // Its own cache would repeat ours, and starts the driver.
  if (CUDA_VERSION >= 13000) add_option(&job, "--no-cache");
  if (program->generated) {
    add_option(&job, "--fmad=false");
  } else {
    add_option(&job, "--device-as-default-execution-space"); // for constexpr functions
    for (int i = 0; i < program->folder_count; i++) add_folder(&job, program->folders[i]);
    add_folder(&job, PL_CUDA_HOME "/include");
    add_folder(&job, PL_CUDA_HOME "/include/cccl");
  }
  pl_status status = pl_cache_binary(key_of(&job), compile, &job, code);
  free(job.options);
  PL_TRY(status);
  memcpy(&code->size, code->data + code->size - sizeof code->size, sizeof code->size);
  return PL_OK;
}

#else

pl_status pl_nvrtc_find() {
  return pl_fail("this parlua was built without CUDA; install the CUDA toolkit and build it again");
}

static pl_status build(const pl_program *program, int architecture, bool ptx, pl_bytes *code) {
  *code = (pl_bytes){};
  return pl_nvrtc_find();
}

#endif

pl_status pl_nvrtc_ptx(const pl_program *program, int architecture, pl_bytes *ptx) {
  PL_TRY(build(program, architecture, true, ptx));
  ptx->size--; // NVRTC counts the closing zero
  return PL_OK;
}

pl_status pl_nvrtc_cubin(const pl_program *program, int architecture, pl_bytes *cubin,
                         const char **symbols) {
  PL_TRY(build(program, architecture, false, cubin));
  *symbols = cubin->data + cubin->size;
  return PL_OK;
}
