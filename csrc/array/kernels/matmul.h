// Matrix products. A work item is a tile of the result, which is made of patches whose sums stay in
// registers. A stretch of the tile's lines at a time is packed into panels, one for each patch's
// lines, so that the inner loop reads dense memory whatever the factors' strides are.
// Integers come as unsigned ones, which wrap.

typedef pl_products pl_arguments;

#define PL_FUSE_u32(a, b, c) c += (a) * (b)
#define PL_FUSE_u64(a, b, c) c += (a) * (b)
#define PL_DEFINE_STRIP(T, low, high, F) PL_DEFINE_VECTOR(pl_strip, T)
PL_DESCRIBE(PL_FROM, PL_DEFINE_STRIP)

enum {
  PL_ROWS = PL_GPU ? (i32)PL_GPU_TILE : (i32)PL_CPU_TILE_ROWS,
  PL_COLUMNS = PL_GPU ? (i32)PL_GPU_TILE : (i32)PL_CPU_TILE_COLUMNS,
  PL_DEPTH = PL_GPU ? 16 : 512 / PL_SIZE,
  PL_PANEL_DEPTH = PL_DEPTH + 1, // which puts panels in different banks
  PL_PATCH_ROWS = PL_GPU ? 4 : 6,
  PL_STRIPS = PL_GPU ? 4 : 2, // across a patch
  PL_PATCH_COLUMNS = PL_STRIPS * (i32)pl_strip_lanes,
  PL_ACROSS = PL_COLUMNS / PL_PATCH_COLUMNS,
  PL_OWN_PATCHES = PL_ROWS / PL_PATCH_ROWS * PL_ACROSS / PL_TEAM, // one, on a GPU
};

typedef struct {
  pl_strip sum[PL_PATCH_ROWS][PL_STRIPS];
} pl_patch;

// One step of a panel.
typedef struct {
  alignas(PL_GPU ? 16 : PL_SIZE) pl_sample line[PL_PATCH_ROWS];
} pl_left;
typedef struct {
  alignas(16) pl_sample line[PL_PATCH_COLUMNS];
} pl_right;

// The last panel is made up with copies of the last line, whose sums are not stored.
#define PL_DEFINE_PACK(name, T, WIDTH)                                                             \
  PL_FUNCTION void name(T *panels, const pl_sample *from, const pl_factor factor, i32 lines,       \
                        i32 depth) {                                                               \
    for (i32 panel = PL_MEMBER / PL_DEPTH; panel * WIDTH < lines;                                  \
         panel += PL_MOST(PL_TEAM / PL_DEPTH, 1)) {                                                \
      const i32 last = lines - panel * WIDTH - 1;                                                  \
      for (i32 step = PL_MEMBER % PL_DEPTH; step < depth; step += PL_TEAM) {                       \
        const pl_sample *in = from + panel * WIDTH * factor.line + step * factor.step;             \
        T packed;                                                                                  \
        if (!PL_GPU && factor.line == 1 && last >= WIDTH - 1) {                                    \
          PL_REPEAT(i, WIDTH) packed.line[i] = in[i];                                              \
        } else {                                                                                   \
          PL_REPEAT(i, WIDTH) packed.line[i] = in[PL_LEAST(i, last) * factor.line];                \
        }                                                                                          \
        panels[panel * PL_PANEL_DEPTH + step] = packed;                                            \
      }                                                                                            \
    }                                                                                              \
  }
PL_DEFINE_PACK(pl_pack_left, pl_left, PL_PATCH_ROWS)
PL_DEFINE_PACK(pl_pack_right, pl_right, PL_PATCH_COLUMNS)

// Each stretch is summed apart, so that rounding errors grow more slowly.
PL_FUNCTION void pl_add_stretch(pl_patch *patch, i32 is_first, const pl_left *left,
                                const pl_right *right, i32 depth) {
  pl_strip sum[PL_PATCH_ROWS][PL_STRIPS];
  PL_REPEAT(r, PL_PATCH_ROWS)
    PL_REPEAT(c, PL_STRIPS) sum[r][c] = pl_strip_of(0);
  PL_UNROLLED_BY_4
  for (i32 step = 0; step < depth; step++) {
    const pl_strip *strips = (const pl_strip *)right[step].line;
    PL_REPEAT(r, PL_PATCH_ROWS) {
      const pl_strip factor = pl_strip_of(left[step].line[r]);
      PL_REPEAT(c, PL_STRIPS) sum[r][c] = pl_strip_mad(factor, strips[c], sum[r][c]);
    }
  }
  PL_REPEAT(r, PL_PATCH_ROWS) {
    PL_REPEAT(c, PL_STRIPS) {
      if (!is_first) sum[r][c] += patch->sum[r][c];
      patch->sum[r][c] = sum[r][c];
    }
  }
}

// The result has so many rows and columns from `out` on.
PL_FUNCTION void pl_store_patch(pl_sample *out, i64 pitch, const pl_patch *patch, i32 rows,
                                i32 columns) {
  PL_REPEAT(r, PL_PATCH_ROWS) {
    if (r >= rows) break;
    if (columns >= PL_PATCH_COLUMNS) {
      PL_REPEAT(c, PL_STRIPS) ((pl_strip *)(out + r * pitch))[c] = patch->sum[r][c];
    } else {
      PL_UNROLLED_ON_GPU
      for (i32 c = 0; c < PL_PATCH_COLUMNS; c++)
        if (c < columns)
          out[r * pitch + c] = PL_LANE(patch->sum[r][c / pl_strip_lanes], c % pl_strip_lanes);
    }
  }
}

// Visits this member's patches that lie in the result, by their place in the tile.
#define PL_EACH_PATCH(own, down, across)                                                           \
  for (i32 own = 0, down, across; own < PL_OWN_PATCHES; own++)                                     \
    if (down = (own + PL_MEMBER) / PL_ACROSS, across = (own + PL_MEMBER) % PL_ACROSS,              \
        down * PL_PATCH_ROWS < rows && across * PL_PATCH_COLUMNS < columns)

PL_FUNCTION void pl_tile(const pl_products *p, i64 batch, i64 top, i64 side) {
  PL_TEAMS pl_left left[PL_ROWS / PL_PATCH_ROWS * PL_PANEL_DEPTH];
  PL_TEAMS pl_right right[PL_ACROSS * PL_PANEL_DEPTH];
  pl_patch patches[PL_OWN_PATCHES];
  const i32 rows = (i32)PL_LEAST(p->rows - top, (i64)PL_ROWS);
  const i32 columns = (i32)PL_LEAST(p->columns - side, (i64)PL_COLUMNS);
  const pl_sample *a = (const pl_sample *)p->a.data + batch * p->a.batch + top * p->a.line;
  const pl_sample *b = (const pl_sample *)p->b.data + batch * p->b.batch + side * p->b.line;
  for (i64 done = 0; done < p->depth; done += PL_DEPTH) {
    const i32 depth = (i32)PL_LEAST(p->depth - done, (i64)PL_DEPTH);
    pl_pack_left(left, a + done * p->a.step, p->a, rows, depth);
    pl_pack_right(right, b + done * p->b.step, p->b, columns, depth);
    PL_MEET();
    PL_EACH_PATCH(own, down, across) {
      pl_add_stretch(&patches[own], done == 0, left + down * PL_PANEL_DEPTH,
                     right + across * PL_PANEL_DEPTH, depth);
    }
    PL_MEET();
  }
  pl_sample *out = (pl_sample *)p->out + batch * p->out_batch + top * p->columns + side;
  PL_EACH_PATCH(own, down, across) {
    const i32 row = down * PL_PATCH_ROWS, column = across * PL_PATCH_COLUMNS;
    pl_store_patch(out + row * p->columns + column, p->columns, &patches[own], rows - row,
                   columns - column);
  }
}

PL_FUNCTION void pl_work(const pl_products *p, i64 first, i64 last) {
  const i64 down = (p->rows + PL_ROWS - 1) / PL_ROWS;
  const i64 across = (p->columns + PL_COLUMNS - 1) / PL_COLUMNS;
  for (i64 item = first; item < last; item++)
    pl_tile(p, item / across / down, item / across % down * PL_ROWS, item % across * PL_COLUMNS);
}
