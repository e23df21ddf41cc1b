// Loads programs on a real GPU, and launches their kernels.
#include "cuda/runtime.h"

#ifdef PL_HAVE_CUDA

#include "cuda/driver.h"
#include "cuda/nvrtc.h"
#include "emu/elf.h"

#include <stdlib.h>
#include <string.h>

// What a block gets without asking for more.
enum { PLAIN_SHARED_BYTES = 48 << 10 };

static CUresult find_function(pl_cuda *cuda, CUmodule module, const char *symbol,
                              pl_function *function) {
  CUfunction entry;
  int threads, fixed, limit;
  PL_DRIVER_TRY(pl_driver.cuModuleGetFunction(&entry, module, symbol));
  PL_DRIVER_TRY(
      pl_driver.cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, entry));
  PL_DRIVER_TRY(pl_driver.cuFuncGetAttribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, entry));
  PL_DRIVER_TRY(pl_driver.cuDeviceGetAttribute(
      &limit, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, cuda->handle));
  function->entry = entry;
  function->max_threads = (unsigned)threads;
  function->max_shared = (unsigned)(limit - fixed);
  function->plain_shared = (unsigned)(PLAIN_SHARED_BYTES - fixed);
  return CUDA_SUCCESS;
}

static bool calls_printf(const pl_bytes *cubin) {
  pl_symbol symbol;
  for (size_t i = 0; pl_elf_symbol(cubin, i, &symbol); i++)
    if (strcmp(symbol.name, "vprintf") == 0) return true;
  return false;
}

static CUresult load_module(pl_cuda *cuda, const pl_program *program, const char *symbol,
                            pl_image *image, pl_function *functions) {
  CUmodule module;
  PL_DRIVER_TRY(pl_driver.cuModuleLoadData(&module, image->binary.data));
  image->handle = module;
  CUresult result = CUDA_SUCCESS;
  bool may_print = !program->generated && calls_printf(&image->binary);
  for (int i = 0; i < program->kernel_count && result == CUDA_SUCCESS; i++) {
    functions[i].name = program->kernels[i];
    functions[i].may_print = may_print;
    result = find_function(cuda, module, symbol, &functions[i]);
    symbol += strlen(symbol) + 1;
  }
  if (result != CUDA_SUCCESS) pl_driver.cuModuleUnload(module);
  return result;
}

static pl_status load(pl_cuda *cuda, const pl_program *program, const char *symbols,
                      pl_image *image, pl_function *functions) {
  PL_RETURN_DRIVER_CALL(cuda, "load a kernel",
                        load_module(cuda, program, symbols, image, functions));
}

pl_status pl_cuda_load(pl_gpu *gpu, const pl_program *program, pl_image *image,
                       pl_function *functions) {
  pl_cuda *cuda = (pl_cuda *)gpu;
  const char *symbols;
  PL_TRY(pl_nvrtc_cubin(program, cuda->architecture, &image->binary, &symbols));
  pl_status status = load(cuda, program, symbols, image, functions);
  if (status != PL_OK) free(image->binary.data);
  return status;
}

static pl_status unload(pl_cuda *cuda, CUmodule module) {
  PL_RETURN_DRIVER_CALL(cuda, "unload a module", pl_driver.cuModuleUnload(module));
}

void pl_cuda_unload(pl_gpu *gpu, pl_image *image) {
  pl_aside aside = pl_step_aside(); // the collector may call this at any time
  if (gpu->device.backend->sync(&gpu->device) == PL_OK) unload((pl_cuda *)gpu, image->handle);
  pl_step_back(aside);
}

static pl_status find_variable(pl_cuda *cuda, CUmodule module, const char *name,
                               CUdeviceptr *address) {
  size_t size;
  PL_RETURN_DRIVER_CALL(cuda, "find a variable",
                        pl_driver.cuModuleGetGlobal(address, &size, module, name));
}

void *pl_cuda_find_variable(pl_gpu *gpu, const pl_image *image, const char *name, uint64_t value) {
  CUdeviceptr address = 0;
  if (find_variable((pl_cuda *)gpu, image->handle, name, &address) != PL_OK) return nullptr;
  return (void *)(uintptr_t)address;
}

static CUresult measure(const pl_cuda *cuda, CUfunction entry, pl_resources *out) {
#define READ(field, name)                                                                          \
  PL_DRIVER_TRY(                                                                                   \
      pl_driver.cuDeviceGetAttribute(&out->field, CU_DEVICE_ATTRIBUTE_##name, cuda->handle))
  READ(max_threads, MAX_THREADS_PER_MULTIPROCESSOR);
  READ(max_blocks, MAX_BLOCKS_PER_MULTIPROCESSOR);
  READ(max_registers, MAX_REGISTERS_PER_MULTIPROCESSOR);
  READ(max_shared, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  READ(reserved_shared, RESERVED_SHARED_MEMORY_PER_BLOCK);
#undef READ
  out->shared_step = cuda->architecture >= 80 ? 128 : 256;
  PL_DRIVER_TRY(pl_driver.cuFuncGetAttribute(&out->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, entry));
  PL_DRIVER_TRY(pl_driver.cuFuncGetAttribute(&out->static_shared,
                                             CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, entry));
  return pl_driver.cuDeviceGetName(out->model, sizeof out->model, cuda->handle);
}

pl_status pl_cuda_measure(pl_gpu *gpu, const pl_image *image, const pl_function *function,
                          pl_resources *resources) {
  pl_cuda *cuda = (pl_cuda *)gpu;
  PL_RETURN_DRIVER_CALL(cuda, "read a kernel's needs", measure(cuda, function->entry, resources));
}

static CUresult launch(pl_cuda *cuda, const pl_function *function, const pl_geometry *geometry,
                       void **arguments) {
  const unsigned *grid = geometry->grid, *block = geometry->block;
  if (geometry->shared > function->plain_shared)
    PL_DRIVER_TRY(pl_driver.cuFuncSetAttribute(function->entry,
                                               CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                               (int)function->max_shared));
  if (function->may_print) cuda->gpu.may_hold_text = true;
  // Noted first: under CUDA_LAUNCH_BLOCKING the launch itself reports the kernel's fault.
  pl_cuda_note_launch(cuda, function->name ? function->name : "");
  // A generated kernel waits for its predecessors itself, which makes its launch cheaper.
  CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                             .value.programmaticStreamSerializationAllowed = 1};
  CUlaunchConfig config = {
      grid[0],          grid[1],         grid[2],
      block[0],         block[1],        block[2],
      geometry->shared, .attrs = &early, .numAttrs = !function->name && cuda->architecture >= 90};
  if (pl_is_in_stream(&cuda->gpu.device)) {
    config.hStream = pl_thread_stream.handle;
    if (pl_thread_stream.captures) config.numAttrs = 0;
  }
  return pl_driver.cuLaunchKernelEx(&config, function->entry, arguments, nullptr);
}

pl_status pl_cuda_launch(pl_gpu *gpu, const pl_function *function, const pl_geometry *geometry,
                         void **arguments) {
  pl_cuda *cuda = (pl_cuda *)gpu;
  PL_RETURN_DRIVER_CALL(cuda, "launch a kernel", launch(cuda, function, geometry, arguments));
}

#endif
