// Resizes the rows alone, by windows of any length, and writes the result transposed. An item is a
// strip of one row of the result.

enum { PL_OWN = PL_STRIP / PL_TEAM, PL_RUN = 64 };

PL_FUNCTION void pl_resize_strip(const pl_arguments *plan, i32 row, i64 first) {
  const i32 count = (i32)PL_LEAST(PL_STRIP, plan->columns.from * PL_CHANNELS - first);
  const pl_window window = pl_window_at(&plan->rows, row);
  const pl_sample *in = (const pl_sample *)plan->in + window.first * plan->pitch + first;
  const i32 own = PL_GPU ? PL_OWN : count;
  f64 total[PL_OWN] = {0}, weights = 0; // a long sum of singles would drift
  pl_real sum[PL_OWN];
  for (i32 tap = 0; tap < window.count;) {
    for (i32 i = 0; i < own; i++) sum[i] = 0;
    const i32 end = PL_LEAST(tap + PL_RUN, window.count);
    PL_UNROLLED_BY_4 for (; tap < end; tap++) {
      const pl_real weight = pl_weight_in(&plan->rows, window, tap);
      weights += weight;
      PL_VECTOR for (i32 i = 0; i < own; i++) {
        const i32 s = PL_GPU ? PL_LEAST(PL_MEMBER + i * PL_TEAM, count - 1) : i;
        const pl_real value = pl_widen(in[tap * plan->pitch + s]);
        sum[i] = pl_mad(weight, value, sum[i]);
      }
    }
    for (i32 i = 0; i < own; i++) total[i] += sum[i];
  }
  weights = 1 / weights;
  for (i32 i = 0; i < own && PL_MEMBER + i * PL_TEAM < count; i++) {
    const i64 s = first + PL_MEMBER + i * PL_TEAM;
    ((pl_output *)
         plan->out)[(s / PL_CHANNELS * plan->rows.to + row) * PL_CHANNELS + s % PL_CHANNELS] =
        pl_finish((pl_real)(total[i] * weights));
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  for (i64 item = first; item < last; item++)
    pl_resize_strip(plan, (i32)(item % plan->rows.to), item / plan->rows.to * PL_STRIP);
}
