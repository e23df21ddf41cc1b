// The CPU's schedule for counts. A work item is a split, which has a table of its own.
//   PL_COPIES: how many counters a bin has there. Neighbouring elements often share a bin, and
//              would wait for each other's additions if they shared a counter.
//   PL_PITCH: how far apart those lie
//   PL_PAIRS: bins that are bytes are first counted two at a time, since stores set the pace
//   PL_STEP(k): operand k's stride along the columns

enum { PL_BATCH = 128 };

#define PL_BIN_TYPE(number, T) typedef T pl_bin;
PL_FIELDS(PL_BIN_TYPE)

enum { PL_PAIRED = PL_PAIRS && sizeof(pl_bin) == 1 };
typedef u16 __attribute__((may_alias)) pl_pair;

// A pair's counter is a byte, so that all of them stay in the cache. It carries into the table.
PL_FUNCTION void pl_count_pair(u32 *table, u8 *pairs, u64 pair) {
  if (__builtin_expect(++pairs[pair] != 0, 1)) return;
  table[pair % 256] += 256;
  table[pair / 256] += 256;
}

PL_FUNCTION void pl_part_pairs(u32 *restrict table, const u8 *restrict pairs) {
  u16 columns[256] = {0};
  for (int high = 0; high < 256; high++) {
    u16 row = 0;
    for (int low = 0; low < 256; low++) {
      row += pairs[256 * high + low];
      columns[low] += pairs[256 * high + low];
    }
    table[high] += row;
  }
  for (int low = 0; low < 256; low++) table[low] += columns[low];
}

PL_FUNCTION void pl_count_batch(u32 *restrict table, u8 *restrict pairs,
                                const pl_bin *restrict bin) {
  pl_bin differences = 0;
  for (int i = 0; i < PL_BATCH; i++) differences |= bin[i] ^ bin[0];
  if (!differences) { // as in a flat background
    table[bin[0]] += PL_BATCH;
    return;
  }
  __asm__("" : : "r"(bin) : "memory"); // loading a bin again is cheaper than taking a vector apart
#pragma GCC unroll 16
  for (int i = 0; PL_PAIRED && i < PL_BATCH / 2; i++)
    pl_count_pair(table, pairs, ((const pl_pair *)bin)[i]);
  for (int i = 0; !PL_PAIRED && i < PL_BATCH; i += 16)
#pragma GCC unroll 16
    for (int j = 0; j < 16; j++) table[(u64)bin[i + j] + j % PL_COPIES * PL_PITCH]++;
}

// Vectors find a batch's bins, which are then counted one by one.
PL_FUNCTION void pl_count_row(const pl_plan *plan, const pl_uniforms *uniforms, u32 *table,
                              u8 *pairs, const i64 *offset, i64 count) {
  const pl_axis *columns = plan->reduced.columns;
#define PL_OPEN(k, T)                                                                              \
  const T *input##k = (const T *)plan->data[k] + offset[k];                                        \
  const i64 step##k = PL_STRIDE(PL_STEP, columns, k);
#define PL_FETCH(k, T)                                                                             \
  if (PL_RUNS_FORWARD(k))                                                                          \
    pl_prefetch_pages(input##k + at * step##k, PL_BATCH * step##k * sizeof(T));
#define PL_READ(k, T) , input##k[(at + i) * step##k]
#define PL_FIND_BINS(n)                                                                            \
  PL_SIMD for (i64 i = 0; i < (n); i++) bin[i] =                                                   \
      pl_step(uniforms, (pl_state){0}, position + (at + i) * position_step PL_INPUTS(PL_READ))     \
          .field0;
  PL_INPUTS(PL_OPEN)
  const i64 position = offset[PL_POSITION];
  const i64 position_step = PL_STRIDE(PL_STEP, columns, PL_POSITION);
  alignas(64) pl_bin bin[PL_BATCH];
  i64 at = 0;
  for (; at + PL_BATCH <= count; at += PL_BATCH) {
    PL_INPUTS(PL_FETCH)
    PL_FIND_BINS(PL_BATCH)
    pl_count_batch(table, pairs, bin);
  }
  PL_FIND_BINS(count - at)
  for (u64 i = 0; i < (u64)(count - at); i++) table[bin[i] + i % PL_COPIES * PL_PITCH]++;
}

PL_FUNCTION void pl_count_tiles(const pl_plan *plan, const pl_uniforms *uniforms, u32 *table,
                                u8 *pairs, i64 first, i64 last) {
  for (i64 index = first; index < last; index++) {
    if (uniforms->channel->must_stop(uniforms->channel, 0)) return;
    pl_tile tile = pl_tile_at(&plan->reduced, index);
    for (i64 row = 0; row < tile.rows; row++) {
      pl_count_row(plan, uniforms, table, pairs, tile.offset, tile.columns);
      pl_advance(tile.offset, plan->reduced.rows, 1);
    }
  }
}

// Leaves the split's counts in the first copy.
PL_FUNCTION void pl_count_split(const pl_count_plan *whole, const pl_uniforms *uniforms,
                                i64 split) {
  const pl_plan *plan = whole->plan;
  const i64 tiles = plan->reduced.tiles;
  u32 *table = (u32 *)plan->partials + split * whole->table;
  __builtin_memset(table, 0, whole->table * sizeof *table);
  alignas(64) u8 pairs[PL_PAIRED ? 256 * 256 : 1] = {0};
  for (i64 piece = split; piece < whole->pieces; piece = __sync_fetch_and_add(whole->dealt, 1))
    pl_count_tiles(plan, uniforms, table, pairs, piece * tiles / whole->pieces,
                   (piece + 1) * tiles / whole->pieces);
  if (PL_PAIRED) pl_part_pairs(table, pairs);
  for (int copy = 1; copy < PL_COPIES; copy++)
    for (int i = 0; i < PL_PITCH; i++) table[i] += table[copy * PL_PITCH + i];
}

PL_FUNCTION void pl_merge_tables(const pl_count_plan *whole, i64 first) {
  const pl_plan *plan = whole->plan;
  const i64 last = pl_least(first + whole->stretch, plan->outputs);
  i64 *counts = plan->data[PL_OUTPUT];
  for (i64 split = 0; split < plan->splits; split++) {
    const u32 *table = (const u32 *)plan->partials + split * whole->table;
    for (i64 i = first; i < last; i++) counts[i] += table[i];
  }
}

void pl_kernel(const void *context, i64 first, i64 last) {
  const pl_count_plan *whole = context;
  const pl_uniforms uniforms = *(const pl_uniforms *)whole->plan->uniforms;
  for (i64 item = first; item < last; item++)
    if (whole->plan->merging)
      pl_merge_tables(whole, item * whole->stretch);
    else
      pl_count_split(whole, &uniforms, item);
}
