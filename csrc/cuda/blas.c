// cuBLAS, which is opened at first use. Its default mode keeps all of an f32's precision.
#include "ir/blas.h"

#if defined PL_HAVE_CUDA && __has_include(<cublas_v2.h>)

#include "cuda/driver.h"

#include <cublas_v2.h>

// clang-format off
#define CUBLAS_FUNCTIONS(X)                                                                        \
  X(cublasCreate) X(cublasSetStream) X(cublasGetStatusString) X(cublasSgemm) X(cublasDgemm)        \
  X(cublasSgemmStridedBatched) X(cublasDgemmStridedBatched)
// clang-format on

static struct {
  CUBLAS_FUNCTIONS(PL_SYMBOL_FIELD)
} cublas;
static bool is_usable;

// A handle belongs to the context that it was made in. The lock keeps its stream for one call.
static struct {
  cublasHandle_t _Atomic handle;
  pthread_mutex_t lock;
} handles[PL_MAX_DEVICES];

#define NAMED(version) "libcublas.so." PL_SYMBOL_TEXT(version)

static void open_once() {
  static const char *const names[] = {CUBLAS_FUNCTIONS(PL_SYMBOL_NAME) nullptr};
  static const char *const paths[] = {NAMED(CUBLAS_VER_MAJOR),
                                      PL_CUDA_HOME "/lib64/" NAMED(CUBLAS_VER_MAJOR),
                                      PL_CUDA_HOME "/lib/" NAMED(CUBLAS_VER_MAJOR), nullptr};
  void *library = nullptr;
  for (int i = 0; paths[i] && !library; i++) library = dlopen(paths[i], RTLD_LAZY | RTLD_LOCAL);
  is_usable = library && !pl_find_symbols(library, names, &cublas);
  for (int i = 0; i < PL_MAX_DEVICES; i++) pthread_mutex_init(&handles[i].lock, nullptr);
}

typedef cublasStatus_t call(pl_cuda *cuda, const pl_products *product);

static pl_status make_call(pl_device *device, call *what, const pl_products *product) {
  pl_cuda *cuda = (pl_cuda *)device;
  bool displaced;
  PL_TRY(pl_cuda_enter(cuda, &displaced));
  pthread_mutex_lock(&handles[device->index].lock);
  cublasStatus_t result = what(cuda, product);
  pthread_mutex_unlock(&handles[device->index].lock);
  // Leaving with an error finds out whether an earlier kernel's fault is the cause.
  pl_status status =
      pl_cuda_leave(cuda, displaced, result ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS, "call cuBLAS");
  if (status == PL_OK || cuda->faulted) return status;
  pl_set_message("matmul: cuBLAS failed on %s: %s", device->name,
                 cublas.cublasGetStatusString(result));
  // Making a handle reports a lack of memory in either way.
  bool is_full = result == CUBLAS_STATUS_ALLOC_FAILED || result == CUBLAS_STATUS_NOT_INITIALIZED;
  return is_full ? PL_NO_MEMORY : PL_FAILED;
}

static cublasStatus_t make_handle(pl_cuda *cuda, const pl_products *unused) {
  cublasHandle_t handle = handles[cuda->gpu.device.index].handle;
  cublasStatus_t result = handle ? CUBLAS_STATUS_SUCCESS : cublas.cublasCreate(&handle);
  if (result == CUBLAS_STATUS_SUCCESS) handles[cuda->gpu.device.index].handle = handle;
  return result;
}

// The handle is made here, since that must not happen while a graph is captured.
static pl_status open_blas(pl_device *device, bool *is_there) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_once);
  *is_there = is_usable;
  return !is_usable || handles[device->index].handle ? PL_OK
                                                     : make_call(device, make_handle, nullptr);
}

// cuBLAS is column-major, so it sees each matrix transposed, and is asked for out' = b' a'.
static cublasStatus_t queue_product(pl_cuda *cuda, const pl_products *p) {
  cublasHandle_t handle = handles[cuda->gpu.device.index].handle;
  cublasStatus_t result = cublas.cublasSetStream(handle, pl_cuda_stream(cuda));
  if (result != CUBLAS_STATUS_SUCCESS) return result;
  pl_cuda_note_launch(cuda, "");
  int rows = (int)p->rows, columns = (int)p->columns, depth = (int)p->depth;
  pl_blas_form a = pl_form_of(&p->a, rows, depth), b = pl_form_of(&p->b, columns, depth);
  cublasOperation_t turn_a = a.has_dense_lines ? CUBLAS_OP_N : CUBLAS_OP_T;
  cublasOperation_t turn_b = b.has_dense_lines ? CUBLAS_OP_T : CUBLAS_OP_N;
#define MULTIPLY(T, one, many)                                                                     \
  (p->batches == 1 ? cublas.one(handle, turn_b, turn_a, columns, rows, depth, &(T){1}, p->b.data,  \
                                (int)b.pitch, p->a.data, (int)a.pitch, &(T){}, p->out, columns)    \
                   : cublas.many(handle, turn_b, turn_a, columns, rows, depth, &(T){1}, p->b.data, \
                                 (int)b.pitch, p->b.batch, p->a.data, (int)a.pitch, p->a.batch,    \
                                 &(T){}, p->out, columns, p->out_batch, (int)p->batches))
  return p->size == 4 ? MULTIPLY(float, cublasSgemm, cublasSgemmStridedBatched)
                      : MULTIPLY(double, cublasDgemm, cublasDgemmStridedBatched);
}

static pl_status multiply(pl_device *device, void *product) {
  return make_call(device, queue_product, product);
}

const pl_blas *const pl_cublas = &(const pl_blas){open_blas, multiply};

#else

const pl_blas *const pl_cublas = nullptr;

#endif
