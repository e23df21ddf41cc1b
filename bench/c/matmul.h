// matmul M K N [turned]: one direct call of a BLAS on the harness's f32 matrices. With `turned`,
// the second is stored as N by K. A program defines `multiply`, and how arrays reach its device.
#include "measure.h"

static int m, k, n, is_turned;
static float *a, *b, *out;

static void multiply(void);
static void finish(void);
static float *to_device(float *host, size_t bytes);
static float *to_host(float *device, size_t bytes);

static float *new_matrix(int64_t size, int seed) {
  float *host = (float *)allocate_huge(size * sizeof(float));
  for (int64_t i = 0; i < size; i++) host[i] = input_value(i, seed);
  return to_device(host, size * sizeof(float));
}

int main(int count, char **arguments) {
  if (count < 4) return fputs("expected three sizes\n", stderr), 2;
  m = atoi(arguments[1]), k = atoi(arguments[2]), n = atoi(arguments[3]), is_turned = count > 4;
  int64_t size = (int64_t)m * n;
  a = new_matrix((int64_t)m * k, 1), b = new_matrix((int64_t)k * n, 2), out = new_matrix(size, 3);
  double seconds = measure(multiply, finish);
  const float *result = to_host(out, size * sizeof(float));
  double *wide = (double *)allocate_huge(size * sizeof(double));
  for (int64_t i = 0; i < size; i++) wide[i] = result[i];
  print_digest(wide, size);
  print_seconds(seconds);
}
