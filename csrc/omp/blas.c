// OpenBLAS. It is opened at first use, since loading it is slow and may start threads.
#include "ir/blas.h"

#ifdef PL_HAVE_BLAS

#include "core/symbols.h"
#include "omp/team.h"

#include <cblas.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>

// clang-format off
#define BLAS_FUNCTIONS(X)                                                                          \
  X(cblas_sgemm) X(cblas_dgemm) X(cblas_sgemv) X(cblas_dgemv)                                      \
  X(openblas_get_parallel) X(openblas_get_corename) X(openblas_set_num_threads)
// clang-format on

static struct {
  BLAS_FUNCTIONS(PL_SYMBOL_FIELD)
} blas;
static bool is_usable;

// On a processor newer than itself, OpenBLAS may take kernels that are far slower than parlua's.
static bool mistakes_processor() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && strcmp(blas.openblas_get_corename(), "Prescott") == 0;
#else
  return false;
#endif
}

static void open_once() {
  static const char *const names[] = {BLAS_FUNCTIONS(PL_SYMBOL_NAME) nullptr};
  void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
  is_usable = library && !pl_find_symbols(library, names, &blas) && !mistakes_processor();
}

static pl_status open_blas(pl_device *device, bool *is_there) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_once);
  *is_there = is_usable;
  return PL_OK;
}

// Calls the function for the product's type.
#define CALL(product, name, ...)                                                                   \
  ((product)->size == 4 ? blas.cblas_s##name(CblasRowMajor, __VA_ARGS__)                           \
                        : blas.cblas_d##name(CblasRowMajor, __VA_ARGS__))

// The general routine would copy the whole matrix first.
static void times_vector(const pl_products *product, const pl_factor *matrix, int lines,
                         const pl_factor *vector) {
  int depth = (int)product->depth, step = depth > 1 ? (int)vector->step : 1;
  pl_blas_form form = pl_form_of(matrix, lines, depth);
  bool dense = form.has_dense_lines;
  CALL(product, gemv, dense ? CblasNoTrans : CblasTrans, dense ? lines : depth,
       dense ? depth : lines, 1, matrix->data, (int)form.pitch, vector->data, step, 0, product->out,
       1);
}

static void times_matrix(const pl_products *product) {
  int rows = (int)product->rows, columns = (int)product->columns, depth = (int)product->depth;
  pl_blas_form a = pl_form_of(&product->a, rows, depth);
  pl_blas_form b = pl_form_of(&product->b, columns, depth);
  CALL(product, gemm, a.has_dense_lines ? CblasNoTrans : CblasTrans,
       b.has_dense_lines ? CblasTrans : CblasNoTrans, rows, columns, depth, 1, product->a.data,
       (int)a.pitch, product->b.data, (int)b.pitch, 0, product->out, columns);
}

static void multiply_some(const void *context, long long first, long long last) {
  for (long long i = first; i < last; i++) {
    pl_products one = *(const pl_products *)context;
    one.a.data = (const char *)one.a.data + i * one.a.batch * one.size;
    one.b.data = (const char *)one.b.data + i * one.b.batch * one.size;
    one.out = (char *)one.out + i * one.out_batch * one.size;
    if (one.columns == 1)
      times_vector(&one, &one.a, (int)one.rows, &one.b);
    else if (one.rows == 1)
      times_vector(&one, &one.b, (int)one.columns, &one.a);
    else
      times_matrix(&one);
  }
}

// A build with threads of its own, or none, does not know OpenMP's number and may not be reentrant.
static void multiply_alone(const pl_products *product) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  blas.openblas_set_num_threads(omp_in_parallel() ? 1 : omp_get_max_threads());
  multiply_some(product, 0, product->batches);
  pthread_mutex_unlock(&lock);
}

static pl_status multiply(pl_device *device, void *data) {
  enum { WITH_OPENMP = 2, SMALL_PRODUCT = 1 << 21 };
  const pl_products *product = data;
  double work = (double)product->rows * (double)product->columns * (double)product->depth;
  int threads = omp_get_max_threads();
  if (blas.openblas_get_parallel() != WITH_OPENMP)
    multiply_alone(product);
  else if (work <= SMALL_PRODUCT || product->batches >= 4LL * threads) // it stays serial in a team
    pl_spread(multiply_some, product, product->batches, work * (double)product->batches / 4, false,
              nullptr);
  else
    multiply_some(product, 0, product->batches);
  omp_set_num_threads(threads); // which it lowers to the most that it was built for
  return PL_OK;
}

const pl_blas *const pl_openblas = &(const pl_blas){open_blas, multiply};

#else

const pl_blas *const pl_openblas = nullptr;

#endif
