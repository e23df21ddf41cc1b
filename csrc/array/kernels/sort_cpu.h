// The CPU's radix sort of long rows that buckets do not suit, its batches for the network, and the
// choice among its kernels.

// Moves elements [first, last) to the places of their digits, which advance.
PL_FUNCTION void pl_scatter(const pl_pass *pass, pl_key flip, i32 digit, i64 first, i64 last,
                            pl_count *places) {
  enum { BATCH = 256 };
  u8 digits[BATCH]; // found in vectors
  for (i64 start = first; start < last; start += BATCH) {
    const i32 size = (i32)PL_LEAST(last - start, BATCH);
    for (i32 i = 0; i < size; i++) digits[i] = (u8)pl_digit_of(pass->from[start + i], flip, digit);
    for (i32 i = 0; i < size; i++) {
      const pl_count place = places[digits[i]]++;
      pass->to[place] = pass->from[start + i];
      if (PL_INDEXED) pl_put_index(pass, place, pl_index_at(pass, start + i));
      // No processor follows so many streams by itself.
      __builtin_prefetch((char *)&pass->to[place] + 64, 1);
      if (PL_INDEXED)
        __builtin_prefetch(pass->later ? (char *)&pass->to_indices[place] + 64
                                       : (char *)&pass->order[place] + 64,
                           1);
    }
  }
}

PL_FUNCTION void pl_count_digits(const pl_sample *from, i64 size, pl_key flip, i32 digit,
                                 pl_count *counts) {
  enum { BATCH = 256, COPIES = 4 }; // equal digits in a run need not wait for each other
  pl_count copies[COPIES][PL_RADIX];
  u8 digits[BATCH];
  PL_REPEAT(copy, COPIES)
    PL_SHARE(d, PL_RADIX) copies[copy][d] = 0;
  i64 at = 0;
  for (; at + BATCH <= size; at += BATCH) {
    for (i32 i = 0; i < BATCH; i++) digits[i] = (u8)pl_digit_of(from[at + i], flip, digit);
    for (i32 i = 0; i < BATCH; i += COPIES)
      PL_REPEAT(copy, COPIES) copies[copy][digits[i + copy]]++;
  }
  for (; at < size; at++) copies[at % COPIES][pl_digit_of(from[at], flip, digit)]++;
  PL_SHARE(d, PL_RADIX) counts[d] = copies[0][d] + copies[1][d] + copies[2][d] + copies[3][d];
}

PL_FUNCTION pl_key pl_varying(const pl_sample *row, pl_key flip, i64 first, i64 last) {
  const pl_key model = pl_key_of(row[0], flip);
  pl_key varying = 0;
  for (i64 i = first; i < last; i++) varying |= pl_key_of(row[i], flip) ^ model;
  return varying;
}

PL_FUNCTION void pl_sort_batch(const pl_arguments *self, i64 item) {
  alignas(64) pl_word lanes[PL_CPU_BATCH / PL_LANES][PL_LANES], words[PL_CPU_BATCH];
  const i64 first = item * self->piece;
  const i32 length = (i32)self->length, rows = (i32)PL_LEAST(self->piece, self->rows - first);
  i32 padded = PL_GROUP, depth = PL_MOST((i32)PL_GROUP, (i32)PL_LANES);
  while (padded < length) padded *= 2;
  while (depth * PL_LANES < rows * padded) depth *= 2;
  // It does not matter where each word starts, if all are one row's.
  const i32 is_alone = padded == depth * PL_LANES;
  pl_word *start = is_alone ? (pl_word *)lanes : words;
  for (i32 i = is_alone ? length : 0; i < depth * PL_LANES; i++) start[i] = PL_LAST_WORD;
  for (i32 r = 0; r < rows; r++)
    pl_encode(start + r * padded, (const pl_sample *)self->from + (first + r) * length, length,
              pl_flip(self));
  for (i32 v = 0; !is_alone && v < depth; v += PL_LANES)
    pl_turn_words(lanes[v], PL_LANES, words + v, depth);
  pl_run_network(lanes, depth, padded);
  for (i32 v = 0; v < depth; v += PL_LANES) pl_turn_words(words + v, depth, lanes[v], PL_LANES);
  for (i32 r = 0; r < rows; r++)
    if (!pl_decode(self, words + r * padded, first + r)) pl_sort_row(self, first + r, first + r);
}

// Counts or moves one piece. The ledger has the counts of each.
PL_FUNCTION void pl_pass_piece(const pl_arguments *self, i64 item) {
  const i64 row = item / self->pieces, piece = item % self->pieces;
  const i64 first = piece * self->piece, last = PL_LEAST(first + self->piece, self->length);
  pl_count(*counts)[PL_RADIX] = (pl_count(*)[PL_RADIX])(self->ledger + 1) + row * self->pieces;
  const pl_key flip = pl_flip(self);
  const i32 is_survey = PL_STAGE == PL_SORT_COUNT && self->digit == 0;
  const pl_pass pass =
      pl_pass_of(self, is_survey ? 0 : self->ledger->varying, self->digit, row, row);
  if (!pass.is_needed) return;
  if (is_survey)
    __sync_fetch_and_or(&self->ledger->varying, pl_varying(pass.from, flip, first, last));
  if (PL_STAGE == PL_SORT_COUNT) {
    pl_count_digits(pass.from + first, last - first, flip, self->digit, counts[piece]);
    return;
  }
  pl_count places[PL_RADIX];
  PL_SHARE(d, PL_RADIX) places[d] = counts[0][d];
  for (i64 other = 1; other < self->pieces; other++)
    PL_SHARE(d, PL_RADIX) places[d] += counts[other][d];
  pl_counts_to_places(places, PL_RADIX);
  for (i64 other = 0; other < piece; other++)
    PL_SHARE(d, PL_RADIX) places[d] += counts[other][d];
  pl_scatter(&pass, flip, self->digit, first, last, places);
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  const i64 *starts = PL_STAGE == PL_SORT_BUCKETS ? self->dealing->starts : 0;
  for (i64 item = first; item < last; item++) {
    if (PL_STAGE == PL_SORT_SHORT)
      pl_sort_batch(self, item);
    else if (PL_STAGE == PL_SORT_WHOLE)
      pl_sort_row(self, item, first); // whose spare stays in the cache
    else if (PL_STAGE == PL_SORT_SURVEY)
      pl_survey(self);
    else if (PL_STAGE == PL_SORT_SIZE || PL_STAGE == PL_SORT_DEAL)
      pl_deal_piece(self, item);
    else if (PL_STAGE == PL_SORT_BUCKETS)
      pl_finish_bucket(self, starts[item], starts[item + 1] - starts[item], starts[first]);
    else
      pl_pass_piece(self, item);
  }
}
