// The GPU's schedule for scans along the last axes, in one pass. A block takes a tile of all the
// axes. It passes through shared memory, so that each thread has PL_ITEMS elements in a row.
//   PL_CARRIED: the fields that one element hands on to the next
//   PL_RESTARTS: there are several lines to scan, one after another
//   PL_DENSE: the output lies in the order of the scan
//   PL_COMPACTS: the job is a compaction
//
// Tiles learn what precedes them from a tree with 32 children to a node, whose nodes they publish
// themselves. No chain runs through all tiles, and timing cannot change how states are grouped.

enum { PL_WARP = 32, PL_WARPS = PL_THREADS / PL_WARP, PL_TILE = PL_THREADS * PL_ITEMS };
enum { PL_PACKS = PL_ITEMS / PL_PACK, PL_NODE_WORDS = 2 * PL_CARRIED };
enum { PL_BATCH = PL_ITEMS * sizeof(pl_output) < 16 ? PL_ITEMS : 16 / sizeof(pl_output) };

struct pl_arguments {
  pl_uniforms uniforms;
  pl_data data;
  pl_group<PL_AXES> group;
  pl_step_axis line;
  i64 tiles, tiles_ahead, room, tree_words;
  u64 *tree; // its first node counts the tiles that are taken
  i64 phase; // 0 clears the tree
};

// ---- Stretches of elements

struct pl_stretch {
  pl_state state;
  u32 restarts; // a line starts within it
};

PL_FUNCTION pl_stretch pl_join(const pl_uniforms *uniforms, const pl_stretch &early,
                               const pl_stretch &late) {
  if (PL_RESTARTS && late.restarts) return late;
  return {pl_merge(uniforms, early.state, late.state), PL_RESTARTS ? early.restarts : 0};
}

// Replaces each 32 bits of the carried fields by `change(bits, their number)`.
template <typename F> PL_FUNCTION void pl_change_words(pl_state &state, F change) {
#define PL_CHANGE(number, T)                                                                       \
  if (number < PL_CARRIED) {                                                                       \
    union {                                                                                        \
      u32 word[2];                                                                                 \
      T value;                                                                                     \
    } field = {{0, 0}};                                                                            \
    field.value = state.field##number;                                                             \
    field.word[0] = change(field.word[0], 2 * number);                                             \
    if (sizeof(T) == 8) field.word[1] = change(field.word[1], 2 * number + 1);                     \
    state.field##number = field.value;                                                             \
  }
  PL_FIELDS(PL_CHANGE)
}

PL_FUNCTION pl_stretch pl_from_below(pl_stretch stretch, u32 gap) {
  pl_change_words(stretch.state, [gap](u32 word, int) { return __shfl_up_sync(~0u, word, gap); });
  if (PL_RESTARTS) stretch.restarts = __shfl_up_sync(~0u, stretch.restarts, gap);
  return stretch;
}

PL_FUNCTION pl_stretch pl_scan_warp(const pl_uniforms *uniforms, pl_stretch stretch) {
#pragma unroll
  for (u32 gap = 1; gap < PL_WARP; gap *= 2) {
    const pl_stretch earlier = pl_from_below(stretch, gap);
    if (threadIdx.x % PL_WARP >= gap) stretch = pl_join(uniforms, earlier, stretch);
  }
  return stretch;
}

// ---- The tree. Each word has a tag beside its 32 bits, so no fence is needed.

PL_FUNCTION volatile u64 *pl_node(const pl_arguments &arguments, u32 level, u32 index) {
  u64 first = 1;
  for (u32 nodes = (u32)arguments.tiles; level > 0; level--, nodes /= PL_WARP) first += nodes;
  return arguments.tree + (first + index) * PL_NODE_WORDS;
}

PL_FUNCTION void pl_publish(volatile u64 *node, pl_stretch stretch) {
  const u64 tag = (u64)(1 + stretch.restarts) << 32;
  pl_change_words(stretch.state,
                  [node, tag](u32 word, int i) { return node[i] = tag | word, word; });
}

PL_FUNCTION void pl_await(volatile u64 *node, pl_stretch &stretch) {
  for (bool is_whole = false; !is_whole;) {
    is_whole = true;
    pl_change_words(stretch.state, [&](u32, int i) {
      const u64 word = node[i];
      is_whole &= word >> 32 != 0;
      stretch.restarts = word >> 32 == 2;
      return (u32)word;
    });
  }
}

// What precedes the tile, whose own total is known. Each warp joins the elder siblings of one
// level.
PL_FUNCTION pl_stretch pl_look_back(const pl_arguments &arguments, u32 tile,
                                    const pl_stretch &total) {
  __shared__ pl_stretch elders[PL_WARPS];
  const pl_uniforms *uniforms = &arguments.uniforms;
  const u32 level = threadIdx.x / PL_WARP, lane = threadIdx.x % PL_WARP;
  const u32 own = (u32)((u64)tile >> 5 * level);
  if (threadIdx.x == 0) pl_publish(pl_node(arguments, 0, tile), total);
  pl_stretch stretch = {pl_start(uniforms), 0};
  if (own > 0) {
    if (lane < own % PL_WARP)
      pl_await(pl_node(arguments, level, own - own % PL_WARP + lane), stretch);
    stretch = pl_scan_warp(uniforms, stretch);
  }
  if (lane == PL_WARP - 1) elders[level] = stretch;
  // The next tiles need this node at once, so it must not wait for the higher levels.
  if (threadIdx.x == PL_WARP - 1 && tile % PL_WARP == PL_WARP - 1)
    pl_publish(pl_node(arguments, 1, tile / PL_WARP), pl_join(uniforms, stretch, total));
  __syncthreads();
  stretch = elders[0];
  for (u32 up = 1; (u64)tile >> 5 * up > 0; up++) {
    stretch = pl_join(uniforms, elders[up], stretch);
    if (threadIdx.x == 0 && (tile + 1) % ((u64)PL_WARP << 5 * up) == 0)
      pl_publish(pl_node(arguments, up + 1, tile >> 5 * up >> 5),
                 pl_join(uniforms, stretch, total));
  }
  return stretch;
}

// ---- A tile in shared memory

struct alignas(PL_BATCH * sizeof(pl_output)) pl_batch {
  pl_output element[PL_BATCH];
};

#define PL_ROW_MEMBER(k, T) pl_pack<T> input##k[PL_PACKS];
struct pl_row {
  PL_INPUTS(PL_ROW_MEMBER)
};

// An odd number of 16 bytes keeps neighbouring threads in different banks.
enum { PL_OUTPUT_ROW = PL_ITEMS * sizeof(pl_output) };
enum { PL_ROW = sizeof(pl_row) > PL_OUTPUT_ROW ? sizeof(pl_row) : (int)PL_OUTPUT_ROW };
union alignas(16) pl_slot {
  pl_row row;
  pl_batch batch[PL_ITEMS / PL_BATCH];
  char padding[((PL_ROW + 15) / 16 | 1) * 16];
};

union pl_stage {
  pl_slot slot[PL_THREADS];
  pl_output chosen[PL_TILE];
};

template <bool WHOLE>
PL_FUNCTION void pl_load_tile(const pl_arguments &arguments, pl_stage &stage, pl_index first,
                              u32 count) {
  const pl_data &data = arguments.data;
  pl_packs loaded[PL_PACKS];
#pragma unroll
  for (int u = 0; u < PL_PACKS; u++) {
    const u32 at = (u * PL_THREADS + threadIdx.x) * PL_PACK;
    if (WHOLE || at + PL_PACK <= count)
      pl_load(loaded[u], data, arguments.group, first + at, pl_place{});
  }
#pragma unroll
  for (int u = 0; u < PL_PACKS; u++) {
    const u32 pack = u * PL_THREADS + threadIdx.x;
#define PL_STAGE_PACK(k, T)                                                                        \
  stage.slot[pack / PL_PACKS].row.input##k[pack % PL_PACKS] = loaded[u].input##k;
    if (WHOLE || (pack + 1) * PL_PACK <= count) {
      PL_INPUTS(PL_STAGE_PACK)
    }
  }
  const u32 at = count - count % PL_PACK + threadIdx.x;
  if (WHOLE || at >= count) return;
  const pl_place place = pl_locate(arguments.group, first + at, pl_place{});
#define PL_STAGE_ELEMENT(k, T)                                                                     \
  stage.slot[at / PL_ITEMS].row.input##k[at % PL_ITEMS / PL_PACK].element[at % PL_PACK] =          \
      PL_AT(k, T)[place.offset[k]];
  PL_INPUTS(PL_STAGE_ELEMENT)
}

// Blocks spend much of their time waiting for each other. Fetching a later tile into the cache
// keeps the memory busy meanwhile.
template <int k, typename T> PL_FUNCTION void pl_prefetch(const pl_arguments &arguments, i64 tile) {
#ifdef __CUDACC_RTC__
  enum { STEP = 64 / sizeof(T) };
  if (PL_ACCESS(k) != PL_FLAT || tile >= arguments.tiles - 1) return;
  const T *start = (const T *)arguments.data.base[k] + tile * PL_TILE;
  for (u32 at = threadIdx.x * STEP; at < PL_TILE; at += PL_THREADS * STEP)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(start + at));
#endif
}

// Takes the row's first `count` elements into the stretch, and calls `visit(i, state)` after each.
template <typename F>
PL_FUNCTION void pl_walk(const pl_arguments &arguments, const pl_row &row, pl_index first,
                         int count, pl_stretch &stretch, F visit) {
  const pl_uniforms *uniforms = &arguments.uniforms;
  pl_index rest = first, column = PL_RESTARTS ? pl_digit(rest, arguments.line) : 0;
#pragma unroll
  for (int i = 0; i < PL_ITEMS; i++) {
    if (i >= count) break;
    if (PL_RESTARTS && column == 0) stretch = {pl_start(uniforms), 1};
    if (PL_RESTARTS && ++column == (pl_index)arguments.line.extent) column = 0;
#define PL_READ_ROW(k, T) , row.input##k[i / PL_PACK].element[i % PL_PACK]
    stretch.state = pl_step(uniforms, stretch.state, first + i PL_INPUTS(PL_READ_ROW));
    visit(i, stretch.state);
  }
}

// A row of which only `count` elements are set.
PL_FUNCTION pl_row pl_fetch_row(const pl_slot &slot, int count) {
  pl_row row;
#pragma unroll
  for (int u = 0; u < PL_PACKS; u++) {
#define PL_FETCH_PACK(k, T) row.input##k[u] = slot.row.input##k[u];
    if (u * PL_PACK < count) {
      PL_INPUTS(PL_FETCH_PACK)
    }
  }
  return row;
}

PL_FUNCTION void pl_store_tile(const pl_arguments &arguments, const pl_stage &stage, pl_index first,
                               u32 count) {
  enum { BATCHES = PL_ITEMS / PL_BATCH };
  pl_output *output = (pl_output *)arguments.data.base[PL_OUTPUT];
  const u32 batches = PL_DENSE ? count / PL_BATCH : 0;
#pragma unroll
  for (int u = 0; u < BATCHES; u++) {
    const u32 at = u * PL_THREADS + threadIdx.x;
    if (at < batches)
      ((pl_batch *)(output + first))[at] = stage.slot[at / BATCHES].batch[at % BATCHES];
  }
  for (u32 at = batches * PL_BATCH + threadIdx.x; at < count; at += PL_THREADS)
    output[pl_locate(arguments.group, first + at, pl_place{}).offset[PL_OUTPUT]] =
        stage.slot[at / PL_ITEMS].batch[at % PL_ITEMS / PL_BATCH].element[at % PL_BATCH];
}

template <bool WHOLE>
PL_FUNCTION void pl_scan_tile(const pl_arguments &arguments, pl_stage &stage, pl_stretch *warps,
                              u32 tile, u32 count) {
  const pl_uniforms *uniforms = &arguments.uniforms;
  const pl_index first = (pl_index)tile * PL_TILE, own_first = first + threadIdx.x * PL_ITEMS;
  const int own = WHOLE ? (int)PL_ITEMS : (int)count - (int)threadIdx.x * PL_ITEMS;
  const u32 warp = threadIdx.x / PL_WARP, lane = threadIdx.x % PL_WARP;
  pl_slot &slot = stage.slot[threadIdx.x];
  pl_load_tile<WHOLE>(arguments, stage, first, count);
#define PL_FETCH_AHEAD(k, T) pl_prefetch<k, T>(arguments, tile + arguments.tiles_ahead);
  PL_INPUTS(PL_FETCH_AHEAD)
  __syncthreads();

  const pl_stretch nothing = {pl_start(uniforms), 0};
  pl_stretch stretch = nothing;
  pl_walk(arguments, pl_fetch_row(slot, own), own_first, own, stretch,
          [](int, const pl_state &) {});
  stretch = pl_scan_warp(uniforms, stretch);
  if (lane == PL_WARP - 1) warps[warp] = stretch;
  stretch = pl_from_below(stretch, 1);
  if (lane == 0) stretch = nothing;
  __syncthreads();
  pl_stretch total = warps[0];
  for (u32 i = 1; i < PL_WARPS; i++) {
    if (i == warp) stretch = pl_join(uniforms, total, stretch);
    total = pl_join(uniforms, total, warps[i]);
  }
  const pl_stretch before = arguments.tiles > 1 ? pl_look_back(arguments, tile, total) : nothing;

  const pl_row row = pl_fetch_row(slot, own);
#if PL_COMPACTS
  __syncthreads();
  pl_walk(arguments, row, own_first, own, stretch, [&](int, const pl_state &state) {
    if (state.field1) stage.chosen[(u32)state.field0 - 1] = pl_finish(uniforms, state);
  });
  __syncthreads();
  const i64 start = before.state.field0;
  for (u32 i = threadIdx.x; i < (u32)total.state.field0 && start + i < arguments.room;
       i += PL_THREADS)
    ((pl_output *)arguments.data.base[PL_OUTPUT])[start + i] = stage.chosen[i];
#else
  stretch = pl_join(uniforms, before, stretch);
  pl_batch batch = {};
  pl_walk(arguments, row, own_first, own, stretch, [&](int i, const pl_state &state) {
    batch.element[i % PL_BATCH] = pl_finish(uniforms, state);
    if (i % PL_BATCH == PL_BATCH - 1 || i == own - 1) slot.batch[i / PL_BATCH] = batch;
  });
  __syncthreads();
  pl_store_tile(arguments, stage, first, count);
#endif
}

extern "C" __global__ void __launch_bounds__(PL_THREADS, PL_RESIDENT)
    pl_kernel(pl_arguments arguments) {
  __shared__ pl_stage stage;
  __shared__ pl_stretch warps[PL_WARPS];
  __shared__ u32 ticket;
  pl_await_earlier_kernels();
  if (arguments.phase == 0) {
    const i64 word = (i64)blockIdx.x * PL_THREADS + threadIdx.x;
    if (word < arguments.tree_words) arguments.tree[word] = 0;
    return;
  }
  // Tiles go to blocks in the order that they start, so none waits for one that cannot run.
  if (threadIdx.x == 0) ticket = arguments.tiles > 1 ? atomicAdd((u32 *)arguments.tree, 1u) : 0;
  __syncthreads();
  const u32 tile = ticket;
  const i64 left = arguments.group.points - (i64)tile * PL_TILE;
  if (PL_TUNED && left >= PL_TILE)
    pl_scan_tile<PL_TUNED>(arguments, stage, warps, tile, PL_TILE);
  else
    pl_scan_tile<false>(arguments, stage, warps, tile, left < PL_TILE ? (u32)left : (u32)PL_TILE);
}
