// A real GPU, through the CUDA driver. Only builds with PL_HAVE_CUDA include this.
#pragma once

#include "core/symbols.h"
#include "cuda/runtime.h"
#include "queue/work.h"

#include <cuda.h>

// clang-format off
#define PL_DRIVER_FUNCTIONS(X)                                                                     \
  X(cuInit) X(cuGetErrorName) X(cuGetErrorString)                                                  \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                    \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)                                                  \
  X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent)                     \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamWaitEvent) X(cuMemFreeHost)                       \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags)                     \
  X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy)                                         \
  X(cuStreamSynchronize) X(cuStreamQuery)                                                          \
  X(cuEventCreate) X(cuEventRecord) X(cuEventSynchronize) X(cuEventDestroy) X(cuEventElapsedTime)  \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemGetInfo) X(cuMemsetD8Async)                  \
  X(cuMemcpyHtoD) X(cuMemcpyDtoH) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync)   \
  X(cuTexObjectCreate) X(cuTexObjectDestroy)                                                       \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal)                \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernelEx)
// clang-format on

typedef struct {
  PL_DRIVER_FUNCTIONS(PL_SYMBOL_FIELD)
} pl_driver_table;

// Filled once pl_cuda_count has succeeded.
extern pl_driver_table pl_driver;
// Fails if the driver did not start, or is of no use since a fork.
pl_status pl_cuda_check_driver();

#define PL_DRIVER_TRY(call)                                                                        \
  do {                                                                                             \
    CUresult try_result = (call);                                                                  \
    if (try_result != CUDA_SUCCESS) return try_result;                                             \
  } while (0)

enum { PL_RECENT_KERNELS = 4, PL_STAGES = 2 };

// Pinned memory that large copies pass through.
typedef struct {
  void *memory;
  CUevent done; // follows the last transfer that used it
} pl_stage;

typedef struct {
  pl_gpu gpu;       // first, so that a call through either table can cast its argument
  bool is_own;      // it is this process's "cuda"
  int architecture; // 90 for sm_90
  CUdevice handle;
  CUcontext context;

  // The last kernels launched since the GPU was seen idle, newest first: the suspects of a fault.
  const char *_Atomic recent[PL_RECENT_KERNELS];
  pthread_mutex_t fault_lock;
  atomic_bool faulted;
  char fault[1024];

  pthread_mutex_t stage_lock;
  pl_stage stages[PL_STAGES];
} pl_cuda;

// Where this thread's work goes: the default stream, unless it is inside another.
static inline CUstream pl_cuda_stream(const pl_cuda *cuda) {
  return pl_stream_handle(&cuda->gpu.device);
}

// ---- context.c

// Driver calls go between these two. The first fails after a fault, and makes the GPU's context
// current. The second puts back any context that it `displaced`, and explains a failed result;
// `doing` completes "cannot ...".
pl_status pl_cuda_enter(pl_cuda *cuda, bool *displaced);
pl_status pl_cuda_leave(pl_cuda *cuda, bool displaced, CUresult result, const char *doing);

// The body of a function that is one such call.
#define PL_RETURN_DRIVER_CALL(cuda, doing, call)                                                   \
  do {                                                                                             \
    bool displaced;                                                                                \
    PL_TRY(pl_cuda_enter(cuda, &displaced));                                                       \
    return pl_cuda_leave(cuda, displaced, call, doing);                                            \
  } while (0)

// Explains the failure of a call that needs no context.
pl_status pl_cuda_check(CUresult result, const char *doing);

// A generated kernel goes by "".
void pl_cuda_note_launch(pl_cuda *cuda, const char *kernel);
// Waits for this thread's stream. After the default one the GPU holds the name of no kernel.
pl_status pl_cuda_sync(pl_device *device);

// ---- memory.c

pl_status pl_cuda_allocate(pl_device *device, size_t bytes, void **data);
void pl_cuda_release(pl_device *device, void *data);
pl_status pl_cuda_zero(pl_device *device, void *data, size_t bytes);
pl_status pl_cuda_copy(pl_device *device, void *to, const void *from, size_t bytes,
                       pl_direction direction);
pl_status pl_cuda_start_copy(pl_device *device, void *to, const void *from, size_t bytes,
                             pl_direction direction);
pl_status pl_cuda_allocate_mapped(pl_gpu *gpu, size_t bytes, void **data);

// ---- queues.c

extern const pl_queues pl_cuda_queues;

// ---- sampling.c

pl_status pl_cuda_new_texture(pl_gpu *gpu, const pl_sampler *sampler, uint64_t *handle);
void pl_cuda_free_texture(pl_gpu *gpu, uint64_t handle);

// ---- image.c

pl_status pl_cuda_measure(pl_gpu *gpu, const pl_image *image, const pl_function *function,
                          pl_resources *resources);
pl_status pl_cuda_load(pl_gpu *gpu, const pl_program *program, pl_image *image,
                       pl_function *functions);
void pl_cuda_unload(pl_gpu *gpu, pl_image *image);
void *pl_cuda_find_variable(pl_gpu *gpu, const pl_image *image, const char *name, uint64_t value);
pl_status pl_cuda_launch(pl_gpu *gpu, const pl_function *function, const pl_geometry *geometry,
                         void **arguments);
