// Where a back end enters a script.

#if PL_GPU
extern "C" __global__ void __launch_bounds__(PL_TEAM) pl_kernel(pl_arguments arguments) {
  pl_await_earlier_kernels();
  pl_work(&arguments, blockIdx.x, (i64)blockIdx.x + 1);
}
#else
void pl_kernel(const pl_arguments *arguments, i64 first, i64 last) {
  const pl_arguments own = *arguments; // which no store can then be thought to change
  pl_work(&own, first, last);
}
#endif
