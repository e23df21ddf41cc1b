// The CPU's top-k where k is small. The bests of interleaved strands of a row bound the kth, and
// the few elements within that bound are inserted in a list. An item is a row.

// The greatest key among the first k, or a greater one.
PL_FUNCTION pl_key pl_find_bound(const pl_sample *row, i64 length, i32 k, pl_key flip) {
  pl_key bests[PL_STRANDS], ahead[PL_STRANDS] = {0}, bound = 0;
  PL_SHARE(i, PL_STRANDS) bests[i] = PL_LAST_KEY;
  for (i64 start = 0; start + PL_STRANDS <= length; start += PL_STRANDS)
    PL_VECTOR for (i32 i = 0; i < PL_STRANDS; i++) {
      const pl_key key = pl_key_of(row[start + i], flip);
      bests[i] = PL_LEAST(bests[i], key);
    }
  PL_SHARE(other, PL_STRANDS)
    PL_VECTOR for (i32 i = 0; i < PL_STRANDS; i++) ahead[i] += bests[other] < bests[i];
  PL_SHARE(i, PL_STRANDS) bound = PL_MOST(bound, ahead[i] < (pl_key)k ? bests[i] : 0);
  return bound;
}

PL_FUNCTION void pl_find_few(const pl_arguments *self, i64 item, pl_key flip) {
  enum { BATCH = 256 };
  const pl_sample *row = (const pl_sample *)self->from + item * self->length;
  const i32 k = (i32)self->k;
  pl_key bound = pl_find_bound(row, self->length, k, flip), keys[PL_STRANDS + 1];
  i64 places[PL_STRANDS + 1];
  i32 held = 0;
  u8 is_within[BATCH];
  for (i64 start = 0; start < self->length && !(held == k && keys[k - 1] == 0); start += BATCH) {
    const i32 size = (i32)PL_LEAST(self->length - start, BATCH);
    if (held == k) bound = keys[k - 1] - 1; // equals come too late
    for (i32 i = 0; i < size; i++) is_within[i] = pl_key_of(row[start + i], flip) <= bound;
    for (const u8 *at = is_within; (at = __builtin_memchr(at, 1, is_within + size - at)); at++) {
      const i64 place = start + (at - is_within);
      const pl_key key = pl_key_of(row[place], flip);
      i32 to = held;
      for (; to > 0 && keys[to - 1] > key; to--)
        keys[to] = keys[to - 1], places[to] = places[to - 1];
      keys[to] = key, places[to] = place;
      held += held < k;
    }
  }
  for (i32 i = 0; i < held; i++) {
    ((pl_sample *)self->to)[item * k + i] = row[places[i]];
    self->indices[item * k + i] = places[i] + 1;
  }
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  for (i64 item = first; item < last; item++)
    pl_find_few(self, item, self->descending ? PL_LAST_KEY : 0);
}
