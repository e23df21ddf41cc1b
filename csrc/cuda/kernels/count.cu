// The GPU's schedule for counts. A block counts in shared memory, and then adds to the output.
//   PL_COPIES: how many counters a bin has there; with 32, no two lanes ever meet in a bank.
//              With 0, threads add to the output itself.
//   PL_SLICED: the bins do not fit, so several blocks read each element, each for a slice of them
//   PL_BLOCK: a block's threads

struct pl_arguments {
  pl_uniforms uniforms;
  pl_data data;
  pl_group<PL_AXES> group;
  i64 bins, width, slices;
};

#if PL_COPIES
extern __shared__ u32 pl_table[]; // a slice's bins, and one more for elements that have none

struct pl_counter {
  u32 first, width;
  u64 *counts;

  __device__ pl_counter(const pl_arguments &arguments, u32 slice) {
    first = slice * (u32)arguments.width;
    width =
        (u32)(arguments.bins - first < arguments.width ? arguments.bins - first : arguments.width);
    counts = (u64 *)arguments.data.base[PL_OUTPUT] + first;
    for (u32 i = threadIdx.x; i < (width + 1) * PL_COPIES; i += PL_BLOCK) pl_table[i] = 0;
    __syncthreads();
  }

  __device__ void take(u32 bin) {
    if (PL_SLICED) bin = bin - first < width ? bin - first : width;
    atomicAdd(&pl_table[bin * PL_COPIES + threadIdx.x % PL_COPIES], 1u);
  }

  __device__ void finish() {
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < width; bin += PL_BLOCK) {
      u32 count = 0;
#pragma unroll
      for (u32 i = 0; i < PL_COPIES; i++) // each lane starts in another bank
        count += pl_table[bin * PL_COPIES + (bin + i) % PL_COPIES];
      if (count) atomicAdd(&counts[bin], (u64)count);
    }
  }
};
#else
// Additions to one address take turns, so a run of one bin makes only one.
struct pl_counter {
  u32 bins, latest, run;
  u64 *counts;

  __device__ pl_counter(const pl_arguments &arguments, u32 slice) {
    bins = latest = (u32)arguments.bins;
    run = 0;
    counts = (u64 *)arguments.data.base[PL_OUTPUT];
  }

  __device__ void take(u32 bin) {
    if (bin != latest) finish();
    latest = bin;
    run++;
  }

  __device__ void finish() {
    if (latest < bins) atomicAdd(&counts[latest], (u64)run);
    run = 0;
  }
};
#endif

extern "C" __global__ void __launch_bounds__(PL_BLOCK) pl_kernel(pl_arguments arguments) {
  const pl_data &data = arguments.data;
  const pl_uniforms *uniforms = &arguments.uniforms;
  const u32 slices = PL_SLICED ? (u32)arguments.slices : 1;
  pl_counter counter(arguments, blockIdx.x % slices);
  pl_await_earlier_kernels();

  const pl_index points = (pl_index)arguments.group.points, packs_in_all = points / PL_PACK;
  const pl_index taker = (pl_index)(blockIdx.x / slices) * PL_BLOCK + threadIdx.x;
  const pl_index takers = (pl_index)(gridDim.x / slices) * PL_BLOCK;
  const pl_place origin = {};
  for (pl_index i = taker; i < packs_in_all; i += PL_UNROLL * takers) {
    pl_packs loaded[PL_UNROLL];
#pragma unroll
    for (int u = 0; u < PL_UNROLL; u++)
      if (u == 0 || i + u * takers < packs_in_all)
        pl_load(loaded[u], data, arguments.group, (i + u * takers) * PL_PACK, origin);
#pragma unroll
    for (int u = 0; u < PL_UNROLL; u++) {
      if (u > 0 && i + u * takers >= packs_in_all) break;
      const pl_packs &packs = loaded[u];
#pragma unroll
      for (int j = 0; j < PL_PACK; j++)
        counter.take(pl_step(uniforms, pl_state{}, PL_ELEMENT_OF_PACKS).field0);
    }
  }
  if (taker < points % PL_PACK) {
    const pl_place place = pl_locate(arguments.group, packs_in_all * PL_PACK + taker, origin);
    counter.take(pl_step(uniforms, pl_state{}, PL_ELEMENT_AT_PLACE).field0);
  }
  counter.finish();
}
