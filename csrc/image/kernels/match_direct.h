// Scores a tile for a small pattern, by summing over each window. Sums of short integers are exact.
// Other samples count from the window's first, so that a bright, flat window loses no digits.

typedef pl_search pl_arguments;

#if PL_FROM <= 2 // one byte
typedef f32 pl_sum;
#else
typedef f64 pl_sum;
#endif

enum {
  PL_WARP = PL_GPU ? 32 : 1, // a member's lanes are this far apart
  PL_OWN = PL_GPU ? PL_DIRECT_COLUMNS / PL_WARP : 4 * PL_VECTOR_BYTES / sizeof(pl_sum),
  PL_ACROSS = PL_DIRECT_COLUMNS / PL_WARP / PL_OWN,
  PL_TURNS = PL_GPU ? 1 : PL_ACROSS * PL_DIRECT_ROWS,
  PL_WIDTH = PL_DIRECT_COLUMNS + 16,
};
#define PL_EACH(i) PL_UNROLLED_OR_SIMD for (i32 i = 0; i < PL_OWN; i++)

// All of them times the window's area.
typedef struct {
  f64 products[PL_OWN], window[PL_OWN], pattern;
} pl_totals;

PL_FUNCTION void pl_add_channel(pl_totals *totals, const pl_arguments *plan, const pl_sum *tile,
                                const pl_sum *pattern) {
  pl_sum base[PL_OWN], sum[PL_OWN], squares[PL_OWN], products[PL_OWN];
  pl_sum pattern_sum = 0, pattern_squares = 0;
  PL_EACH(i) {
    base[i] = PL_SIZE > 2 ? tile[i * PL_WARP] : 0;
    sum[i] = squares[i] = products[i] = 0;
  }
  for (i32 r = 0; r < plan->pattern_rows; r++)
    for (i32 c = 0; c < plan->pattern_columns; c++) {
      const pl_sum weight = pattern[r * PL_DIRECT_SIDE + c], *at = tile + r * PL_WIDTH + c;
      pattern_sum += weight;
      pattern_squares = PL_MAD(weight, weight, pattern_squares);
      PL_EACH(i) {
        const pl_sum value = PL_SIZE > 2 ? at[i * PL_WARP] - base[i] : at[i * PL_WARP];
        sum[i] += value;
        squares[i] = PL_MAD(value, value, squares[i]);
        products[i] = PL_MAD(value, weight, products[i]);
      }
    }
  const f64 area = plan->pattern_rows * plan->pattern_columns;
  totals->pattern += area * pattern_squares - (f64)pattern_sum * pattern_sum;
  PL_EACH(i) {
    totals->products[i] += area * products[i] - (f64)sum[i] * pattern_sum;
    totals->window[i] += area * squares[i] - (f64)sum[i] * sum[i];
  }
}

// No window that is kept reaches the parts of the tile that are beyond the image.
PL_FUNCTION void pl_load_channel(pl_sum *tile, pl_sum *pattern, const pl_arguments *plan, i32 top,
                                 i32 left, i32 channel) {
  const i32 columns = PL_DIRECT_COLUMNS + plan->pattern_columns - 1;
  const i32 there = PL_LEAST(columns, plan->columns - left);
  for (i32 r = PL_MEMBER / PL_WARP; r < PL_DIRECT_ROWS + plan->pattern_rows - 1;
       r += PL_TEAM / PL_WARP) {
    const pl_sample *in = (const pl_sample *)plan->in +
                          PL_LEAST(top + r, plan->rows - 1) * plan->pitch +
                          (i64)left * PL_CHANNELS + channel;
    PL_VECTOR for (i32 c = PL_MEMBER % PL_WARP; c < there; c += PL_WARP) tile[r * PL_WIDTH + c] =
        pl_widen(in[c * PL_CHANNELS]);
    for (i32 c = there + PL_MEMBER % PL_WARP; c < columns; c += PL_WARP) tile[r * PL_WIDTH + c] = 0;
  }
  const pl_sample *in = (const pl_sample *)plan->pattern + channel;
  PL_SHARE(i, plan->pattern_rows * PL_DIRECT_SIDE) {
    const i32 r = i / PL_DIRECT_SIDE, c = i % PL_DIRECT_SIDE;
    if (c < plan->pattern_columns)
      pattern[i] = (pl_sum)in[r * plan->pattern_pitch + c * PL_CHANNELS] - (pl_sum)in[0];
  }
}

PL_FUNCTION i32 pl_row_of(i32 turn) { return PL_MEMBER / PL_WARP + turn / PL_ACROSS; }
PL_FUNCTION i32 pl_column_of(i32 turn) { return PL_MEMBER % PL_WARP + turn % PL_ACROSS * PL_OWN; }

PL_FUNCTION void pl_score_tile(const pl_arguments *plan, i32 top, i32 left) {
  PL_TEAMS pl_sum tile[(PL_DIRECT_ROWS + PL_DIRECT_SIDE - 1) * PL_WIDTH];
  PL_TEAMS pl_sum pattern[PL_DIRECT_SIDE * PL_DIRECT_SIDE];
  pl_totals totals[PL_TURNS] = {0};
  for (i32 channel = 0; channel < PL_CHANNELS; channel++) {
    if (channel) PL_MEET();
    pl_load_channel(tile, pattern, plan, top, left, channel);
    PL_MEET();
    for (i32 turn = 0; turn < PL_TURNS; turn++)
      pl_add_channel(&totals[turn], plan, tile + pl_row_of(turn) * PL_WIDTH + pl_column_of(turn),
                     pattern);
  }
  for (i32 turn = 0; turn < PL_TURNS && top + pl_row_of(turn) < plan->out_rows; turn++) {
    const i32 column = left + pl_column_of(turn);
    pl_output *out =
        (pl_output *)plan->out + (i64)(top + pl_row_of(turn)) * plan->out_columns + column;
    pl_output score[PL_OWN];
    const pl_totals *own = &totals[turn];
    PL_EACH(i) score[i] = pl_score(own->products[i], own->window[i], own->pattern);
    PL_EACH(i) if (column + i * PL_WARP < plan->out_columns) out[i * PL_WARP] = score[i];
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  const u32 across = (plan->out_columns + PL_DIRECT_COLUMNS - 1) / PL_DIRECT_COLUMNS;
  for (i64 item = first; item < last; item++)
    pl_score_tile(plan, (u32)item / across * PL_DIRECT_ROWS,
                  (u32)item % across * PL_DIRECT_COLUMNS);
}
