// The GPU's schedule for stencils. A block takes a tile, with its planes in shared memory, and a
// thread takes a patch at a time. Taps load whole packs, which the compiler then shares between all
// the lanes and taps of the patch.
//   PL_BYTES: the size of the planes; 0 if the launch
//   gives it PL_ACCESS(k): how a pack of operand k is reached. A source's patch is such a pack.
//   PL_BATCH(n): how many of them a thread loads at a time
//   PL_PAIRED(n): the stage computes two rows at once, in the halves of a word

struct pl_arguments {
  pl_uniforms uniforms;
  pl_data data;
  pl_step_axis axis[PL_GRID_AXES];
  pl_step_axis across, down; // these count tiles
  i64 rows_ahead;            // of a tile that will start soon
};

template <int n> struct pl_plane;
#define PL_DESCRIBE(n, T)                                                                          \
  template <> struct pl_plane<n> {                                                                 \
    typedef T sample;                                                                              \
    typedef pl_samples<T, PL_PATCH_COLUMNS(n)> pack;                                               \
    typedef pl_lane<PL_PAIRED(n), T>::type lane;                                                   \
    enum { ROWS = PL_PATCH_ROWS(n), COLUMNS = PL_PATCH_COLUMNS(n) };                               \
  };
PL_SOURCES(PL_DESCRIBE)
PL_STAGES(PL_DESCRIBE)

// ---- Taps

// `column` is a multiple of N, and `beyond` a constant unless N is 1.
template <int n, int N>
PL_FUNCTION auto pl_pack_at(const pl_frame *frame, int layer, int row, int column, int beyond) {
  typedef pl_samples<typename pl_plane<n>::sample, N> pack;
  return *(const pack *)pl_cell(frame, n, layer, row, column + (beyond & -N));
}

template <int n, int stage>
PL_FUNCTION auto pl_tap(const pl_frame *frame, int layer, int row, int column, int beyond) {
  typedef typename pl_plane<n>::sample T;
  enum { N = pl_plane<stage>::COLUMNS };
  const auto pack = pl_pack_at<n, N>(frame, layer, row, column, beyond);
  if constexpr (PL_PAIRED(stage)) {
    const int below = row + pl_plane<stage>::ROWS / 2;
    return pl_pair<T>(pack, pl_pack_at<n, N>(frame, layer, below, column, beyond),
                      beyond & (N - 1));
  } else {
    return pack[beyond & (N - 1)];
  }
}

#define PL_LANES(n) (PL_PATCH_ROWS(n) * PL_PATCH_COLUMNS(n) / (PL_PAIRED(n) ? 2 : 1))
#define PL_EACH_LANE _Pragma("unroll") for (int lane = 0; lane < lanes; lane++)
#define PL_UNROLLED _Pragma("unroll")
#define PL_PACK_LANES(T) typedef pl_plane<stage>::lane T;
#define PL_PUT(index, value) ((pl_plane<stage>::lane *)result)[index * lanes + lane] = value
#define PL_LANE_ROW (row + lane / pl_plane<stage>::COLUMNS)
#if PL_STORED
#define PL_TAP(n, layer, dy, dx)                                                                   \
  pl_tap<n, stage>(frame, layer, PL_LANE_ROW + (dy), column,                                       \
                   lane % pl_plane<stage>::COLUMNS + (dx) * PL_INTERLEAVE)
#else
#define PL_TAP(n, layer, dy, dx)                                                                   \
  pl_direct_tap##n(frame, layer, PL_LANE_ROW + (dy), column + (pl_offset)(dx) * PL_INTERLEAVE)
#endif

// ---- Borders

PL_FUNCTION void pl_repeat(const pl_frame *frame, int n, char *to, pl_spot spot) {
  const pl_box box = pl_box_of(frame, n);
  const bool is_constant = !pl_bring_inside(frame, n, &spot);
  const pl_offset row = spot.y - frame->y;
  const pl_offset column = spot.pixel * PL_INTERLEAVE + spot.channel - frame->x;
  if (is_constant)
    pl_put_constant(frame, n, to, 0);
  else if (row >= box.top && row < box.bottom && column >= box.left && column < box.right)
    pl_copy_cell(n, to, pl_cell(frame, n, 0, (int)row, (int)column));
}

// Sets the needed cells outside `good`, and returns their number.
PL_FUNCTION int pl_mend(const pl_frame *frame, int n, bool is_source, int layer, pl_box good) {
  const pl_box all = pl_box_near(frame, n, PL_TOP(n), PL_HALO(n));
  const int good_rows = good.bottom - good.top, good_columns = good.right - good.left;
  const u32 columns = all.right - all.left, side_columns = columns - good_columns;
  const int in_rows = (all.bottom - all.top - good_rows) * columns;
  const int count = in_rows + good_rows * side_columns;
#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += PL_BLOCK) {
    const bool is_side = i >= in_rows;
    const u32 index = is_side ? i - in_rows : i, across = is_side ? side_columns : columns;
    int row = (is_side ? good.top : all.top) + index / across, column = all.left + index % across;
    if (!is_side && row >= good.top) row += good_rows;
    if (is_side && column >= good.left) column += good_columns;
    char *to = pl_cell(frame, n, layer, row, column);
    const pl_spot spot = pl_spot_at(frame, n, layer, frame->y + row, frame->x + column);
    if (is_source)
      pl_fetch(frame, n, to, spot);
    else
      pl_repeat(frame, n, to, spot);
  }
  return count;
}

// ---- Sources

// The offset of a column within its row.
PL_FUNCTION pl_offset pl_across(const pl_frame *frame, int k, pl_offset x) {
  if (PL_ACCESS(k) != PL_SCATTERED) return x;
  const pl_index pixel = (pl_index)x / PL_INTERLEAVE;
  return pl_offset_of(frame, k,
                      pl_spot{0, 0, (pl_offset)pixel, x - (pl_offset)pixel * PL_INTERLEAVE});
}

// Packs of input k on their way, each DOWN rows below the last. Nothing touches what is loaded
// until it is taken, so that all the loads are in flight together.
template <int k, typename T, int N, int COUNT> struct pl_batch {
  typedef pl_samples<T, N> pack;
  enum { SHIFTS = PL_ACCESS(k) == PL_UNALIGNED && sizeof(T) < 4 && N > 1 };
  pl_straddle<T, N> words[COUNT];
  pack packs[COUNT];
  T elements[COUNT][N];
  const T *first;
  i64 step;

  __device__ void load(const pl_frame *frame, int i, pl_offset x) {
    const T *at = first + i * step;
    if constexpr (SHIFTS)
      words[i].load(at);
    else if (PL_ACCESS(k) == PL_IN_ROW)
      packs[i] = *(const pack *)at;
    else
      for (int j = 0; j < N; j++)
        elements[i][j] = at[pl_across(frame, k, x + j) - pl_across(frame, k, x)];
  }
  __device__ T take(int i, int j) const {
    if constexpr (SHIFTS) return words[i].shifted(first + i * step)[j];
    return PL_ACCESS(k) == PL_IN_ROW ? packs[i][j] : elements[i][j];
  }
};

// Loads every `DOWN`th pack of a column, from the plane's `line` on.
template <int n, int DOWN>
PL_FUNCTION void pl_load_column(const pl_frame *frame, int layer, pl_spot slice, pl_box good,
                                int line, int column) {
  typedef pl_plane<n> plane;
  enum { N = plane::COLUMNS, ROUNDS = (PL_ROWS(n) + DOWN - 1) / DOWN };
  enum {
    BATCHES = (ROUNDS + PL_BATCH(n) - 1) / PL_BATCH(n),
    COUNT = (ROUNDS + BATCHES - 1) / BATCHES
  };
  const pl_offset x = frame->x + column;
  const u32 good_rows = column >= good.left && column < good.right ? good.bottom - good.top : 0;
#pragma unroll 1
  for (int batch = 0; batch < BATCHES; batch++, line += COUNT * DOWN) {
    const int row = line - PL_TOP(n);
    slice.y = frame->y + row;
#define PL_OPEN(k, T)                                                                              \
  pl_batch<k, T, N, COUNT> input##k = {};                                                          \
  input##k.first =                                                                                 \
      (const T *)frame->data[k] + pl_offset_of(frame, k, slice) + pl_across(frame, k, x);          \
  input##k.step = DOWN * frame->axis[PL_ROW_AXIS].stride[k];
#define PL_BRING(k, T)                                                                             \
  if (PL_SOURCE_OF(k) == n) input##k.load(frame, i, x);
#define PL_TAKE(k, T) , input##k.take(i, j)
    PL_INPUTS(PL_OPEN)
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if ((u32)(row + i * DOWN - good.top) < good_rows) {
        PL_INPUTS(PL_BRING)
      }
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      // Patches overhang the array, and find there what the source makes of zeros.
      typename plane::sample samples[N];
#pragma unroll
      for (int j = 0; j < N; j++) pl_put_source(frame, n, samples, j PL_INPUTS(PL_TAKE));
      bool is_surely_there = ((BATCHES - 1) * COUNT + i + 1) * DOWN <= PL_ROWS(n);
      if (is_surely_there || line + i * DOWN < PL_ROWS(n))
        *(typename plane::pack *)pl_cell(frame, n, layer, row + i * DOWN, column) =
            plane::pack::of(samples);
    }
  }
}

// A thread keeps to one column, as its addresses then cost an addition each.
template <int n> PL_FUNCTION void pl_load_layer(const pl_frame *frame, int layer) {
  enum { N = pl_plane<n>::COLUMNS, ACROSS = PL_COLUMNS(n) / N };
  enum { DOWN = PL_CLAMP(PL_BLOCK / ACROSS, 1, PL_ROWS(n)) };
  pl_box good = pl_box_near(frame, n, 0, 0);
  good.right &= -N;
  pl_spot slice = pl_spot_at(frame, n, layer, 0, 0);
  if (PL_DEPTH(n) > 0 && !pl_bring_inside(frame, n, &slice)) good.bottom = good.top;
  for (u32 index = threadIdx.x; index < ACROSS * DOWN; index += PL_BLOCK)
    pl_load_column<n, DOWN>(frame, layer, slice, good, index / ACROSS,
                            (int)(index % ACROSS) * N - PL_LEFT(n));
  const pl_box box = pl_box_of(frame, n);
  if (good.top > box.top || good.bottom < box.bottom || good.left > box.left ||
      good.right < box.right) {
    __syncthreads();
    pl_mend(frame, n, true, layer, good);
  }
}

template <int n> PL_FUNCTION void pl_load(const pl_frame *frame) {
#pragma unroll 1
  for (int layer = 0; layer < (2 * PL_DEPTH(n) + 1) * PL_CHANNELS(n); layer++)
    pl_load_layer<n>(frame, layer - PL_DEPTH(n) * PL_CHANNELS(n));
}

// Blocks load in bursts. Fetching a later tile into the cache keeps the memory busy between them.
template <int k, typename T>
PL_FUNCTION void pl_prefetch(const pl_frame *frame, pl_offset rows_ahead) {
#ifdef __CUDACC_RTC__
  enum { STEP = 64 / sizeof(T), ACROSS = (PL_TILE_COLUMNS + STEP - 1) / STEP };
  for (u32 index = threadIdx.x; index < PL_TILE_ROWS * ACROSS; index += PL_BLOCK) {
    const pl_spot line = {frame->z, frame->y + rows_ahead + (pl_offset)(index / ACROSS)};
    const pl_offset x = frame->x + (pl_offset)(index % ACROSS * STEP);
    const T *at = (const T *)frame->data[k] + pl_offset_of(frame, k, line) + x;
    if (PL_ACCESS(k) != PL_SCATTERED && line.y < frame->height && x < frame->width)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
  }
#endif
}

// ---- Stages

PL_FUNCTION pl_output *pl_output_at(const pl_frame *frame, int row, int column) {
  return (pl_output *)frame->data[PL_OUTPUT] +
         (pl_offset_of(frame, PL_OUTPUT, pl_spot{frame->z, frame->y + row}) +
          pl_across(frame, PL_OUTPUT, frame->x + column));
}

// Packs that the output cannot take whole go through shared memory, to be written a warp at a time.
enum { PL_STORES_LAST = PL_PATCH_COLUMNS(PL_LAST) > 1 && PL_ACCESS(PL_OUTPUT) != PL_IN_ROW };

template <int n, typename Stage> PL_FUNCTION void pl_run(const pl_frame *frame, Stage compute) {
  typedef pl_plane<n> plane;
  typedef typename plane::pack pack;
  enum { IS_OUTPUT = n == PL_LAST && !PL_STORES_LAST, RESULTS = n == PL_LAST ? PL_RESULTS : 1 };
  enum { ACROSS = PL_COLUMNS(n) / plane::COLUMNS, DOWN = PL_ROWS(n) / plane::ROWS };
#pragma unroll 1
  for (u32 index = threadIdx.x; index < ACROSS * DOWN; index += PL_BLOCK) {
    const int row = (int)(index / ACROSS) * plane::ROWS - PL_TOP(n);
    const int column = (int)(index % ACROSS) * plane::COLUMNS - PL_LEFT(n);
    if (n == PL_LAST && (frame->y + row >= frame->height || frame->x + column >= frame->width))
      continue;
    typename plane::lane lanes[RESULTS][PL_LANES(n)];
    compute(frame, row, column, (typename plane::sample *)lanes);
#pragma unroll
    for (int i = 0; i < plane::ROWS; i++) {
#pragma unroll
      for (int k = 0; k < RESULTS; k++) {
        const int first = i * plane::COLUMNS;
        const pack results =
            pl_row_of<plane::COLUMNS>(lanes[k] + first % PL_LANES(n), first / PL_LANES(n));
        if (!IS_OUTPUT)
          *(pack *)pl_cell(frame, n, 0, row + i, column) = results;
        else if (frame->y + row + i < frame->height)
          *(pack *)(pl_output_at(frame, row + i, column) +
                    k * (pl_offset)frame->axis[PL_CHANNEL_AXIS].stride[PL_OUTPUT]) = results;
      }
    }
  }
  if (!IS_OUTPUT) __syncthreads();
  if (PL_NEEDS_MENDING(n) && pl_mend(frame, n, false, 0, pl_box_near(frame, n, 0, 0)) > 0)
    __syncthreads();
}

// Narrow samples go a word at a time, from wherever one starts in each row of the output.
PL_FUNCTION void pl_store(const pl_frame *frame) {
  enum { N = PL_ACCESS(PL_OUTPUT) == PL_UNALIGNED && sizeof(pl_output) < 4 ? 4 : 1 };
  enum { ACROSS = PL_TILE_COLUMNS / N };
  typedef pl_samples<pl_output, N> pack;
  const pl_box box = pl_box_near(frame, PL_LAST, 0, 0);
#pragma unroll 4
  for (u32 index = threadIdx.x; index < PL_TILE_ROWS * ACROSS; index += PL_BLOCK) {
    const int row = index / ACROSS;
    pl_output *to = pl_output_at(frame, row, 0);
    const pl_output *from = (const pl_output *)pl_cell(frame, PL_LAST, 0, row, 0);
    const int lead = -(u32)((u64)to / sizeof *to) % N, column = index % ACROSS * N + lead;
    if (row >= box.bottom || column + N > box.right) continue;
    pl_straddle<pl_output, N> words;
    words.load(from + column);
    *(pack *)pl_output_at(frame, row, column) = words.shifted(from + column);
  }
  // What is left over at the two ends of each row.
  for (u32 index = threadIdx.x; N > 1 && index < 2 * N * (u32)box.bottom; index += PL_BLOCK) {
    const int row = index / (2 * N), end = index % (2 * N);
    const int lead = -(u32)((u64)pl_output_at(frame, row, 0) / sizeof(pl_output)) % N;
    const int column = end < N ? end : lead + PL_GREATER(box.right - lead, 0) / N * N + end - N;
    if (column < box.right && (end >= N || end < lead))
      *pl_output_at(frame, row, column) = *(pl_output *)pl_cell(frame, PL_LAST, 0, row, column);
  }
}

extern "C" __global__ void __launch_bounds__(PL_BLOCK, PL_RESIDENT)
    pl_kernel(pl_arguments arguments) {
  pl_await_earlier_kernels();
#if PL_BYTES
  __shared__ __align__(16) char memory[PL_BYTES];
#else
  extern __shared__ __align__(16) char memory[];
#endif
  pl_frame frame = {&arguments.uniforms, arguments.data.base, arguments.axis, memory};
  pl_index rest = blockIdx.x;
  frame.x = (pl_offset)pl_digit(rest, arguments.across) * PL_TILE_COLUMNS;
  frame.y = (pl_offset)pl_digit(rest, arguments.down) * PL_TILE_ROWS;
  frame.z = (pl_offset)rest;
  frame.height = (pl_offset)arguments.axis[PL_ROW_AXIS].extent;
  frame.width = (pl_offset)arguments.axis[PL_PIXEL_AXIS].extent * PL_INTERLEAVE;
#if PL_STORED
#define PL_LOAD(n, T) pl_load<n>(&frame);
#define PL_FETCH_AHEAD(k, T) pl_prefetch<k, T>(&frame, (pl_offset)arguments.rows_ahead);
  PL_SOURCES(PL_LOAD)
  PL_INPUTS(PL_FETCH_AHEAD)
  __syncthreads();
#endif
#define PL_RUN(n, T)                                                                               \
  pl_run<n>(&frame, [](const pl_frame *of, int row, int column, T *result) {                       \
    pl_stage##n(of, row, column, result);                                                          \
  });
  PL_STAGES(PL_RUN)
  if (PL_STORES_LAST) pl_store(&frame);
}
