// What surrounds every driver call: the current context, error messages, and the first fault.
#include "cuda/runtime.h"

#ifdef PL_HAVE_CUDA

#include "cuda/driver.h"

typedef struct {
  char text[256];
} explanation;

static explanation explain(CUresult result) {
  const char *name = nullptr, *meaning = nullptr;
  pl_driver.cuGetErrorName(result, &name);
  pl_driver.cuGetErrorString(result, &meaning);
  explanation out;
  if (name && meaning)
    snprintf(out.text, sizeof out.text, "%s (%s)", meaning, name);
  else
    snprintf(out.text, sizeof out.text, "CUDA error %d", (int)result);
  return out;
}

pl_status pl_cuda_check(CUresult result, const char *doing) {
  if (result == CUDA_SUCCESS) return PL_OK;
  pl_set_message("cannot %s: %s", doing, explain(result).text);
  return result == CUDA_ERROR_OUT_OF_MEMORY ? PL_NO_MEMORY : PL_FAILED;
}

// ---- Faults

// Threads that launch together may lose a name between them, which costs only a hint.
void pl_cuda_note_launch(pl_cuda *cuda, const char *kernel) {
  const char *moving = kernel;
  for (int i = 0; i < PL_RECENT_KERNELS && moving; i++) {
    const char *old = atomic_load_explicit(&cuda->recent[i], memory_order_relaxed);
    atomic_store_explicit(&cuda->recent[i], moving, memory_order_relaxed);
    moving = old == kernel ? nullptr : old;
  }
}

static void forget_launches(pl_cuda *cuda) {
  if (!cuda->recent[0]) return;
  pthread_mutex_lock(&cuda->fault_lock);
  for (int i = 0; i < PL_RECENT_KERNELS; i++) cuda->recent[i] = nullptr;
  pthread_mutex_unlock(&cuda->fault_lock);
}

static void describe_fault(pl_cuda *cuda, CUresult result) {
  char suspects[PL_RECENT_KERNELS * 128] = "";
  int length = 0, count = 0;
  for (const char *name; count < PL_RECENT_KERNELS && (name = cuda->recent[count]); count++)
    length += snprintf(suspects + length, sizeof suspects - (size_t)length,
                       *name ? "%s'%.100s'" : "%san array operation%s", count ? ", " : "", name);
  const char *lead = count > 1 ? "; the last launched, newest first, were " : "; it was ";
  snprintf(cuda->fault, sizeof cuda->fault, "a kernel faulted on %s: %s%s%s", cuda->gpu.device.name,
           explain(result).text, count ? lead : "", suspects);
}

static void record_fault(pl_cuda *cuda, CUresult result) {
  pthread_mutex_lock(&cuda->fault_lock);
  if (!cuda->faulted) describe_fault(cuda, result);
  cuda->faulted = true;
  pthread_mutex_unlock(&cuda->fault_lock);
}

static pl_status cite_fault(const pl_cuda *cuda) {
  return pl_fail("%s. This process cannot use that GPU or its arrays again; the CPU still works",
                 cuda->fault);
}

// ---- Calls

pl_status pl_cuda_enter(pl_cuda *cuda, bool *displaced) {
  PL_TRY(pl_cuda_check_driver());
  if (cuda->faulted) return cite_fault(cuda);
  CUcontext current = nullptr;
  pl_driver.cuCtxGetCurrent(&current);
  *displaced = false;
  if (current == cuda->context) return PL_OK;
  // A thread with no context may keep that of "cuda", as the CUDA runtime would give it one too.
  *displaced = current || !cuda->is_own;
  return pl_cuda_check(*displaced ? pl_driver.cuCtxPushCurrent(cuda->context)
                                  : pl_driver.cuCtxSetCurrent(cuda->context),
                       "use the GPU's context");
}

static pl_status diagnose(pl_cuda *cuda, CUresult result, const char *doing) {
  // Any call may be the one that reports an earlier kernel's fault. Only a fault fails this too.
  CUresult lasting = pl_driver.cuStreamSynchronize(nullptr);
  if (lasting == CUDA_SUCCESS) return pl_cuda_check(result, doing);
  record_fault(cuda, lasting);
  return cite_fault(cuda);
}

pl_status pl_cuda_leave(pl_cuda *cuda, bool displaced, CUresult result, const char *doing) {
  pl_status status = result == CUDA_SUCCESS ? PL_OK : diagnose(cuda, result, doing);
  CUcontext own;
  if (displaced) pl_driver.cuCtxPopCurrent(&own);
  return status;
}

static CUresult wait_until_idle(pl_cuda *cuda) {
  CUstream stream = pl_cuda_stream(cuda);
  CUresult result = pl_driver.cuStreamSynchronize(stream);
  if (result == CUDA_SUCCESS && !stream) forget_launches(cuda);
  return result;
}

pl_status pl_cuda_sync(pl_device *device) {
  pl_cuda *cuda = (pl_cuda *)device;
  PL_RETURN_DRIVER_CALL(cuda, "wait for the GPU", wait_until_idle(cuda));
}

#endif
