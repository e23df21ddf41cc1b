// A real GPU's memory, and copies to and from it.
#include "cuda/runtime.h"

#ifdef PL_HAVE_CUDA

#include "core/host.h"
#include "core/util.h"
#include "cuda/driver.h"

#include <string.h>

// The driver copies pageable memory on one thread. Large copies go through pinned stages instead:
// all cores fill or empty one while the other crosses the bus.
enum { STAGE_BYTES = 4 << 20, SMALLEST_STAGED = 2 << 20 };

static CUdeviceptr address(const void *data) { return (CUdeviceptr)(uintptr_t)data; }

static CUresult allocate(size_t bytes, void **data) {
  CUdeviceptr block = 0;
  CUresult result = pl_driver.cuMemAlloc(&block, bytes);
  *data = (void *)(uintptr_t)block;
  return result;
}

pl_status pl_cuda_allocate(pl_device *device, size_t bytes, void **data) {
  PL_RETURN_DRIVER_CALL((pl_cuda *)device, "allocate GPU memory", allocate(bytes, data));
}

static pl_status release(pl_cuda *cuda, void *data) {
  PL_RETURN_DRIVER_CALL(cuda, "free GPU memory", pl_driver.cuMemFree(address(data)));
}

// If this is the call that meets a fault, the next one cites it.
void pl_cuda_release(pl_device *device, void *data) {
  pl_cuda *cuda = (pl_cuda *)device;
  if (!cuda->faulted) release(cuda, data);
}

pl_status pl_cuda_zero(pl_device *device, void *data, size_t bytes) {
  if (bytes == 0) return PL_OK;
  PL_RETURN_DRIVER_CALL(
      (pl_cuda *)device, "clear GPU memory",
      pl_driver.cuMemsetD8Async(address(data), 0, bytes, pl_stream_handle(device)));
}

static CUresult allocate_mapped(size_t bytes, void **data) {
  CUresult result =
      pl_driver.cuMemHostAlloc(data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  if (result == CUDA_SUCCESS) memset(*data, 0, bytes);
  return result;
}

pl_status pl_cuda_allocate_mapped(pl_gpu *gpu, size_t bytes, void **data) {
  PL_RETURN_DRIVER_CALL((pl_cuda *)gpu, "allocate pinned memory", allocate_mapped(bytes, data));
}

// ---- Copies

static CUresult prepare_stages(pl_cuda *cuda) {
  for (int i = 0; i < PL_STAGES; i++) {
    if (!cuda->stages[i].memory)
      PL_DRIVER_TRY(pl_driver.cuMemHostAlloc(&cuda->stages[i].memory, STAGE_BYTES, 0));
    if (!cuda->stages[i].done)
      PL_DRIVER_TRY(pl_driver.cuEventCreate(&cuda->stages[i].done, CU_EVENT_DISABLE_TIMING));
  }
  return CUDA_SUCCESS;
}

static pl_stage *stage_for(pl_cuda *cuda, size_t at) {
  return &cuda->stages[at / STAGE_BYTES % PL_STAGES];
}

static size_t piece(size_t at, size_t bytes) {
  return (size_t)pl_min(STAGE_BYTES, (int64_t)(bytes - at));
}

static CUresult upload(pl_cuda *cuda, char *to, const char *from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += STAGE_BYTES) {
    pl_stage *stage = stage_for(cuda, at);
    size_t size = piece(at, bytes);
    PL_DRIVER_TRY(pl_driver.cuEventSynchronize(stage->done));
    pl_host_copy(nullptr, stage->memory, from + at, size, PL_WITHIN_DEVICE);
    PL_DRIVER_TRY(
        pl_driver.cuMemcpyHtoDAsync(address(to + at), stage->memory, size, pl_cuda_stream(cuda)));
    PL_DRIVER_TRY(pl_driver.cuEventRecord(stage->done, pl_cuda_stream(cuda)));
  }
  return CUDA_SUCCESS;
}

static CUresult fetch_piece(pl_cuda *cuda, const char *from, size_t at, size_t bytes) {
  if (at >= bytes) return CUDA_SUCCESS;
  pl_stage *stage = stage_for(cuda, at);
  PL_DRIVER_TRY(pl_driver.cuMemcpyDtoHAsync(stage->memory, address(from + at), piece(at, bytes),
                                            pl_cuda_stream(cuda)));
  return pl_driver.cuEventRecord(stage->done, pl_cuda_stream(cuda));
}

static CUresult download(pl_cuda *cuda, char *to, const char *from, size_t bytes) {
  // Another stream may still be uploading from a stage.
  for (int i = 0; i < PL_STAGES; i++)
    PL_DRIVER_TRY(pl_driver.cuEventSynchronize(cuda->stages[i].done));
  PL_DRIVER_TRY(fetch_piece(cuda, from, 0, bytes));
  for (size_t at = 0; at < bytes; at += STAGE_BYTES) {
    pl_stage *stage = stage_for(cuda, at);
    PL_DRIVER_TRY(fetch_piece(cuda, from, at + STAGE_BYTES, bytes));
    PL_DRIVER_TRY(pl_driver.cuEventSynchronize(stage->done));
    pl_host_copy(nullptr, to + at, stage->memory, piece(at, bytes), PL_WITHIN_DEVICE);
  }
  return CUDA_SUCCESS;
}

static CUresult start_copy(CUstream stream, void *to, const void *from, size_t bytes,
                           pl_direction direction) {
  switch (direction) {
  case PL_TO_DEVICE: return pl_driver.cuMemcpyHtoDAsync(address(to), from, bytes, stream);
  case PL_TO_HOST: return pl_driver.cuMemcpyDtoHAsync(to, address(from), bytes, stream);
  default: return pl_driver.cuMemcpyDtoDAsync(address(to), address(from), bytes, stream);
  }
}

pl_status pl_cuda_start_copy(pl_device *device, void *to, const void *from, size_t bytes,
                             pl_direction direction) {
  PL_RETURN_DRIVER_CALL((pl_cuda *)device, "copy GPU memory",
                        start_copy(pl_stream_handle(device), to, from, bytes, direction));
}

static CUresult copy(pl_cuda *cuda, void *to, const void *from, size_t bytes,
                     pl_direction direction) {
  CUstream stream = pl_cuda_stream(cuda);
  if (direction == PL_WITHIN_DEVICE) return start_copy(stream, to, from, bytes, direction);
  if (bytes < SMALLEST_STAGED && stream) {
    PL_DRIVER_TRY(start_copy(stream, to, from, bytes, direction));
    return pl_driver.cuStreamSynchronize(stream);
  }
  if (bytes < SMALLEST_STAGED)
    return direction == PL_TO_DEVICE ? pl_driver.cuMemcpyHtoD(address(to), from, bytes)
                                     : pl_driver.cuMemcpyDtoH(to, address(from), bytes);
  pthread_mutex_lock(&cuda->stage_lock);
  CUresult result = prepare_stages(cuda);
  if (result == CUDA_SUCCESS)
    result = (direction == PL_TO_DEVICE ? upload : download)(cuda, to, from, bytes);
  pthread_mutex_unlock(&cuda->stage_lock);
  return result;
}

pl_status pl_cuda_copy(pl_device *device, void *to, const void *from, size_t bytes,
                       pl_direction direction) {
  pl_cuda *cuda = (pl_cuda *)device;
  if (bytes == 0) return PL_OK;
  PL_RETURN_DRIVER_CALL(cuda, "copy GPU memory", copy(cuda, to, from, bytes, direction));
}

#endif
