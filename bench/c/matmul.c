// matmul.h, for OpenBLAS.
#include "matmul.h"

#include <cblas.h>

static void multiply(void) {
  cblas_sgemm(CblasRowMajor, CblasNoTrans, is_turned ? CblasTrans : CblasNoTrans, m, n, k, 1, a, k,
              b, is_turned ? k : n, 0, out, n);
}

static void finish(void) {}
static float *to_device(float *host, size_t bytes) { return host; }
static float *to_host(float *device, size_t bytes) { return device; }
