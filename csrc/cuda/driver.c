// Opens the driver and its GPUs, or says what is missing.
#include "cuda/nvrtc.h"
#include "cuda/runtime.h"

#ifdef PL_HAVE_CUDA

#include "core/launcher.h"
#include "core/util.h"
#include "cuda/driver.h"
#include "cuda/schedule.h"
#include "ir/blas.h"

#include <stdlib.h>

// The CPU and the emulator take the other places in the list of devices.
enum { MAX_GPUS = PL_MAX_DEVICES - 2, OLDEST_ARCHITECTURE = CUDA_VERSION >= 13000 ? 75 : 50 };

pl_driver_table pl_driver;

// ---- The driver

// Within one major version, any driver runs the cubins of any toolkit.
static pl_status check_version(void *library) {
  typeof(cuDriverGetVersion) *get_version = dlsym(library, "cuDriverGetVersion");
  int version = 0;
  if (!get_version || get_version(&version) != CUDA_SUCCESS)
    return pl_fail("no NVIDIA driver: the libcuda.so.1 that was found is not a working one");
  if (version / 1000 >= CUDA_VERSION / 1000) return PL_OK;
  return pl_fail("the CUDA toolkit (%d.%d) is newer than the NVIDIA driver, which supports CUDA "
                 "%d.%d; update the driver, or build parlua with a CUDA %d toolkit",
                 CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10, version / 1000, version % 1000 / 10,
                 version / 1000);
}

static pl_status open_driver(int *count) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) return pl_fail("no NVIDIA driver is installed (%s)", dlerror());
  PL_TRY(check_version(library));
  static const char *const names[] = {PL_DRIVER_FUNCTIONS(PL_SYMBOL_NAME) nullptr};
  const char *missing = pl_find_symbols(library, names, &pl_driver);
  if (missing) return pl_fail("the NVIDIA driver lacks %s; update it", missing);

  CUresult result = pl_driver.cuInit(0);
  if (result == CUDA_SUCCESS) result = pl_driver.cuDeviceGetCount(count);
  if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && *count == 0))
    return pl_fail("the NVIDIA driver found no GPU%s",
                   getenv("CUDA_VISIBLE_DEVICES") ? "; CUDA_VISIBLE_DEVICES may hide it" : "");
  return pl_cuda_check(result, "start the NVIDIA driver");
}

static int gpu_count, own_gpu;
static char driver_failure[512];

static void note_fork() {
  snprintf(driver_failure, sizeof driver_failure,
           "a child of fork() cannot use CUDA, which its parent had started; fork before the first "
           "use of a GPU or of par.device(), or call par.use \"cpu\" in the child");
}

static void open_driver_once() {
  if (open_driver(&gpu_count) != PL_OK) {
    snprintf(driver_failure, sizeof driver_failure, "%s", pl_message());
    return;
  }
  own_gpu = pl_find_local_ranks().rank % (int)pl_min(gpu_count, MAX_GPUS);
  pthread_atfork(nullptr, nullptr, note_fork);
}

pl_status pl_cuda_check_driver() { return *driver_failure ? pl_fail("%s", driver_failure) : PL_OK; }

pl_status pl_cuda_count(int *count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_driver_once);
  PL_TRY(pl_cuda_check_driver());
  *count = (int)pl_min(gpu_count, MAX_GPUS);
  return PL_OK;
}

int pl_cuda_own_ordinal() {
  int count;
  return pl_cuda_count(&count) == PL_OK ? own_gpu : 0;
}

// ---- A GPU

static int attribute(const pl_cuda *cuda, CUdevice_attribute which) {
  int value = 0;
  pl_driver.cuDeviceGetAttribute(&value, which, cuda->handle);
  return value;
}

static CUresult query(CUstream stream, bool *idle) {
  CUresult result = pl_driver.cuStreamQuery(stream);
  *idle = result == CUDA_SUCCESS;
  return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

static pl_status is_idle(pl_gpu *gpu, bool *idle) {
  PL_RETURN_DRIVER_CALL((pl_cuda *)gpu, "ask the GPU's state",
                        query(pl_stream_handle(&gpu->device), idle));
}

static CUresult read_properties(const pl_cuda *cuda, pl_properties *properties) {
  size_t free_bytes, total;
  PL_DRIVER_TRY(pl_driver.cuMemGetInfo(&free_bytes, &total));
  int64_t kilohertz = attribute(cuda, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  int64_t bus_bytes = attribute(cuda, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
#define ATTRIBUTE(name) attribute(cuda, CU_DEVICE_ATTRIBUTE_##name)
  *properties = (pl_properties){
      .numbers = {{"free_memory", (int64_t)free_bytes},
                  {"major", cuda->architecture / 10},
                  {"minor", cuda->architecture % 10},
                  {"max_threads_per_multiprocessor", ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR)},
                  {"shared_memory_per_block", ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)},
                  {"constant_memory", ATTRIBUTE(TOTAL_CONSTANT_MEMORY)},
                  {"registers_per_block", ATTRIBUTE(MAX_REGISTERS_PER_BLOCK)},
                  {"l2_cache", ATTRIBUTE(L2_CACHE_SIZE)},
                  {"clock_rate", (int64_t)1000 * ATTRIBUTE(CLOCK_RATE)},
                  {"memory_bandwidth", 2000 * kilohertz * bus_bytes}}}; // two transfers a cycle
#undef ATTRIBUTE
  return pl_driver.cuDeviceGetName(properties->model, sizeof properties->model, cuda->handle);
}

static pl_status describe(pl_gpu *gpu, pl_properties *properties) {
  pl_cuda *cuda = (pl_cuda *)gpu;
  PL_RETURN_DRIVER_CALL(cuda, "read the GPU's properties", read_properties(cuda, properties));
}

static const pl_backend backend = {.allocate = pl_cuda_allocate,
                                   .release = pl_cuda_release,
                                   .zero = pl_cuda_zero,
                                   .copy = pl_cuda_copy,
                                   .sync = pl_cuda_sync,
                                   .run = pl_gpu_run,
                                   .print = pl_gpu_print};

static const pl_runtime runtime = {pl_cuda_load,    pl_cuda_unload,          pl_cuda_find_variable,
                                   pl_cuda_launch,  pl_cuda_allocate_mapped, is_idle,
                                   describe,        pl_cuda_new_texture,     pl_cuda_free_texture,
                                   pl_cuda_measure, .is_emulated = false};

static pl_status open_gpu(pl_cuda *cuda, int ordinal) {
  PL_TRY(pl_nvrtc_find());
  PL_TRY(pl_cuda_check(pl_driver.cuDeviceGet(&cuda->handle, ordinal), "open the GPU"));
  cuda->is_own = ordinal == own_gpu;
  cuda->architecture = 10 * attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (cuda->architecture < OLDEST_ARCHITECTURE)
    return pl_fail("the GPU (sm_%d) is too old for CUDA %d; build parlua with an older toolkit",
                   cuda->architecture, CUDA_VERSION / 1000);
  size_t memory = 0;
  PL_TRY(pl_cuda_check(pl_driver.cuDeviceTotalMem(&memory, cuda->handle), "open the GPU"));
  PL_TRY(pl_cuda_check(pl_driver.cuDevicePrimaryCtxRetain(&cuda->context, cuda->handle),
                       "open the GPU"));
  pthread_mutex_init(&cuda->fault_lock, nullptr);
  pthread_mutex_init(&cuda->stage_lock, nullptr);
  cuda->gpu.runtime = &runtime;
  cuda->gpu.multiprocessors = attribute(cuda, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  cuda->gpu.shared_bytes = attribute(cuda, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);

  pl_device *device = &cuda->gpu.device;
  device->backend = &backend;
  device->queues = &pl_cuda_queues;
  device->blas = pl_cublas;
  snprintf(device->name, sizeof device->name, cuda->is_own ? "cuda" : "cuda:%d", ordinal);
  device->memory = (int64_t)memory;
  device->launch_cost = 8 << 20;
  pl_gpu_register(&cuda->gpu);
  return PL_OK;
}

pl_status pl_cuda_device(int ordinal, pl_device **device) {
  static pl_cuda gpus[MAX_GPUS];
  static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
  int count;
  PL_TRY(pl_cuda_count(&count));
  if (ordinal < 0 || ordinal >= count)
    return pl_fail("there is no GPU cuda:%d; the last is cuda:%d", ordinal, count - 1);
  pl_cuda *cuda = &gpus[ordinal];
  pthread_mutex_lock(&opening);
  pl_status status = cuda->gpu.runtime ? PL_OK : open_gpu(cuda, ordinal);
  pthread_mutex_unlock(&opening);
  if (status == PL_OK) *device = &cuda->gpu.device;
  return status;
}

#else

pl_status pl_cuda_count(int *count) { return pl_nvrtc_find(); }
int pl_cuda_own_ordinal() { return 0; }
pl_status pl_cuda_device(int ordinal, pl_device **device) { return pl_nvrtc_find(); }

#endif
