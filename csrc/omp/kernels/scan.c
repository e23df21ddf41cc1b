// The CPU's schedule for scans. A work item is a kept tile and one split of the scanned tiles.
// Where there are several splits, earlier phases find each one's total and then what precedes it.
//   PL_ALONG: the output lies along the scanned axes. Otherwise a row of PL_WIDTH states crosses
//   them. PL_STEP(k): operand k's stride along the output PL_COMPACTS: the job is a compaction
//   PL_COMMUTES: a split's total may take its elements in any order

enum { PL_PIECE = 256 };

#define PL_OPEN(k, T)                                                                              \
  const T *input##k = (const T *)plan->data[k] + offset[k];                                        \
  const i64 step##k = PL_STRIDE(PL_STEP, axis, k);
#define PL_READ(k, T) , input##k[i * step##k]
#define PL_TAKE(state) pl_step(uniforms, state, position + i * position_step PL_INPUTS(PL_READ))
#define PL_OPEN_ALL                                                                                \
  PL_INPUTS(PL_OPEN)                                                                               \
  const i64 position = offset[PL_POSITION], position_step = PL_STRIDE(PL_STEP, axis, PL_POSITION); \
  pl_output *restrict output = (pl_output *)plan->data[PL_OUTPUT] + offset[PL_OUTPUT];
#define PL_FETCH(k, T)                                                                             \
  if (PL_RUNS_FORWARD(k))                                                                          \
    pl_prefetch(input##k + first * step##k + PL_AHEAD / sizeof(T),                                 \
                (last - first) * step##k * sizeof(T));

PL_FUNCTION pl_state pl_total_run(const pl_plan *plan, const pl_uniforms *uniforms, pl_state state,
                                  const i64 *offset, i64 count) {
  const pl_axis *axis = plan->reduced.columns;
  PL_OPEN_ALL
  i64 first = 0;
  if (PL_COMMUTES && count >= 4 * PL_WIDTH) {
    pl_states states;
    for (int i = 0; i < PL_WIDTH; i++) pl_put(&states, i, pl_start(uniforms));
    for (i64 last; (last = first + PL_WIDTH) <= count; first = last) {
      PL_INPUTS(PL_FETCH)
      PL_SIMD for (int lane = 0; lane < PL_WIDTH; lane++) {
        const i64 i = first + lane;
        pl_put(&states, lane, PL_TAKE(pl_get(&states, lane)));
      }
    }
    pl_fold(uniforms, &states);
    state = pl_merge(uniforms, state, pl_get(&states, 0));
  }
  for (i64 i = first; i < count; i++) state = PL_TAKE(state);
  return state;
}

PL_FUNCTION pl_state pl_scan_run(const pl_plan *plan, const pl_uniforms *uniforms, pl_state state,
                                 const i64 *offset, i64 count) {
  const pl_axis *axis = plan->reduced.columns;
  PL_OPEN_ALL
  for (i64 first = 0, last; first < count; first = last) {
    last = pl_least(first + PL_PIECE, count);
    alignas(64) pl_output piece[PL_PIECE];
    if (count > PL_PIECE) {
      PL_INPUTS(PL_FETCH)
    }
#if PL_COMPACTS
    // Every element is stored, and the next may overwrite it, since no branch could be predicted.
    const i64 start = state.field0;
    for (i64 i = first; i < last; i++) {
      const i64 at = state.field0 - start;
      state = PL_TAKE(state);
      piece[at] = pl_finish(uniforms, state);
    }
    if (state.field0 <= plan->room)
      __builtin_memcpy(output + start, piece, (state.field0 - start) * sizeof *piece);
#else
    pl_output *to = PL_STREAM ? piece : output + first;
#pragma GCC unroll 4
    for (i64 i = first; i < last; i++) {
      state = PL_TAKE(state);
      to[i - first] = pl_finish(uniforms, state);
    }
#if PL_STREAM
    pl_stream((char *)(output + first), (char *)piece, (last - first) * sizeof *piece);
#endif
#endif
  }
  return state;
}

// Takes one element into each of `count` states.
PL_FUNCTION void pl_cross(const pl_plan *plan, const pl_uniforms *uniforms, pl_states *states,
                          const i64 *offset, i64 count, int writes) {
  const pl_axis *axis = plan->kept.columns;
  PL_OPEN_ALL
  alignas(64) pl_output piece[PL_WIDTH];
  pl_output *to = PL_STREAM ? piece : output;
  PL_SIMD for (i64 i = 0; i < count; i++) {
    const pl_state state = PL_TAKE(pl_get(states, i));
    pl_put(states, i, state);
    if (writes) to[i] = pl_finish(uniforms, state);
  }
#if PL_STREAM
  if (writes) pl_stream((char *)output, (char *)piece, count * sizeof *piece);
#endif
}

// Follows the lines that start at `origin` through the scanned tiles [first, last).
PL_FUNCTION void pl_follow(const pl_plan *plan, const pl_uniforms *uniforms, pl_states *states,
                           const i64 *origin, i64 lines, i64 first, i64 last, int writes) {
  const pl_tiling *scanned = &plan->reduced;
  pl_state state = pl_get(states, 0);
  for (i64 index = first; index < last; index++) {
    if (PL_WATCHED && uniforms->channel->must_stop(uniforms->channel, 0)) return;
    const pl_tile tile = scanned->tiles > 1 ? pl_tile_at(scanned, index)
                                            : (pl_tile){.rows = scanned->rows->extent,
                                                        .columns = scanned->columns->extent};
    for (i64 row = 0; row < tile.rows; row++) {
      i64 offset[PL_OPERANDS];
      for (int k = 0; k < PL_OPERANDS; k++) offset[k] = origin[k] + tile.offset[k];
      pl_advance(offset, scanned->rows, row);
      if (PL_ALONG)
        state = writes ? pl_scan_run(plan, uniforms, state, offset, tile.columns)
                       : pl_total_run(plan, uniforms, state, offset, tile.columns);
      for (i64 column = 0; !PL_ALONG && column < tile.columns; column++) {
        pl_cross(plan, uniforms, states, offset, lines, writes);
        pl_advance(offset, scanned->columns, 1);
      }
    }
  }
  if (PL_ALONG) pl_put(states, 0, state);
}

// Each item has `plan->outputs` partial states: one for each line of a tile.
PL_FUNCTION void pl_scan_item(const pl_plan *plan, const pl_uniforms *uniforms, i64 item,
                              int writes) {
  i64 split = item, first = 0, last = plan->reduced.tiles;
  const pl_tile tile = pl_tile_at(&plan->kept, pl_digit(&split, plan->kept.tiles));
  if (plan->splits > 1)
    first = split * last / plan->splits, last = (split + 1) * last / plan->splits;
  pl_state *partials = (pl_state *)plan->partials + item * plan->outputs;
  const i64 lines = PL_ALONG ? 1 : tile.columns;
  for (i64 row = 0; row < tile.rows; row++) {
    for (i64 column = 0; column < tile.columns; column += lines, partials += lines) {
      i64 origin[PL_OPERANDS];
      for (int k = 0; k < PL_OPERANDS; k++) origin[k] = tile.offset[k];
      pl_advance(origin, plan->kept.rows, row);
      pl_advance(origin, plan->kept.columns, column);
      pl_states states;
      for (i64 i = 0; i < lines; i++)
        pl_put(&states, i, writes && split > 0 ? partials[i] : pl_start(uniforms));
      pl_follow(plan, uniforms, &states, origin, lines, first, last, writes);
      for (i64 i = 0; !writes && i < lines; i++) partials[i] = pl_get(&states, i);
    }
  }
}

// Replaces the totals of a kept tile's splits by what precedes them. The last has no total.
PL_FUNCTION void pl_carry(const pl_plan *plan, const pl_uniforms *uniforms, i64 index) {
  const pl_tile tile = pl_tile_at(&plan->kept, index);
  const i64 pitch = plan->kept.tiles * plan->outputs;
  for (i64 line = 0; line < tile.rows * tile.columns; line++) {
    pl_state *partials = (pl_state *)plan->partials + index * plan->outputs + line;
    pl_state state = partials[0];
    for (i64 split = 1; split < plan->splits; split++) {
      const pl_state before = state;
      if (split < plan->splits - 1) state = pl_merge(uniforms, state, partials[split * pitch]);
      partials[split * pitch] = before;
    }
  }
}

void pl_kernel(const void *context, i64 first, i64 last) {
  const pl_plan *plan = context;
  const pl_uniforms uniforms = *(const pl_uniforms *)plan->uniforms;
  for (i64 item = first; item < last; item++) {
    if (plan->phase == PL_FIND_TOTALS)
      pl_scan_item(plan, &uniforms, item, 0);
    else if (plan->phase == PL_FIND_CARRIES)
      pl_carry(plan, &uniforms, item);
    else
      pl_scan_item(plan, &uniforms, item, 1);
  }
  PL_END_STREAMING;
}
