// What the C and CUDA baselines share. They make inputs, time and digest as worker.lua does.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

// On huge pages, as parlua's arrays are.
static inline void *allocate_huge(size_t bytes) {
  const size_t page = 2 << 20;
  bytes = (bytes + page - 1) / page * page;
  void *memory = aligned_alloc(page, bytes);
  if (!memory) {
    perror("cannot allocate an array");
    exit(1);
  }
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

static inline float input_value(int64_t index, int seed) {
  uint32_t x = (uint32_t)index * 2654435761u + (uint32_t)seed * 1013904223u;
  return (float)((x ^ (x >> 15)) * 739982445u >> 8) / (1 << 24);
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline double time_batch(void (*run)(void), void (*sync)(void), int calls) {
  double start = now();
  for (int i = 0; i < calls; i++) run();
  if (sync) sync();
  double seconds = now() - start;
#ifdef WITH_MPI // the ranks must make the same calls
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
#endif
  return seconds;
}

static inline int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The seconds that one call takes. `sync` may be NULL.
static inline double measure(void (*run)(void), void (*sync)(void)) {
  time_batch(run, sync, 1);
  int calls = 1, count = 0;
  double times[9], spent = 0;
  while (count < 3 || (count < 9 && spent < 0.4)) {
    double seconds = time_batch(run, sync, calls);
    times[count++] = seconds / calls;
    spent += seconds;
    if (seconds < 0.02) calls *= 2, count = 0, spent = 0;
  }
  qsort(times, count, sizeof *times, compare_times);
  return times[count / 2];
}

// A program's output is its digest and then its time.
static inline void print_digest(const double *result, int64_t size) {
  double sum = 0;
  for (int64_t i = 0; i < size; i++) sum += result[i];
  printf("{\"digest\": [%lld, %.17g", (long long)size, sum);
  for (int64_t k = 1; k <= 16; k++) printf(", %.17g", result[k * 2654435761 % size]);
  putchar(']');
}

static inline void print_seconds(double seconds) { printf(", \"seconds\": %g}\n", seconds); }

#ifdef __CUDACC__
static inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

static inline void sync_gpu(void) { check(cudaDeviceSynchronize()); }
#endif
