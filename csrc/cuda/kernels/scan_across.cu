// The GPU's schedule for scans across the last axis. A thread follows one line, and its neighbours
// follow the lines beside it. Where lines are few they are split, and earlier phases find the
// total of each split and of each PL_SCAN_GROUP splits.

struct pl_arguments {
  pl_uniforms uniforms;
  pl_data data;
  pl_group<PL_AXES> kept;
  pl_step_axis line;
  i64 splits, share;
  pl_state *totals; // a row for each split, and then for each group
  i64 phase;        // 0 for the splits' totals, 1 for the groups', 2 for the results
};

PL_FUNCTION pl_state pl_merge_rows(const pl_arguments &arguments, pl_state state, pl_index column,
                                   i64 first, i64 end) {
#pragma unroll 4
  for (i64 row = first; row < end; row++)
    state = pl_merge(&arguments.uniforms, state,
                     arguments.totals[row * arguments.kept.points + column]);
  return state;
}

template <bool WRITES>
PL_FUNCTION pl_state pl_follow(const pl_arguments &arguments, pl_state state, pl_index column,
                               i64 split) {
  const pl_data &data = arguments.data;
  const i64 first = split * arguments.share, rest = arguments.line.extent - first;
  pl_place place = pl_locate(arguments.kept, column, pl_place{});
  pl_advance(place, arguments.line, (pl_index)first);
  for (pl_offset left = rest < arguments.share ? rest : arguments.share; left > 0;
       left -= PL_UNROLL) {
    // No load could pass a store, so a batch of them comes first.
#define PL_DECLARE(k, T) T input##k[PL_UNROLL];
#define PL_LOAD(k, T)                                                                              \
  input##k[u] =                                                                                    \
      u < left ? PL_AT(k, T)[place.offset[k] + u * (pl_offset)arguments.line.stride[k]] : 0;
#define PL_READ(k, T) , input##k[u]
    PL_INPUTS(PL_DECLARE)
#pragma unroll
    for (int u = 0; u < PL_UNROLL; u++) {
      PL_INPUTS(PL_LOAD)
    }
#pragma unroll
    for (int u = 0; u < PL_UNROLL; u++) {
      if (u >= left) break;
      state = pl_step(&arguments.uniforms, state, place.offset[PL_POSITION] PL_INPUTS(PL_READ));
      pl_output *output = PL_AT(PL_OUTPUT, pl_output) + place.offset[PL_OUTPUT];
      if (WRITES) *output = pl_finish(&arguments.uniforms, state);
      pl_advance(place, arguments.line, 1);
    }
  }
  return state;
}

extern "C" __global__ void __launch_bounds__(PL_THREADS) pl_kernel(pl_arguments arguments) {
  pl_await_earlier_kernels();
  const pl_index thread = (pl_index)blockIdx.x * PL_THREADS + threadIdx.x;
  const pl_index columns = (pl_index)arguments.kept.points, column = thread % columns;
  const i64 row = thread / columns, splits = arguments.splits, group = row / PL_SCAN_GROUP;
  if (row >= (arguments.phase == 1 ? splits / PL_SCAN_GROUP : splits)) return;
  pl_state state = pl_start(&arguments.uniforms);
  if (arguments.phase == 0) {
    arguments.totals[thread] = pl_follow<false>(arguments, state, column, row);
  } else if (arguments.phase == 1) {
    arguments.totals[splits * columns + thread] =
        pl_merge_rows(arguments, state, column, row * PL_SCAN_GROUP, (row + 1) * PL_SCAN_GROUP);
  } else {
    state = pl_merge_rows(arguments, state, column, splits, splits + group);
    state = pl_merge_rows(arguments, state, column, group * PL_SCAN_GROUP, row);
    pl_follow<true>(arguments, state, column, row);
  }
}
