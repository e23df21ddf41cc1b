// matmul.h, for cuBLAS.
#include "matmul.h"

#include <cublas_v2.h>

static void multiply(void) {
  static cublasHandle_t handle;
  const float one = 1, zero = 0;
  bool fails = (!handle && cublasCreate(&handle)) ||
               cublasSgemm(handle, is_turned ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, n, m, k,
                           &one, b, is_turned ? k : n, a, k, &zero, out, n);
  check(fails ? cudaErrorLaunchFailure : cudaSuccess);
}

static void finish(void) { sync_gpu(); }

static float *to_device(float *host, size_t bytes) {
  float *device;
  check(cudaMalloc(&device, bytes));
  check(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
  return device;
}

static float *to_host(float *device, size_t bytes) {
  float *host = (float *)allocate_huge(bytes);
  check(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
  return host;
}
