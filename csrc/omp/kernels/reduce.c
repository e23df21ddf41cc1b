// The CPU's schedule for reductions. A work item is a kept tile and one split of the reduced tiles.
// It keeps a row of states:
//   PL_ALONG: the inputs lie along a reduced axis. The PL_WIDTH states share one output's elements.
//   otherwise: they lie along a kept axis, and each state is one output's.
//   PL_WATCHED: it runs a Lua function, which the user may want to interrupt
//   PL_STEP(k): operand k's stride along that axis

enum { PL_BATCH = PL_ALONG ? PL_WIDTH : 64 };

// Takes a run of elements into the states. Along a reduced axis each batch starts at the first
// state again. Across one, the memory to fetch next lies `rows_ahead` rows on.
PL_FUNCTION void pl_take(const pl_plan *plan, const pl_uniforms *uniforms, pl_states *states,
                         const pl_axis *axis, const i64 *offset, i64 count, i64 rows_ahead) {
#define PL_OPEN(k, T)                                                                              \
  const T *input##k = (const T *)plan->data[k] + offset[k];                                        \
  const i64 step##k = PL_STRIDE(PL_STEP, axis, k);                                                 \
  const i64 ahead##k = rows_ahead * plan->reduced.columns->stride[k];
#define PL_FETCH(k, T)                                                                             \
  if (PL_RUNS_FORWARD(k))                                                                          \
    (PL_ALONG ? pl_prefetch_pages : pl_prefetch)(input##k + at * step##k + ahead##k,               \
                                                 PL_BATCH * step##k * sizeof(T));
#define PL_READ(k, T) , input##k[(at + i) * step##k]
#define PL_TAKE(n)                                                                                 \
  PL_SIMD for (i32 i = 0; i < (i32)(n); i++) {                                                     \
    pl_state state = pl_get(states, PL_ALONG ? i : at + i);                                        \
    state = pl_step(uniforms, state, position + i * position_step PL_INPUTS(PL_READ));             \
    pl_put(states, PL_ALONG ? i : at + i, state);                                                  \
  }
  PL_INPUTS(PL_OPEN)
  const i64 position_step = PL_STRIDE(PL_STEP, axis, PL_POSITION);
  i64 at = 0, position = offset[PL_POSITION];
  for (; at + PL_BATCH <= count; at += PL_BATCH, position += PL_BATCH * position_step) {
    PL_INPUTS(PL_FETCH)
    PL_TAKE(PL_BATCH)
  }
  PL_TAKE(count - at)
}

// A run of the reduced tiles. The first is kept, since short rows have no other.
typedef struct {
  i64 first, last;
  pl_tile tile;
} pl_split;

// Takes in the split's elements for the `count` outputs that start at `origin`.
PL_FUNCTION void pl_gather(const pl_plan *plan, const pl_uniforms *uniforms, pl_states *states,
                           const i64 *origin, i64 count, const pl_split *split) {
  const pl_tiling *reduced = &plan->reduced;
  for (i64 i = 0; i < (PL_ALONG ? PL_WIDTH : count); i++) pl_put(states, i, pl_start(uniforms));
  const i64 rows_ahead = PL_ALONG ? 0 : 1 + PL_AHEAD / 4 / (count + 1);
  for (i64 index = split->first; index < split->last; index++) {
    if (PL_WATCHED && uniforms->channel->must_stop(uniforms->channel, 0)) return;
    pl_tile tile = index == split->first ? split->tile : pl_tile_at(reduced, index);
    for (i64 row = 0; row < tile.rows; row++) {
      i64 offset[PL_OPERANDS];
      for (int k = 0; k < PL_OPERANDS; k++) offset[k] = origin[k] + tile.offset[k];
      pl_advance(offset, reduced->rows, row);
#if PL_ALONG
      pl_take(plan, uniforms, states, reduced->columns, offset, tile.columns, 0);
#else
      for (i64 column = 0; column < tile.columns; column++) {
        pl_take(plan, uniforms, states, plan->kept.columns, offset, count, rows_ahead);
        pl_advance(offset, reduced->columns, 1);
      }
#endif
    }
  }
}

PL_FUNCTION void pl_reduce_tile(const pl_plan *plan, const pl_uniforms *uniforms, pl_tile tile,
                                i64 split) {
  pl_output *outputs = plan->data[PL_OUTPUT];
  pl_state *partials = plan->partials;
  const i64 count = PL_ALONG ? 1 : tile.columns, step = plan->kept.columns->stride[PL_OUTPUT];
  i64 first = 0, last = plan->reduced.tiles;
  if (plan->splits > 1)
    first = split * last / plan->splits, last = (split + 1) * last / plan->splits;
  const pl_split run = {first, last, pl_tile_at(&plan->reduced, first)};
  for (i64 row = 0; row < tile.rows; row++) {
    for (i64 column = 0; column < tile.columns; column += count) {
      i64 origin[PL_OPERANDS];
      for (int k = 0; k < PL_OPERANDS; k++) origin[k] = tile.offset[k];
      pl_advance(origin, plan->kept.rows, row);
      pl_advance(origin, plan->kept.columns, column);
      pl_states states;
      pl_gather(plan, uniforms, &states, origin, count, &run);
      if (PL_ALONG) pl_fold(uniforms, &states);
      const i64 at = origin[PL_OUTPUT];
      if (partials)
        for (i64 i = 0; i < count; i++)
          partials[split * plan->outputs + at + i * step] = pl_get(&states, i);
      else
        for (i64 i = 0; i < count; i++)
          outputs[at + i * step] = pl_finish(uniforms, pl_get(&states, i));
    }
  }
}

// In the second pass a work item is an output.
PL_FUNCTION void pl_merge_splits(const pl_plan *plan, const pl_uniforms *uniforms, i64 output) {
  const pl_state *partials = (const pl_state *)plan->partials + output;
  pl_state state = partials[0];
  for (i64 split = 1; split < plan->splits; split++)
    state = pl_merge(uniforms, state, partials[split * plan->outputs]);
  ((pl_output *)plan->data[PL_OUTPUT])[output] = pl_finish(uniforms, state);
}

void pl_kernel(const void *context, i64 first, i64 last) {
  const pl_plan *plan = context;
  const pl_uniforms uniforms = *(const pl_uniforms *)plan->uniforms;
  for (i64 item = first; item < last; item++) {
    if (plan->merging) {
      pl_merge_splits(plan, &uniforms, item);
      continue;
    }
    // Neighbouring items read neighbouring memory, as the channels of one split do.
    i64 split = item, tile = pl_digit(&split, plan->kept.tiles);
    pl_reduce_tile(plan, &uniforms, pl_tile_at(&plan->kept, tile), split);
  }
}
