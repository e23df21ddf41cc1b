// What the CPU's schedules share.

// That pass would split a chain of tests for NaN, as in a clamp, into paths that take no vectors.
#pragma GCC optimize "no-tree-pre"

typedef struct {
  i64 offset[PL_OPERANDS];
  i64 rows, columns;
} pl_tile;

PL_FUNCTION i64 pl_least(i64 a, i64 b) { return a < b ? a : b; }

PL_FUNCTION void pl_advance(i64 *offset, const pl_axis *axis, i64 steps) {
  for (int k = 0; k < PL_OPERANDS; k++) offset[k] += steps * axis->stride[k];
}

// Takes the last digit off `*index`, in the given base. Small jobs never divide.
PL_FUNCTION i64 pl_digit(i64 *index, i64 base) {
  i64 rest = *index < base ? 0 : *index / base, digit = *index - rest * base;
  *index = rest;
  return digit;
}

// Optimising this in full would take a fifth of a kernel's compile.
static __attribute__((noinline, optimize("O1"))) pl_tile pl_tile_at(const pl_tiling *tiling,
                                                                    i64 index) {
  i64 column = pl_digit(&index, tiling->column_tiles) * tiling->tile_columns;
  i64 row = pl_digit(&index, tiling->row_tiles) * tiling->tile_rows;
  pl_tile tile = {.rows = pl_least(tiling->tile_rows, tiling->rows->extent - row),
                  .columns = pl_least(tiling->tile_columns, tiling->columns->extent - column)};
  pl_advance(tile.offset, tiling->columns, column);
  pl_advance(tile.offset, tiling->rows, row);
  for (int i = tiling->outer_axes - 1; i >= 0; i--)
    pl_advance(tile.offset, tiling->outer[i], pl_digit(&index, tiling->outer[i]->extent));
  return tile;
}

// A stride that the compiler knows lets it use whole vectors and shuffles.
#define PL_STRIDE(known, axis, k) (known(k) == PL_ANY_STRIDE ? (axis)->stride[k] : known(k))

// The processor's own prefetcher stops at each page, and falls behind a loop that does much work.
enum { PL_AHEAD = 4096 }; // bytes
PL_FUNCTION void pl_prefetch(const void *from, i64 bytes) {
  for (i64 at = 0; at < bytes; at += 64) __builtin_prefetch((const char *)from + at, 0, 2);
}
#define PL_RUNS_FORWARD(k) (PL_STEP(k) > 0 && PL_STEP(k) != PL_ANY_STRIDE)

// A core reads faster from several pages at once. For each line that is read now, this fetches
// one of the next group of pages, taking the pages in turn.
PL_FUNCTION void pl_prefetch_pages(const void *from, i64 bytes) {
  enum { PAGE = 4096, PAGES = 4, GROUP = PAGES * PAGE };
  for (i64 i = 0; i < bytes; i += 64) {
    u64 at = (u64)from + i;
    u64 line = at % GROUP / 64, next_group = at - at % GROUP + GROUP;
    pl_prefetch((const char *)(next_group + line % PAGES * PAGE + line / PAGES * 64), 1);
  }
}
