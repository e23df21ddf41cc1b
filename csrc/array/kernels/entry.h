// Where a back end enters a script.

#if PL_GPU
#ifndef PL_BOUNDS // a script may add how many blocks are to share a multiprocessor
#define PL_BOUNDS __launch_bounds__(PL_TEAM)
#endif
extern "C" __global__ void PL_BOUNDS pl_kernel(pl_arguments arguments) {
  pl_await_earlier_kernels();
  pl_work(&arguments, blockIdx.x, (i64)blockIdx.x + 1);
}
#else
void pl_kernel(const pl_arguments *arguments, i64 first, i64 last) {
  const pl_arguments own = *arguments; // which no store can then be thought to change
  pl_work(&own, first, last);
}
#endif
