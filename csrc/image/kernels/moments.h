// The mean and the variance of each window down the columns, written transposed, so that a second
// call gives those of rectangles. A block of windows shares most of its rows. Their samples count
// from one of those rows, so a flat window has no variance at all, and a bright one loses no
// digits.

typedef pl_moment_plan pl_arguments;

enum { PL_OWN = PL_GPU ? 1 : 64 };

typedef struct {
  f64 sum[PL_OWN], squares[PL_OWN];
} pl_sums;

// `at` is the offset of the first lane's sample.
PL_FUNCTION void pl_add_row(pl_sums *to, const pl_sums *from, const pl_arguments *plan, i64 at,
                            const f64 *base, i32 lanes) {
  PL_VECTOR for (i32 i = 0; i < lanes; i++) {
    const f64 value = (f64)((const pl_sample *)plan->in + at)[i] - base[i];
    to->sum[i] = from->sum[i] + value;
    to->squares[i] = PL_MAD(value, value, from->squares[i]);
    if (PL_OF_MEANS) to->squares[i] += (plan->in_variance + at)[i];
  }
}

PL_FUNCTION void pl_find_moments(const pl_arguments *plan, i32 top, i64 column, i32 lanes) {
  const i32 count = PL_LEAST(plan->block, plan->outputs - top), window = plan->window;
  const i64 pitch = plan->pitch, origin = top * pitch + column;
  f64 base[PL_OWN];
  for (i32 i = 0; i < lanes; i++)
    base[i] = (f64)((const pl_sample *)plan->in + origin + (count - 1) * pitch)[i];
  pl_sums upper = {0}, lower = {0}, part[PL_MOMENT_ROWS];
  for (i32 r = count - 1; r < window; r++)
    pl_add_row(&upper, &upper, plan, origin + r * pitch, base, lanes);
  PL_UNROLLED_ON_GPU for (i32 r = PL_MOMENT_ROWS - 1; r >= 0; r--) {
    if (r < count - 1) pl_add_row(&upper, &upper, plan, origin + r * pitch, base, lanes);
    part[r] = upper;
  }
  PL_UNROLLED_ON_GPU for (i32 r = 0; r < PL_MOMENT_ROWS; r++) {
    if (r > 0 && r < count)
      pl_add_row(&lower, &lower, plan, origin + (window + r - 1) * pitch, base, lanes);
    const f64 share = 1.0 / window;
    for (i32 i = 0; i < lanes; i++) { // the two parts become the mean and the variance
      const f64 mean = (part[r].sum[i] + lower.sum[i]) * share;
      part[r].sum[i] = base[i] + mean;
      part[r].squares[i] = (part[r].squares[i] + lower.squares[i]) * share - mean * mean;
    }
  }
  for (i32 i = 0; i < lanes; i++) {
    const i64 at = (column + i) * plan->out_pitch + top;
    PL_REPEAT(r, PL_MOMENT_ROWS) if (r < count) plan->variance[at + r] = part[r].squares[i];
    if (!PL_OF_MEANS)
      PL_REPEAT(r, PL_MOMENT_ROWS) if (r < count) plan->mean[at + r] = part[r].sum[i];
  }
}

// Items go down the columns, whose rows they then find in the cache.
PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  const u32 blocks = (plan->outputs + plan->block - 1) / plan->block;
  for (i64 item = first; item < last; item++) {
    const i64 left = (i64)((u32)item / blocks) * PL_MOMENT_COLUMNS;
    const i64 end = PL_LEAST(left + PL_MOMENT_COLUMNS, plan->columns);
    for (i64 column = left + PL_MEMBER; column < end; column += PL_TEAM * PL_OWN)
      pl_find_moments(plan, (u32)item % blocks * plan->block, column,
                      PL_GPU ? 1 : (i32)PL_LEAST(PL_OWN, end - column));
  }
}
