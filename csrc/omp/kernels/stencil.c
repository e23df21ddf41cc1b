// The CPU's schedule for stencils. A work item is a tile, whose planes stay in the core's cache. A
// patch is a strip of one row, a vector or a few wide.
//   PL_GROUP: the columns that are read together: 1, or a pixel's if they are not evenly spaced
//   PL_STEP(k), PL_CHANNEL_STEP(k): operand k's strides between such groups, and within one
//   PL_DENSE: the output's rows are dense
//   PL_STREAM: and the output is too large for the cache to be of use
//   PL_IN_PLACE: the one stage taps the inputs' own rows, and planes serve only at the borders

#define PL_LANES(n) PL_PATCH_COLUMNS(n)
#define PL_EACH_LANE PL_SIMD for (int lane = 0; lane < lanes; lane++)
#define PL_UNROLLED _Pragma("GCC unroll 80")
#define PL_PACK_LANES(T)
#define PL_PUT(index, value) result[lane * (stage == PL_LAST ? PL_RESULTS : 1) + index] = value
#if PL_IN_PLACE
// The rows that a source has around the stage's. The stage's frame has these as its memory.
typedef const void *pl_lines[2 * PL_REACH_IN_PLACE + 1];
#define PL_TAP(n, layer, dy, dx)                                                                   \
  ((const pl_sample##n *)((const pl_lines *)                                                       \
                              frame->memory)[n][PL_REACH_IN_PLACE +                                \
                                                (dy)])[column + lane + (i64)(dx) * PL_INTERLEAVE]
#elif PL_STORED
#define PL_TAP(n, layer, dy, dx)                                                                   \
  ((const pl_sample##n *)pl_cell(frame, n, 0, row,                                                 \
                                 column))[lane + (i64)(dx) * PL_INTERLEAVE +                       \
                                          ((i64)(layer) * PL_ROWS(n) + (dy)) * PL_PITCH(n)]
#else
#define PL_TAP(n, layer, dy, dx)                                                                   \
  pl_direct_tap##n(frame, layer, row + (i64)(dy), column + lane + (i64)(dx) * PL_INTERLEAVE)
#endif

// Planes of different types take turns in one memory, so no access may move between phases.
// gcc would call memcpy for lanes, and split a chain of choices into paths that it then masks.
#define PL_PHASE                                                                                   \
  static __attribute__((noinline,                                                                  \
                        optimize("no-tree-loop-distribute-patterns", "no-thread-jumps",            \
                                 "fp-contract=off", "no-math-errno", "no-trapping-math"))) void
#define PL_OWN_FRAME                                                                               \
  const pl_uniforms own_uniforms = *given->uniforms;                                               \
  pl_frame own = *given, *frame = &own;                                                            \
  own.uniforms = &own_uniforms;

PL_FUNCTION i64 pl_step_of(const pl_frame *frame, int k) {
  const int along_pixels = PL_GROUP > 1 || PL_INTERLEAVE == 1;
  return PL_STRIDE(PL_STEP, &frame->axis[along_pixels ? PL_PIXEL_AXIS : PL_CHANNEL_AXIS], k);
}

// ---- Borders

// Sets the needed columns outside `good`, in its rows.
PL_FUNCTION void pl_mend_sides(const pl_frame *frame, int n, int is_source, int layer,
                               pl_box good) {
  const pl_box all = pl_box_near(frame, n, 0, PL_HALO(n));
  for (int column = all.left; column < all.right; column++) {
    if (column == good.left) column = good.right;
    if (column == all.right) break;
    pl_spot spot = pl_spot_at(frame, n, layer, 0, frame->x + column);
    const i64 pixel = pl_along(frame, PL_PIXEL_AXIS, spot.pixel);
    const i64 from = column + (pixel - spot.pixel) * PL_INTERLEAVE;
    const int is_near = pixel >= 0 && from >= good.left && from < good.right;
    for (int row = good.top; row < good.bottom; row++) {
      char *to = pl_cell(frame, n, layer, row, column);
      spot.y = frame->y + row;
      if (is_near)
        pl_copy_cell(n, to, pl_cell(frame, n, layer, row, (int)from));
      else if (is_source)
        pl_fetch(frame, n, to, spot);
      else if (pixel < 0)
        pl_put_constant(frame, n, to, 0);
    }
  }
}

PL_FUNCTION void pl_mend_stage(const pl_frame *frame, int n) {
  const pl_box good = pl_box_near(frame, n, 0, 0),
               all = pl_box_near(frame, n, PL_TOP(n), PL_HALO(n));
  pl_mend_sides(frame, n, 0, 0, good);
  for (int row = all.top; row < all.bottom; row++) {
    const i64 y = pl_along(frame, PL_ROW_AXIS, frame->y + row), from = y - frame->y;
    char *to = pl_cell(frame, n, 0, row, all.left);
    if (y >= 0 && from != row && from >= good.top && from < good.bottom)
      __builtin_memcpy(to, pl_cell(frame, n, 0, (int)from, all.left),
                       (all.right - all.left) * PL_SIZE(n));
    for (int i = 0; y < 0 && i < all.right - all.left; i++) pl_put_constant(frame, n, to, i);
  }
}

// ---- Sources

enum { PL_ROWS_AHEAD = 2 }; // a tile's rows are too short for the processor's own prefetcher

PL_FUNCTION void pl_load_row(const pl_frame *frame, int n, char *restrict to, pl_spot start,
                             int groups) {
#define PL_OPEN(k, T)                                                                              \
  const T *restrict input##k = (const T *)frame->data[k] + pl_offset_of(frame, k, start);          \
  const i64 step##k = pl_step_of(frame, k);                                                        \
  const i64 channel_step##k = PL_STRIDE(PL_CHANNEL_STEP, &frame->axis[PL_CHANNEL_AXIS], k);        \
  if (PL_SOURCE_OF(k) == n && PL_RUNS_FORWARD(k))                                                  \
    pl_prefetch(input##k + PL_ROWS_AHEAD * frame->axis[PL_ROW_AXIS].stride[k],                     \
                groups * step##k * sizeof(T));
  PL_INPUTS(PL_OPEN)
#define PL_READ(k, T) , PL_SOURCE_OF(k) == n ? input##k[i * step##k + c * channel_step##k] : (T)0
  _Pragma("omp simd") for (i64 i = 0; i < groups; i++) {
#pragma GCC unroll 8
    for (int c = 0; c < PL_GROUP; c++)
      pl_put_source(frame, n, to + i * PL_GROUP * PL_SIZE(n), c PL_INPUTS(PL_READ));
  }
}

PL_FUNCTION void pl_load_layer(const pl_frame *frame, int n, int layer) {
  const pl_box box = pl_box_of(frame, n);
  pl_box good = pl_box_near(frame, n, PL_TOP(n), 0); // and then only whole groups
  good.left = (int)pl_least(
      good.left + (PL_GROUP - 1 - (frame->x + good.left + PL_GROUP - 1) % PL_GROUP), good.right);
  good.right -= (good.right - good.left) % PL_GROUP;
  const int is_short = good.left > box.left || good.right < box.right;
  for (int row = box.top; row < box.bottom; row++) {
    char *first = pl_cell(frame, n, layer, row, good.left);
    pl_spot start = pl_spot_at(frame, n, layer, frame->y + row, frame->x + good.left);
    if (pl_bring_inside(frame, n, &start))
      pl_load_row(frame, n, first, start, (good.right - good.left) / PL_GROUP);
    else
      for (int i = 0; i < good.right - good.left; i++) pl_put_constant(frame, n, first, i);
    if (!is_short) continue;
    // Patches overhang the array, and must find valid samples there.
    __builtin_memset(pl_cell(frame, n, layer, row, box.left), 0,
                     (good.left - box.left) * PL_SIZE(n));
    __builtin_memset(pl_cell(frame, n, layer, row, good.right), 0,
                     (box.right - good.right) * PL_SIZE(n));
  }
  if (is_short) pl_mend_sides(frame, n, 1, layer, good);
}

#define PL_LOADER(n, T)                                                                            \
  PL_PHASE pl_load##n(const pl_frame *given) {                                                     \
    PL_OWN_FRAME                                                                                   \
    for (int layer = 0; layer < (2 * PL_DEPTH(n) + 1) * PL_CHANNELS(n); layer++)                   \
      pl_load_layer(frame, n, layer - PL_DEPTH(n) * PL_CHANNELS(n));                               \
  }
PL_SOURCES(PL_LOADER)

// ---- Stages

PL_FUNCTION pl_output *pl_output_at(const pl_frame *frame, int row, int column) {
  const pl_spot spot = pl_spot_at(frame, PL_LAST, 0, frame->y + row, frame->x + column);
  return (pl_output *)frame->data[PL_OUTPUT] + pl_offset_of(frame, PL_OUTPUT, spot);
}

PL_FUNCTION void pl_copy_out(void *to, const void *from, i64 bytes) {
#if PL_STREAM
  pl_stream(to, from, bytes);
#else
  __builtin_memcpy(to, from, bytes);
#endif
}

// Copies columns [first, last) of a row from `results`, which holds that row.
PL_FUNCTION void pl_store(const pl_frame *frame, int row, int first, int last,
                          const pl_output *results) {
  const i64 bytes = (i64)(last - first) * PL_RESULTS * sizeof *results;
  if (PL_DENSE && bytes > 0)
    pl_copy_out(pl_output_at(frame, row, first), results + first * PL_RESULTS, bytes);
  const i64 channel_step = frame->axis[PL_CHANNEL_AXIS].stride[PL_OUTPUT];
  for (int column = first; !PL_DENSE && column < last; column++)
    for (int i = 0; i < PL_RESULTS; i++)
      pl_output_at(frame, row, column)[i * channel_step] = results[column * PL_RESULTS + i];
}

// The last stage writes its whole patches straight to a dense output, and the rest by way of a row.
#define PL_RUNNER(n, T)                                                                            \
  PL_PHASE pl_run##n(const pl_frame *given) {                                                      \
    PL_OWN_FRAME                                                                                   \
    const pl_box box = n == PL_LAST ? pl_box_near(frame, n, 0, 0) : pl_box_of(frame, n);           \
    const int straight = PL_DENSE && !PL_STREAM ? box.right - box.right % PL_LANES(n) : 0;         \
    alignas(64) T results[n == PL_LAST ? PL_TILE_COLUMNS * PL_RESULTS : 1];                        \
    for (int row = box.top; row < box.bottom; row++) {                                             \
      T *output = (T *)pl_output_at(frame, row, 0);                                                \
      for (int column = box.left; column < box.right; column += PL_LANES(n))                       \
        pl_stage##n(frame, row, column,                                                            \
                    n != PL_LAST ? (T *)pl_cell(frame, n, 0, row, column)                          \
                                 : (column < straight ? output : results) + column * PL_RESULTS);  \
      if (n == PL_LAST) pl_store(frame, row, straight, box.right, (const pl_output *)results);     \
    }                                                                                              \
    if (PL_NEEDS_MENDING(n)) pl_mend_stage(frame, n);                                              \
  }
#if !PL_IN_PLACE
PL_STAGES(PL_RUNNER)
#else

// ---- A stage that reads in place

// Column 0 of a source's row, from which columns [first, last) and their halo may be read. That is
// the input itself unless they cross the border.
PL_FUNCTION const void *pl_line(const pl_frame *frame, int n, int row, int dy, int first,
                                int last) {
  pl_spot start = {frame->z, frame->y + row + dy};
  const int is_there = pl_bring_inside(frame, n, &start);
  const char *input = 0;
#define PL_FIND(k, T)                                                                              \
  if (PL_SOURCE_OF(k) == n && is_there)                                                            \
    input = (const char *)((const T *)frame->data[k] + pl_offset_of(frame, k, start) + frame->x);
  PL_INPUTS(PL_FIND)
  first -= PL_HALO(n);
  last += PL_HALO(n);
  const int left = (int)PL_CLAMP(-frame->x, first, last);
  const int right = (int)PL_CLAMP(frame->width - frame->x, left, last);
  if (is_there && left == first && right == last) return input;

  char *line = pl_cell(frame, n, 0, dy, 0);
  if (!is_there || PL_BORDER == PL_CONSTANT)
    for (int column = first; column < last; column++) pl_put_constant(frame, n, line, column);
  else if (last > right + PL_HALO(n)) // a patch overhangs, and must find valid samples there
    __builtin_memset(line + right * PL_SIZE(n), 0, (last - right) * PL_SIZE(n));
  if (!is_there) return line;
  __builtin_memcpy(line + left * PL_SIZE(n), input + left * PL_SIZE(n),
                   (right - left) * PL_SIZE(n));
  if (PL_BORDER == PL_CONSTANT) return line;
  for (int column = first;; column++) {
    if (column == left) column = right;
    if (column >= pl_least(last, right + PL_HALO(n))) break;
    pl_fetch(frame, n, line + column * PL_SIZE(n),
             pl_spot_at(frame, n, 0, start.y, frame->x + column));
  }
  return line;
}

#define PL_FIND_LINES(n, T)                                                                        \
  for (int dy = -PL_TOP(n); dy <= PL_TOP(n); dy++)                                                 \
    lines[n][PL_REACH_IN_PLACE + dy] = pl_line(frame, n, row, dy, first, last);
#define PL_WIDEN_HALO(n, T) halo = PL_HALO(n) > halo ? PL_HALO(n) : halo;

// Only the lowest row is new to the cache.
#define PL_LOOK_AHEAD(n, T)                                                                        \
  pl_prefetch((const T *)lines[n][PL_REACH_IN_PLACE + PL_TOP(n)] + from + 2 * PIECE,               \
              PIECE * sizeof(T));

// A row goes in runs: the patches at its ends one by one, and those between together. Streaming in
// short pieces keeps loads and stores in flight at once.
#define PL_RUNNER_IN_PLACE(n, T)                                                                   \
  PL_PHASE pl_run##n(const pl_frame *given) {                                                      \
    PL_OWN_FRAME                                                                                   \
    enum { PIECE = 1024 / sizeof(T) };                                                             \
    alignas(64) T results[PIECE];                                                                  \
    pl_lines lines[n];                                                                             \
    pl_frame tapped = own;                                                                         \
    tapped.memory = (char *)lines;                                                                 \
    int halo = 0;                                                                                  \
    PL_SOURCES(PL_WIDEN_HALO)                                                                      \
    const int right = pl_box_near(frame, n, 0, 0).right, rows = pl_box_of(frame, n).bottom;        \
    int inner = (int)PL_CLAMP(frame->width - frame->x - halo, 0, right);                           \
    inner -= inner % PL_LANES(n);                                                                  \
    for (int row = 0; row < rows; row++)                                                           \
      for (int first = 0, last; first < right; first = last) {                                     \
        last = frame->x + first < halo || first >= inner ? first + PL_LANES(n) : inner;            \
        PL_SOURCES(PL_FIND_LINES)                                                                  \
        for (int from = first; from < last; from += PIECE) {                                       \
          const int end = (int)pl_least(last, from + PIECE);                                       \
          T *output = (T *)pl_output_at(frame, row, 0) + from;                                     \
          T *to = PL_STREAM || end > right ? results : output;                                     \
          PL_SOURCES(PL_LOOK_AHEAD)                                                                \
          for (int column = from; column < end; column += PL_LANES(n))                             \
            pl_stage##n(&tapped, row, column, to + (column - from));                               \
          if (to == results) pl_copy_out(output, to, (pl_least(end, right) - from) * sizeof(T));   \
        }                                                                                          \
      }                                                                                            \
  }
PL_STAGES(PL_RUNNER_IN_PLACE)
#endif

void pl_kernel(const void *context, i64 first, i64 last) {
  const pl_stencil_plan *plan = context;
  pl_frame frame = {plan->uniforms, plan->data, plan->axis, plan->memory};
  frame.height = plan->axis[PL_ROW_AXIS].extent;
  frame.width = plan->axis[PL_PIXEL_AXIS].extent * PL_INTERLEAVE;
  for (i64 item = first; item < last; item++) {
    // Slices come first, so that a volume's are still cached when the next tile needs them.
    i64 rest = item;
    frame.z = pl_digit(&rest, plan->axis[PL_SLICE_AXIS].extent);
    frame.x = pl_digit(&rest, plan->column_tiles) * plan->tile_columns;
    frame.y = rest * plan->tile_rows;
    frame.fewer_rows = PL_TILE_ROWS - pl_least(plan->tile_rows, frame.height - frame.y);
    frame.fewer_columns = PL_TILE_COLUMNS - pl_least(plan->tile_columns, frame.width - frame.x);
    frame.fewer_columns -= frame.fewer_columns % PL_WIDEST_PATCH;
#define PL_LOAD(n, T)                                                                              \
  if (PL_STORED && !PL_IN_PLACE) pl_load##n(&frame);
#define PL_RUN(n, T) pl_run##n(&frame);
    PL_SOURCES(PL_LOAD)
    PL_STAGES(PL_RUN)
  }
  PL_END_STREAMING;
}
