// Reads, writes or adds to the rows that keys name. Each row meets its keys in their order,
// whichever thread owns it.
//   PL_KEY: the keys' type
//   PL_STAGE: the kernel, as in keyed_plan.h
//   PL_THIN: whether a row is one element
//   PL_FIXED: whether other threads may be writing the rows that no key names

#define PL_NAME_KEY(T, low, high, F) typedef T pl_key;
PL_DESCRIBE(PL_KEY, PL_NAME_KEY)

#if PL_TO >= 9
typedef f64 pl_sum;
#else
typedef u64 pl_sum; // which wraps
#endif
#define PL_NOTHING ((pl_sum)(-0.0)) // adding it changes neither zero

#define PL_DEFINE_NARROW(T, low, high, F)                                                          \
  PL_FUNCTION T pl_narrow(pl_sum sum) {                                                            \
    if (PL_IS_FLOAT(T) || sizeof(T) == 8) return (T)sum;                                           \
    return high == 1 ? sum != 0 : (T)PL_CLAMP((i64)sum, (i64)(low), (i64)(high));                  \
  }
PL_DESCRIBE(PL_TO, PL_DEFINE_NARROW)

#define PL_WIDTH (PL_THIN ? 1 : self->width)
#define PL_AT(T, matrix, row, column)                                                              \
  ((T *)self->matrix.data)[(row) * self->matrix.row_step + (column) * self->matrix.column_step]

#define PL_ADDS (PL_STAGE > PL_WRITE_ROWS)

enum { PL_AHEAD = 24 }; // keys, whose rows are fetched early
enum { PL_CLEAR, PL_TAKE, PL_SETTLE };

// Moves a row's sums into the target.
PL_FUNCTION void pl_settle(const pl_arguments *self, pl_sum *restrict sums, i64 row) {
  for (i64 j = 0; j < PL_WIDTH; j++) {
    pl_sum *sum = &sums[row * PL_WIDTH + j];
    pl_output *element = &PL_AT(pl_output, target, row, j);
    if (!PL_FIXED || *sum != 0) *element = pl_narrow((pl_sum)*element + *sum);
    if (PL_STAGE == PL_ADD_TO_FEW_OF_THE_ROWS) *sum = PL_NOTHING; // its key may come again
  }
}

// Does the step for key `at`, which names `row`.
PL_FUNCTION void pl_meet(const pl_arguments *self, i32 step, pl_sum *restrict sums, i64 row,
                         i64 at) {
  if (step == PL_SETTLE) pl_settle(self, sums, row);
  for (i64 j = 0; step != PL_SETTLE && j < PL_WIDTH; j++) {
    pl_sample value;
    const void *from = &PL_AT(pl_sample, values, at, j);
    __builtin_memcpy(&value, PL_STAGE == PL_FILL_ROWS ? &self->fill : from, sizeof value);
    if (!PL_ADDS)
      PL_AT(pl_output, target, row, j) = (pl_output)value;
    else
      sums[row * PL_WIDTH + j] =
          step == PL_CLEAR ? PL_NOTHING : sums[row * PL_WIDTH + j] + (pl_sum)value;
  }
}

// Meets those of keys [first, last) that name rows [low, high).
PL_FUNCTION void pl_follow_keys(const pl_arguments *self, i32 step, pl_sum *sums, i64 first,
                                i64 last, u64 low, u64 high) {
  const pl_key *keys = (const pl_key *)self->keys;
  if (self->owners == 1) {
    PL_UNROLLED_BY_4 for (i64 at = first; at < last; at++) {
      const u64 row = (u64)keys[at] - 1; // another thread may have changed it since its check
      if (__builtin_expect(row < high, 1)) pl_meet(self, step, sums, (i64)row, at);
    }
    return;
  }
  // No branch could predict which keys are this thread's, so they are listed without one.
  enum { BATCH = 2048 };
  i64 rows[BATCH + PL_AHEAD] = {0};
  u16 places[BATCH];
  for (i64 start = first; start < last; start += BATCH) {
    const i32 size = (i32)PL_LEAST(last - start, BATCH);
    i64 own = 0;
    PL_UNROLLED_BY_4 for (i32 i = 0; i < size; i++) {
      const u64 row = (u64)keys[start + i] - 1;
      rows[own] = (i64)row, places[own] = (u16)i;
      own += row - low < high - low;
    }
    for (i64 i = 0; i < own; i++) {
      if (!PL_ADDS)
        __builtin_prefetch(&PL_AT(pl_output, target, rows[i + PL_AHEAD], 0), 1);
      else
        __builtin_prefetch(&sums[rows[i + PL_AHEAD] * PL_WIDTH], 1);
      pl_meet(self, step, sums, rows[i], start + places[i]);
    }
  }
}

PL_FUNCTION void pl_clear(const pl_arguments *self, pl_sum *sums, i64 low, i64 high) {
  for (i64 i = low * PL_WIDTH; i < high * PL_WIDTH; i++) sums[i] = PL_NOTHING;
}

PL_FUNCTION void pl_tally(const pl_arguments *self, i64 piece) {
  pl_sum *sums = (pl_sum *)self->sums + piece * self->pitch;
  pl_clear(self, sums, 0, self->rows);
  pl_follow_keys(self, PL_TAKE, sums, self->count * piece / self->pieces,
                 self->count * (piece + 1) / self->pieces, 0, (u64)self->rows);
}

PL_FUNCTION void pl_check(const pl_arguments *self, i64 first, i64 last) {
  u64 signs = 0;
  for (i64 at = first; at < last; at++) {
    const u64 key = (u64)((const pl_key *)self->keys)[at];
    signs |= (key - 1) | ((u64)self->rows - key);
  }
  if (signs >> 63) __atomic_store_n(self->has_strays, 1, __ATOMIC_RELAXED);
}

// Each row is dense, and so are the values.
PL_FUNCTION void pl_read(const pl_arguments *self, i64 first, i64 last) {
  const pl_key *keys = (const pl_key *)self->keys;
  pl_output *restrict to = (pl_output *)self->values.data;
  PL_UNROLLED_BY_4 for (i64 at = first; at < last; at++) {
    const u64 row = (u64)keys[at] - 1;
    if (__builtin_expect(row >= (u64)self->rows, 0))
      return __atomic_store_n(self->has_strays, 1, __ATOMIC_RELAXED);
    const pl_output *from = &PL_AT(pl_output, target, (i64)row, 0);
    for (i64 j = 0; j < PL_WIDTH; j++) to[at * PL_WIDTH + j] = from[j];
  }
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  if (PL_STAGE <= PL_READ_ROWS) {
    first *= self->pitch, last = PL_LEAST(last * self->pitch, self->count);
    return PL_STAGE == PL_CHECK_KEYS ? pl_check(self, first, last) : pl_read(self, first, last);
  }
  if (PL_STAGE == PL_TALLY_PIECES) {
    for (i64 piece = first; piece < last; piece++) pl_tally(self, piece);
    return;
  }
  pl_sum *sums = (pl_sum *)self->sums;
  const i64 low = self->rows * first / self->owners, high = self->rows * last / self->owners;
  if (PL_STAGE == PL_ADD_TO_ROWS) pl_clear(self, sums, low, high);
  if (PL_STAGE == PL_ADD_TO_FEW_OF_THE_ROWS)
    pl_follow_keys(self, PL_CLEAR, sums, 0, self->count, low, high);
  if (PL_STAGE != PL_MERGE_TALLIES) pl_follow_keys(self, PL_TAKE, sums, 0, self->count, low, high);
  for (i64 piece = 1; PL_STAGE == PL_MERGE_TALLIES && piece < self->pieces; piece++)
    for (i64 i = low * PL_WIDTH; i < high * PL_WIDTH; i++) sums[i] += sums[piece * self->pitch + i];
  if (PL_STAGE == PL_ADD_TO_FEW_OF_THE_ROWS)
    pl_follow_keys(self, PL_SETTLE, sums, 0, self->count, low, high);
  else if (PL_ADDS)
    for (i64 row = low; row < high; row++) pl_settle(self, sums, row);
}
