// The CPU's schedule for resize.h. Columns are blended with no gathers, in one of two ways. Where
// all the taps of a vector lie in two vectors, shuffles fetch them. Otherwise the band is
// transposed, so that each lane takes a row.

#if !PL_GPU
enum { PL_PAD = 3 * PL_LANES, PL_WIDTH = PL_CPU_TILE_COLUMNS * PL_CHANNELS };
typedef pl_real pl_wide_line[PL_SPAN + PL_PAD], pl_made_line[PL_WIDTH + PL_PAD];

// In vectors of `count` samples, from `first` on.
PL_FUNCTION void pl_blend_row(pl_real *line, const pl_sample *const *row, const pl_row_taps taps,
                              i32 first, i32 count, i32 span) {
  PL_UNROLLED_BY_4 for (i64 s = first; s <= span - count; s += PL_LANES) {
    PL_BLEND(sum, PL_ROW_TAPS, taps, pl_reals_at(row[k] + s, count));
    *(pl_reals *)(line + s) = sum;
  }
}

static void pl_blend_rows(pl_wide_line *line, const pl_arguments *plan, const pl_strip *strip,
                          i32 top, i32 rows) {
  pl_row_taps taps[PL_LANES];
  for (i32 r = 0; r < rows; r++) pl_row_taps_at(&taps[r], &plan->rows, top + r, 0, 1);
  for (i32 r = 0, span = strip->span; r < rows; r++) {
    const pl_sample *row[PL_ROW_TAPS];
    pl_find_rows(row, plan, strip, &taps[r]);
    if (span < PL_LANES) {
      pl_blend_row(line[r], row, taps[r], 0, span, span);
      continue;
    }
    pl_blend_row(line[r], row, taps[r], 0, PL_LANES, span);
    pl_blend_row(line[r], row, taps[r], span - PL_LANES, PL_LANES, span);
  }
}

// ---- By transposing

static void pl_blend_turned(pl_made_line *made, pl_wide_line *wide, const pl_strip *strip,
                            const pl_column_taps *taps) {
  alignas(64) pl_real turned[PL_SPAN + PL_PAD][PL_LANES], block[PL_LANES * PL_CHANNELS][PL_LANES];
  for (i32 s = 0; s < strip->span; s += PL_LANES)
    pl_turn(turned[s], PL_LANES, &wide[0][s], PL_SPAN + PL_PAD);
  for (i32 first = 0; first < strip->columns; first += PL_LANES) {
    for (i32 x = 0; x < PL_LANES; x++) {
      const pl_column_taps own = taps[PL_LEAST(first + x, strip->columns - 1)];
      PL_REPEAT(c, PL_CHANNELS) {
        PL_BLEND(sum, PL_COLUMN_TAPS, own, ((const pl_reals *)turned[own.at[k]])[c]);
        *(pl_reals *)block[x * PL_CHANNELS + c] = sum;
      }
    }
    for (i32 c = 0; c < PL_CHANNELS; c++)
      pl_turn(&made[0][first * PL_CHANNELS + c * PL_LANES], PL_WIDTH + PL_PAD, block[c * PL_LANES],
              PL_LANES);
  }
}

// ---- By shuffling, which needs gcc, and is slower than that without AVX-512

#if defined __clang__ || !defined __AVX512F__
#define PL_MAY_SHUFFLE 0
#define PL_PICK(low, high, picks) (low)
#else
#define PL_MAY_SHUFFLE (PL_COLUMN_TAPS <= 4)
#define PL_PICK(low, high, picks) __builtin_shuffle(low, high, picks)
#endif
enum { PL_SHUFFLED_ROWS = PL_LEAST(PL_LANES, 4) }; // which stay in the nearest cache

typedef struct {
  __typeof__((pl_reals){0} < 0) at[PL_COLUMN_TAPS]; // from `first`
  pl_reals weight[PL_COLUMN_TAPS];
  i32 first;
} pl_lane_taps;

// False if some vector's taps lie too far apart.
static i32 pl_spread_taps(pl_lane_taps *spread, const pl_column_taps *taps, i32 columns) {
  for (i32 s = 0; s < columns * PL_CHANNELS; s += PL_LANES, spread++) {
    spread->first = taps[s / PL_CHANNELS].at[0];
    for (i32 lane = 0; lane < PL_LANES; lane++) {
      const u32 own = PL_LEAST(s + lane, columns * PL_CHANNELS - 1);
      PL_REPEAT(k, PL_COLUMN_TAPS) {
        spread->at[k][lane] =
            taps[own / PL_CHANNELS].at[k] + (i32)(own % PL_CHANNELS) - spread->first;
        spread->weight[k][lane] = taps[own / PL_CHANNELS].weight[k];
      }
      if (spread->at[PL_COLUMN_TAPS - 1][lane] >= 2 * PL_LANES) return 0;
    }
  }
  return 1;
}

static void pl_blend_shuffled(pl_made_line *made, pl_wide_line *wide, const pl_strip *strip,
                              const pl_lane_taps *spread) {
  for (i32 s = 0, end = strip->columns * PL_CHANNELS; s < end; s += PL_LANES) {
    const pl_lane_taps own = *spread++;
    PL_REPEAT(r, PL_SHUFFLED_ROWS) {
      const pl_reals *from = (const pl_reals *)&wide[r][own.first], low = from[0], high = from[1];
      PL_BLEND(sum, PL_COLUMN_TAPS, own, PL_PICK(low, high, own.at[k]));
      *(pl_reals *)&made[r][s] = sum;
    }
  }
}

// ---- Items go down a strip, so that its columns' taps are found once.

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  PL_TEAMS pl_wide_line wide[PL_LANES];
  PL_TEAMS pl_made_line made[PL_LANES];
  pl_column_taps taps[PL_CPU_TILE_COLUMNS];
  pl_lane_taps spread[PL_MAY_SHUFFLE ? PL_WIDTH / PL_LANES : 1];
  pl_strip strip;
  i32 shuffles, step;
  for (i64 item = first; item < last; item++) {
    const i32 band = (i32)(item % plan->row_tiles) * plan->tile_rows;
    if (item == first || band == 0) {
      strip = pl_strip_at(plan, (i32)(item / plan->row_tiles));
      for (i32 x = 0; x < strip.columns; x++)
        pl_column_taps_at(&taps[x], &plan->columns, strip.column + x, strip.origin, PL_CHANNELS);
      shuffles = PL_MAY_SHUFFLE && pl_spread_taps(spread, taps, strip.columns);
      step = shuffles ? PL_SHUFFLED_ROWS : PL_LANES;
    }
    const i32 end = (i32)PL_LEAST(band + plan->tile_rows, plan->rows.to);
    for (i32 top = band; top < end; top += step) {
      const i32 rows = PL_LEAST(step, end - top);
      pl_blend_rows(wide, plan, &strip, top, rows);
      for (i32 r = rows; r < step; r++)
        __builtin_memset(wide[r], 0, sizeof *wide); // or it may be slow
      if (shuffles)
        pl_blend_shuffled(made, wide, &strip, spread);
      else
        pl_blend_turned(made, wide, &strip, taps);
      for (i32 r = 0; r < rows; r++)
        pl_finish_row(pl_output_at(plan, top + r, strip.column), made[r],
                      strip.columns * PL_CHANNELS);
    }
  }
}
#endif
