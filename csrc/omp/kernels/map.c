// The CPU's schedule for maps, and for reductions over one very short axis. A work item is a tile.
//   PL_STEP(k), PL_LANE_STEP(k): operand k's strides along the columns and the lanes
//   PL_LANES: the extent of the lanes
//   PL_TURNED(k): input k is dense along the rows, so its tile is first turned, on the stack
//   PL_TURNED_ROWS, PL_TURNED_COLUMNS: the size of such a tile
//   PL_STREAM: the output is dense, and too large for the cache to be of use

#define PL_OUTPUT_LANES (PL_REDUCES ? 1 : PL_LANES)

enum { PL_PIECE = sizeof(pl_output) > 2 ? 128 : 512 }; // of a row that is streamed

// Interleaving a few columns at a time is a form that compilers turn into vector shuffles.
enum { PL_BUNDLE = 8 };
#define PL_TURN(k, T)                                                                              \
  PL_FUNCTION void pl_turn##k(T *to, const T *from, i64 stride, i64 rows, i64 columns) {           \
    i64 column = 0;                                                                                \
    for (; column + PL_BUNDLE <= columns; column += PL_BUNDLE) {                                   \
      for (int i = 0; i < PL_BUNDLE; i++)                                                          \
        pl_prefetch(from + (column + PL_BUNDLE + i) * stride, rows * PL_TURNED(k) * sizeof(T));    \
      alignas(64) T bundle[PL_TURNED_ROWS][PL_BUNDLE];                                             \
      _Pragma("omp simd") for (i64 row = 0; row < rows; row++) {                                   \
        _Pragma("GCC unroll 8") for (int i = 0; i < PL_BUNDLE; i++) {                              \
          bundle[row][i] = from[(column + i) * stride + row * PL_TURNED(k)];                       \
        }                                                                                          \
      }                                                                                            \
      for (i64 row = 0; row < rows; row++)                                                         \
        __builtin_memcpy(to + row * PL_TURNED_COLUMNS + column, bundle[row], sizeof bundle[row]);  \
    }                                                                                              \
    for (; column < columns; column++)                                                             \
      for (i64 row = 0; row < rows; row++)                                                         \
        to[row * PL_TURNED_COLUMNS + column] = from[column * stride + row * PL_TURNED(k)];         \
  }
PL_INPUTS(PL_TURN)

#define PL_OPEN(k, T)                                                                              \
  const T *input##k = (const T *)plan->data[k] + tile.offset[k];                                   \
  const i64 row_step##k = PL_TURNED(k) ? PL_TURNED_COLUMNS : rows->stride[k];                      \
  const i64 lane_step##k = PL_STRIDE(PL_LANE_STEP, lanes, k);                                      \
  const i64 step##k = PL_TURNED(k) ? 1 : PL_STRIDE(PL_STEP, columns, k);                           \
  alignas(64) T turned##k[PL_TURNED(k) ? PL_TURNED_ROWS * PL_TURNED_COLUMNS : 1];                  \
  if (PL_TURNED(k)) {                                                                              \
    pl_turn##k(turned##k, input##k, columns->stride[k], tile.rows, tile.columns);                  \
    input##k = turned##k;                                                                          \
  }
#define PL_READ(k, T) , input##k[column * step##k + lane * lane_step##k]
#define PL_NEXT_ROW(k, T) input##k += row_step##k;

PL_FUNCTION void pl_map_tile(const pl_plan *plan, const pl_uniforms *uniforms, pl_tile tile) {
  const pl_axis *rows = plan->kept.rows, *columns = plan->kept.columns, *lanes = plan->lanes;
  PL_INPUTS(PL_OPEN)
  pl_output *output = (pl_output *)plan->data[PL_OUTPUT] + tile.offset[PL_OUTPUT];
  const i64 step = PL_STRIDE(PL_STEP, columns, PL_OUTPUT);
  const i64 lane_step = PL_STRIDE(PL_LANE_STEP, lanes, PL_OUTPUT);
  const i64 position_step = PL_STRIDE(PL_STEP, columns, PL_POSITION);
  const i64 position_lane_step = PL_STRIDE(PL_LANE_STEP, lanes, PL_POSITION);
  i64 position = tile.offset[PL_POSITION];

  for (i64 row = 0; row < tile.rows; row++) {
    // The lines that a later row shares with other tiles are not streamed, and would hold it up.
    for (int side = 0; PL_STREAM && side < 2; side++) {
      const pl_output *end = output + 4 * rows->stride[PL_OUTPUT] + side * tile.columns * step;
      if ((u64)end % 64) __builtin_prefetch(end, 1);
    }
    for (i64 first = 0, last; first < tile.columns; first = last) {
#if PL_STREAM
      alignas(64) pl_output to[PL_PIECE * PL_OUTPUT_LANES];
      // A piece ends with a cache line, since a line that two pieces share must be read first.
      const i64 excess = (u64)(output + (first + PL_PIECE) * step) % 64 / (step * sizeof *to);
      last = pl_least(first + PL_PIECE - excess, tile.columns);
#define PL_FETCH(k, T)                                                                             \
  if (PL_RUNS_FORWARD(k))                                                                          \
    pl_prefetch(input##k + first * step##k + PL_AHEAD / sizeof(T), PL_PIECE * step##k * sizeof(T));
      PL_INPUTS(PL_FETCH)
#else
      pl_output *to = output;
      last = tile.columns;
#endif
      PL_SIMD for (i64 column = first; column < last; column++) {
#define PL_HERE position + column *position_step + lane *position_lane_step PL_INPUTS(PL_READ)
#if PL_REDUCES
        pl_state state = pl_start(uniforms);
#pragma GCC unroll 8
        for (int lane = 0; lane < PL_LANES; lane++) state = pl_step(uniforms, state, PL_HERE);
        to[(column - first) * step] = pl_finish(uniforms, state);
#else
#pragma GCC unroll 8
        for (int lane = 0; lane < PL_LANES; lane++)
          to[(column - first) * step + lane * lane_step] = pl_element(uniforms, PL_HERE);
#endif
      }
#if PL_STREAM
      pl_stream((char *)(output + first * step), (char *)to, (last - first) * step * sizeof *to);
#endif
    }
    PL_INPUTS(PL_NEXT_ROW)
    output += rows->stride[PL_OUTPUT];
    position += rows->stride[PL_POSITION];
  }
}

void pl_kernel(const void *context, i64 first, i64 last) {
  const pl_plan *plan = context;
  const pl_uniforms uniforms = *(const pl_uniforms *)plan->uniforms;
  for (i64 item = first; item < last; item++)
    pl_map_tile(plan, &uniforms, pl_tile_at(&plan->kept, item));
  PL_END_STREAMING;
}
