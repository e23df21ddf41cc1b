// The mean and the variance of each window down the columns, written transposed, so that a second
// call gives those of rectangles. A block of windows shares most of its rows. Their samples count
// from one of those rows, so a flat window has no variance at all, and a bright one loses no
// digits.

typedef pl_moment_plan pl_arguments;

enum { PL_HELD = PL_GPU ? 1 : 2, PL_OWN = PL_HELD * pl_doubles_lanes };

typedef struct {
  pl_doubles sum[PL_HELD], squares[PL_HELD];
} pl_sums;

// A member's columns: the first one's offset in the block's first row, and how many there are.
typedef struct {
  i64 origin;
  i32 count;
  pl_doubles base[PL_HELD];
} pl_lanes;

PL_FUNCTION pl_doubles pl_load(const void *in, const pl_arguments *plan, const pl_lanes *lanes,
                               i32 row, i32 i) {
  const i32 first = PL_LEAST(i * pl_doubles_lanes, lanes->count - 1);
  return pl_doubles_at((const pl_sample *)in + lanes->origin + row * plan->pitch + first,
                       lanes->count - first);
}

PL_FUNCTION void pl_add_row(pl_sums *to, const pl_arguments *plan, const pl_lanes *lanes, i32 row) {
  PL_REPEAT(i, PL_HELD) {
    const pl_doubles value = pl_load(plan->in, plan, lanes, row, i) - lanes->base[i];
    pl_doubles square = value * value;
    if (PL_OF_MEANS) square += pl_load(plan->in_variance, plan, lanes, row, i);
    to->sum[i] += value, to->squares[i] += square;
  }
}

PL_FUNCTION void pl_find_moments(const pl_arguments *plan, i32 top, i64 column, i32 columns) {
  const i32 count = PL_LEAST(plan->block, plan->outputs - top), window = plan->window;
  pl_lanes lanes = {top * plan->pitch + column, columns};
  PL_REPEAT(i, PL_HELD) lanes.base[i] = pl_load(plan->in, plan, &lanes, count - 1, i);
  pl_sums upper = {0}, lower = {0}, part[PL_MOMENT_ROWS];
  PL_UNROLLED_BY_4 for (i32 r = count - 1; r < window; r++) pl_add_row(&upper, plan, &lanes, r);
  PL_UNROLLED_ON_GPU for (i32 r = PL_MOMENT_ROWS - 1; r >= 0; r--) {
    if (r < count - 1) pl_add_row(&upper, plan, &lanes, r);
    part[r] = upper;
  }
  const f64 share = 1.0 / window;
  PL_UNROLLED_ON_GPU for (i32 r = 0; r < PL_MOMENT_ROWS; r++) {
    if (r > 0 && r < count) pl_add_row(&lower, plan, &lanes, window + r - 1);
    PL_REPEAT(i, PL_HELD) { // the two parts become the mean and the variance
      const pl_doubles mean = (part[r].sum[i] + lower.sum[i]) * share;
      part[r].sum[i] = lanes.base[i] + mean;
      part[r].squares[i] = (part[r].squares[i] + lower.squares[i]) * share - mean * mean;
    }
  }
  for (i32 i = 0; i < columns; i++) {
    const i64 at = (column + i) * plan->out_pitch + top;
    PL_REPEAT(r, PL_MOMENT_ROWS)
      if (r < count) {
        plan->variance[at + r] = ((const f64 *)part[r].squares)[i];
        if (!PL_OF_MEANS) plan->mean[at + r] = ((const f64 *)part[r].sum)[i];
      }
  }
}

// Items go down the columns, whose rows they then find in the cache.
PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  const u32 blocks = (plan->outputs + plan->block - 1) / plan->block;
  for (i64 item = first; item < last; item++) {
    const i64 left = (i64)((u32)item / blocks) * PL_MOMENT_COLUMNS;
    const i64 end = PL_LEAST(left + PL_MOMENT_COLUMNS, plan->columns);
    const i32 top = (u32)item % blocks * plan->block;
    i64 column = left + PL_MEMBER;
    for (; column + PL_OWN <= end; column += PL_TEAM * PL_OWN)
      pl_find_moments(plan, top, column, PL_OWN);
    if (!PL_GPU && column < end) pl_find_moments(plan, top, column, (i32)(end - column));
  }
}
