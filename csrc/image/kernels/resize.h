// Resizes a tile: first its rows, into the team's memory, and then its columns.
//   PL_ROW_TAPS, PL_COLUMN_TAPS: the most samples in a window
//   PL_SPAN: the most samples of an input row that a tile reads

// Taps past the window's end repeat its last sample, so that no NaN beyond it is drawn in.
#define PL_DEFINE_TAPS(name, TAPS)                                                                 \
  typedef struct {                                                                                 \
    i32 at[TAPS];                                                                                  \
    pl_real weight[TAPS];                                                                          \
  } name;                                                                                          \
  PL_FUNCTION void name##_at(name *taps, const pl_resized_axis *axis, i32 index, i32 origin,       \
                             i32 step) {                                                           \
    const pl_window window = pl_window_at(axis, index);                                            \
    pl_real sum = 0;                                                                               \
    PL_REPEAT(k, TAPS) {                                                                           \
      taps->at[k] = (window.first - origin + PL_LEAST(k, window.count - 1)) * step;                \
      sum += taps->weight[k] = k < window.count ? pl_weight_in(axis, window, k) : 0;               \
    }                                                                                              \
    sum = 1 / sum;                                                                                 \
    PL_REPEAT(k, TAPS) taps->weight[k] *= sum;                                                     \
  }
PL_DEFINE_TAPS(pl_row_taps, PL_ROW_TAPS)
PL_DEFINE_TAPS(pl_column_taps, PL_COLUMN_TAPS)

// Declares the weighted sum of `value`, a vector that depends on k.
#define PL_BLEND(sum, TAPS, taps, value)                                                           \
  pl_reals sum = {0};                                                                              \
  PL_REPEAT(k, TAPS)                                                                               \
  if (k)                                                                                           \
    sum = pl_reals_mad(pl_reals_of(taps.weight[k]), value, sum);                                   \
  else                                                                                             \
    sum = taps.weight[k] * (value)

typedef struct {
  i32 column, columns; // of the output
  i32 origin, span;    // the first column that they read, and the samples from there on
} pl_strip;

PL_FUNCTION pl_strip pl_strip_at(const pl_arguments *plan, i32 tile) {
  pl_strip strip = {tile * plan->tile_columns};
  strip.columns = PL_LEAST(plan->tile_columns, (i32)plan->columns.to - strip.column);
  const pl_window last = pl_window_at(&plan->columns, strip.column + strip.columns - 1);
  strip.origin = pl_window_at(&plan->columns, strip.column).first;
  strip.span = (last.first + last.count - strip.origin) * PL_CHANNELS;
  return strip;
}

// Blends the rows that the taps name, in vectors of `count` samples from `first` on.
PL_FUNCTION void pl_blend_rows(pl_real *line, const pl_arguments *plan, const pl_strip *strip,
                               const pl_row_taps taps, i32 first, i32 count) {
  const pl_sample *in = (const pl_sample *)plan->in + (i64)strip->origin * PL_CHANNELS + first;
  const pl_sample *row[PL_ROW_TAPS];
  PL_REPEAT(k, PL_ROW_TAPS) row[k] = in + taps.at[k] * plan->pitch;
  const i32 last = strip->span - count - first;
  PL_UNROLLED_BY_4 for (i32 s = 0; s <= last; s += pl_reals_width) {
    PL_BLEND(sum, PL_ROW_TAPS, taps, pl_reals_at(row[k] + s, count));
    *(pl_reals *)(line + first + s) = sum;
  }
}

PL_FUNCTION pl_output *pl_output_at(const pl_arguments *plan, i32 row, i32 column) {
  return (pl_output *)plan->out + (row * plan->columns.to + column) * PL_CHANNELS;
}

#if PL_GPU

enum { PL_ROWS = PL_GPU_TILE_BYTES / PL_SPAN / sizeof(pl_real) };

// A warp blends a row, and then a thread keeps the taps of a column.
PL_FUNCTION void pl_work(const pl_arguments *plan, i64 item, i64) {
  PL_TEAMS pl_real line[PL_ROWS][PL_SPAN];
  PL_TEAMS pl_row_taps row_taps[PL_ROWS];
  PL_TEAMS pl_strip found;
  const i32 top = (u32)item / plan->column_tiles * plan->tile_rows;
  const i32 rows = PL_LEAST(plan->tile_rows, (i32)plan->rows.to - top);
  if (PL_MEMBER < rows) pl_row_taps_at(&row_taps[PL_MEMBER], &plan->rows, top + PL_MEMBER, 0, 1);
  if (PL_MEMBER == PL_TEAM - 1) found = pl_strip_at(plan, (u32)item % plan->column_tiles);
  PL_MEET();
  const pl_strip strip = found;
  for (i32 r = threadIdx.x / PL_WARP; r < rows; r += PL_TEAM / PL_WARP)
    pl_blend_rows(line[r], plan, &strip, row_taps[r], threadIdx.x % PL_WARP, 1);

  const u32 width = strip.columns * PL_CHANNELS, s = threadIdx.x % width;
  const i32 groups = PL_TEAM / width, group = threadIdx.x / width;
  pl_column_taps taps;
  pl_column_taps_at(&taps, &plan->columns, strip.column + s / PL_CHANNELS, strip.origin,
                    PL_CHANNELS);
  PL_MEET();
  if (group >= groups) return;
  pl_output *out = pl_output_at(plan, top + group, strip.column) + s;
  const i64 step = groups * plan->columns.to * PL_CHANNELS;
  PL_UNROLLED_BY_4 for (i32 r = group; r < rows; r += groups, out += step) {
    PL_BLEND(sum, PL_COLUMN_TAPS, taps, line[r][taps.at[k] + s % PL_CHANNELS]);
    *out = pl_finish(sum);
  }
}

#else

// Each lane of a vector takes a row, so that blending columns needs no gathers.
enum { PL_ROWS = PL_LANES, PL_PAD = 3 * PL_LANES };

static void pl_blend_band(pl_real (*line)[PL_SPAN + PL_PAD], const pl_arguments *plan,
                          const pl_strip *strip, i32 top, i32 rows) {
  for (i32 r = 0; r < rows; r++) {
    pl_row_taps taps;
    pl_row_taps_at(&taps, &plan->rows, top + r, 0, 1);
    if (strip->span < PL_LANES) {
      pl_blend_rows(line[r], plan, strip, taps, 0, strip->span);
      continue;
    }
    pl_blend_rows(line[r], plan, strip, taps, 0, PL_LANES);
    pl_blend_rows(line[r], plan, strip, taps, strip->span - PL_LANES, PL_LANES);
  }
}

static void pl_blend_columns(pl_real (*line)[PL_CPU_TILE_COLUMNS * PL_CHANNELS + PL_PAD],
                             const pl_real *turned, const pl_column_taps *taps, i32 columns) {
  for (i32 first = 0; first < columns; first += PL_LANES) {
    alignas(64) pl_real made[PL_LANES * PL_CHANNELS][PL_LANES];
    for (i32 x = 0; x < PL_LANES; x++) {
      const pl_column_taps own = taps[PL_LEAST(first + x, columns - 1)];
      PL_REPEAT(c, PL_CHANNELS) {
        PL_BLEND(sum, PL_COLUMN_TAPS, own, ((const pl_reals *)(turned + own.at[k]))[c]);
        *(pl_reals *)made[x * PL_CHANNELS + c] = sum;
      }
    }
    for (i32 c = 0; c < PL_CHANNELS; c++)
      pl_turn(&line[0][first * PL_CHANNELS + c * PL_LANES], sizeof *line / sizeof **line,
              made[c * PL_LANES], PL_LANES);
  }
}

// Items go down a strip, so that its columns' taps are found once.
PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  PL_TEAMS pl_real wide[PL_ROWS][PL_SPAN + PL_PAD], turned[PL_SPAN + PL_PAD][PL_ROWS];
  PL_TEAMS pl_real made[PL_ROWS][PL_CPU_TILE_COLUMNS * PL_CHANNELS + PL_PAD];
  pl_column_taps taps[PL_CPU_TILE_COLUMNS];
  pl_strip strip;
  __builtin_memset(wide, 0, sizeof wide); // unused lanes must not be slow to compute with
  for (i64 item = first; item < last; item++) {
    const i32 band = (i32)(item % plan->row_tiles) * plan->tile_rows;
    if (item == first || band == 0) {
      strip = pl_strip_at(plan, (i32)(item / plan->row_tiles));
      for (i32 x = 0; x < strip.columns; x++)
        pl_column_taps_at(&taps[x], &plan->columns, strip.column + x, strip.origin,
                          PL_CHANNELS * PL_ROWS);
    }
    const i32 end = (i32)PL_LEAST(band + plan->tile_rows, plan->rows.to);
    for (i32 top = band; top < end; top += PL_ROWS) {
      const i32 rows = PL_LEAST(PL_ROWS, end - top);
      pl_blend_band(wide, plan, &strip, top, rows);
      for (i32 s = 0; s < strip.span; s += PL_LANES)
        pl_turn(turned[s], PL_ROWS, &wide[0][s], PL_SPAN + PL_PAD);
      pl_blend_columns(made, turned[0], taps, strip.columns);
      for (i32 r = 0; r < rows; r++)
        pl_finish_row(pl_output_at(plan, top + r, strip.column), made[r],
                      strip.columns * PL_CHANNELS);
    }
  }
}

#endif
