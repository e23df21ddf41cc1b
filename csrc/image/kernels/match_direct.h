// Scores a tile for a small pattern, by summing over each window. Sums of short integers are exact.
// Other samples count from the window's first, so that a bright, flat window loses no digits.

typedef pl_search pl_arguments;

#if PL_FROM <= 2 // one byte
typedef f32 pl_sum;
#define PL_SUMS(suffix) pl_singles##suffix
#else
typedef f64 pl_sum;
#define PL_SUMS(suffix) pl_doubles##suffix
#endif
typedef PL_SUMS() pl_sums;

enum {
  PL_HELD = 4,                        // the vectors of each sum that registers hold
  PL_OWN = PL_HELD * PL_SUMS(_lanes), // a member's windows, PL_WARP apart
  PL_ACROSS = PL_DIRECT_COLUMNS / PL_WARP / PL_OWN,
  PL_TURNS = PL_GPU ? 1 : PL_ACROSS * PL_DIRECT_ROWS,
  PL_WIDTH = PL_DIRECT_COLUMNS + 16,
};
#define PL_EACH(i) PL_UNROLLED_ON_GPU PL_VECTOR for (i32 i = 0; i < PL_OWN; i++)

// All of them times the window's area.
typedef struct {
  f64 products[PL_OWN], window[PL_OWN];
} pl_totals;
typedef struct {
  f64 sum, energy; // the first is of the latest channel alone, and plain
} pl_pattern_totals;

// A member's first call for a channel finds the pattern's sums too.
PL_FUNCTION void pl_add_channel(pl_totals *totals, pl_pattern_totals *own, const pl_arguments *plan,
                                const pl_sum *tile, const pl_sum *pattern, i32 finds_pattern) {
  const pl_sums zero = {0};
  pl_sums base[PL_HELD], sum[PL_HELD], squares[PL_HELD], products[PL_HELD];
  pl_sum pattern_sum = 0, pattern_squares = 0;
  PL_REPEAT(i, PL_HELD) {
    base[i] = *(const pl_sums *)(tile + i * PL_SUMS(_width));
    sum[i] = squares[i] = products[i] = zero;
  }
  for (i32 r = 0; r < plan->pattern_rows; r++)
    for (i32 c = 0; c < plan->pattern_columns; c++) {
      const pl_sum weight = pattern[r * PL_DIRECT_SIDE + c], *at = tile + r * PL_WIDTH + c;
      if (finds_pattern)
        pattern_sum += weight, pattern_squares = PL_MAD(weight, weight, pattern_squares);
      PL_REPEAT(i, PL_HELD) {
        pl_sums value = *(const pl_sums *)(at + i * PL_SUMS(_width));
        if (PL_SIZE > 2) value -= base[i];
        sum[i] += value;
        squares[i] = PL_SUMS(_mad)(value, value, squares[i]);
        products[i] = PL_SUMS(_mad)(value, PL_SUMS(_of)(weight), products[i]);
      }
    }
  const f64 area = plan->pattern_rows * plan->pattern_columns;
  if (finds_pattern)
    own->sum = pattern_sum, own->energy += area * pattern_squares - own->sum * own->sum;
  PL_REPEAT(i, PL_HELD)
    PL_REPEAT(lane, PL_SUMS(_lanes)) {
      const f64 total = PL_LANE(sum[i], lane);
      totals->products[i * PL_SUMS(_lanes) + lane] +=
          area * PL_LANE(products[i], lane) - total * own->sum;
      totals->window[i * PL_SUMS(_lanes) + lane] +=
          area * PL_LANE(squares[i], lane) - total * total;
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
  pl_pattern_totals whole = {0};
  for (i32 channel = 0; channel < PL_CHANNELS; channel++) {
    if (channel) PL_MEET();
    pl_load_channel(tile, pattern, plan, top, left, channel);
    PL_MEET();
    pl_add_channel(totals, &whole, plan, tile + pl_row_of(0) * PL_WIDTH + pl_column_of(0), pattern,
                   1);
    for (i32 turn = 1; turn < PL_TURNS; turn++)
      pl_add_channel(&totals[turn], &whole, plan,
                     tile + pl_row_of(turn) * PL_WIDTH + pl_column_of(turn), pattern, 0);
  }
  for (i32 turn = 0; turn < PL_TURNS && top + pl_row_of(turn) < plan->out_rows; turn++) {
    const i32 column = left + pl_column_of(turn);
    pl_output *out =
        (pl_output *)plan->out + (i64)(top + pl_row_of(turn)) * plan->out_columns + column;
    const pl_totals *own = &totals[turn];
    pl_output score[PL_OWN];
    const i32 count = PL_LEAST(PL_OWN, (plan->out_columns - column + PL_WARP - 1) / PL_WARP);
    PL_SURELY_VECTOR for (i32 i = 0; i < PL_OWN; i++) score[i] =
        pl_score(own->products[i], own->window[i], whole.energy);
    PL_EACH(i)
      if (i < count) out[i * PL_WARP] = score[i];
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  const u32 across = (plan->out_columns + PL_DIRECT_COLUMNS - 1) / PL_DIRECT_COLUMNS;
  for (i64 item = first; item < last; item++)
    pl_score_tile(plan, (u32)item / across * PL_DIRECT_ROWS,
                  (u32)item % across * PL_DIRECT_COLUMNS);
}
