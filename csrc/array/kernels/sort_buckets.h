// The CPU's sort of one bucket or row, in its cache. Radix passes order it by just enough of the
// keys' leading bits that few keys tie, and the ties are then put right.

enum {
  PL_DIGIT_BITS = 11,  // at most, in each of two passes
  PL_CACHED = 1 << 17, // elements; a larger bucket is divided first
  PL_DIVIDING_BITS = 8,
  PL_FEW = 32,          // are sorted by insertion
  PL_DIGIT_BATCH = 256, // digits are found in vectors, so many at a time
};

typedef struct {
  pl_sample *values;
  pl_index *indices;
} pl_side;

PL_FUNCTION pl_side pl_side_from(pl_side side, i64 first) {
  return (pl_side){side.values + first, PL_INDEXED ? side.indices + first : 0};
}

PL_FUNCTION i32 pl_bit_length(u64 value) { return value ? 64 - __builtin_clzll(value) : 0; }

PL_FUNCTION void pl_counts_to_places(pl_count *counts, u32 size) {
  pl_count total = 0;
  for (u32 d = 0; d < size; d++) {
    const pl_count count = counts[d];
    counts[d] = total;
    total += count;
  }
}

// A digit is `bits` of a key's distance from the least.
typedef struct {
  pl_key flip, least;
  i32 shift, bits;
} pl_key_part;

PL_FUNCTION pl_key pl_leading(pl_sample value, pl_key_part digit) {
  return (pl_key_of(value, digit.flip) - digit.least) >> digit.shift;
}

// Counts this digit and perhaps the one above it.
PL_FUNCTION void pl_count_bucket(const pl_sample *values, i64 size, pl_key_part digit, i32 digits,
                                 pl_count (*counts)[1 << PL_DIGIT_BITS]) {
  const u32 mask = (1u << digit.bits) - 1;
  u32 leading[PL_DIGIT_BATCH];
  for (i32 k = 0; k < digits; k++)
    for (u32 d = 0; d <= mask; d++) counts[k][d] = 0;
  for (i64 start = 0; start < size; start += PL_DIGIT_BATCH) {
    const i32 count = (i32)PL_LEAST(size - start, PL_DIGIT_BATCH);
    for (i32 i = 0; i < count; i++) leading[i] = (u32)pl_leading(values[start + i], digit);
    PL_UNROLLED_BY_4 for (i32 i = 0; i < count; i++) {
      counts[0][leading[i] & mask]++;
      if (digits > 1) counts[1][leading[i] >> digit.bits]++;
    }
  }
}

PL_FUNCTION void pl_move_bucket(pl_side to, pl_side from, i64 size, pl_key_part digit,
                                pl_count *restrict places) {
  const u32 mask = (1u << digit.bits) - 1;
  pl_counts_to_places(places, mask + 1);
  u32 digits[PL_DIGIT_BATCH];
  for (i64 start = 0; start < size; start += PL_DIGIT_BATCH) {
    const i32 count = (i32)PL_LEAST(size - start, PL_DIGIT_BATCH);
    for (i32 i = 0; i < count; i++)
      digits[i] = (u32)pl_leading(from.values[start + i], digit) & mask;
    PL_UNROLLED_BY_4 for (i32 i = 0; i < count; i++) {
      const pl_count place = places[digits[i]]++;
      to.values[place] = from.values[start + i];
      if (PL_INDEXED) to.indices[place] = from.indices[start + i];
    }
  }
}

PL_FUNCTION void pl_copy_side(pl_side to, pl_side from, i64 size) {
  __builtin_memcpy(to.values, from.values, size * sizeof *to.values);
  if (PL_INDEXED) __builtin_memcpy(to.indices, from.indices, size * sizeof *to.indices);
}

PL_FUNCTION void pl_insert_each(pl_side own, i64 size, pl_key flip) {
  for (i64 i = 1; i < size; i++) {
    const pl_sample value = own.values[i];
    const pl_index index = PL_INDEXED ? own.indices[i] : 0;
    i64 at = i;
    for (; at > 0 && pl_key_of(own.values[at - 1], flip) > pl_key_of(value, flip); at--) {
      own.values[at] = own.values[at - 1];
      if (PL_INDEXED) own.indices[at] = own.indices[at - 1];
    }
    own.values[at] = value;
    if (PL_INDEXED) own.indices[at] = index;
  }
}

static void pl_sort_bucket(pl_side own, pl_side spare, i64 size, pl_key flip);

// Sorts each run of equal leading bits that is out of order.
PL_FUNCTION void pl_settle_ties(pl_side own, pl_side spare, i64 size, pl_key_part digit) {
  u8 falls[PL_DIGIT_BATCH];
  for (i64 start = 1, end = 0; start < size; start = PL_MOST(start + PL_DIGIT_BATCH, end)) {
    const i32 count = (i32)PL_LEAST(size - start, PL_DIGIT_BATCH);
    const pl_sample *values = own.values + start;
    for (i32 i = 0; i < count; i++)
      falls[i] = pl_key_of(values[i - 1], digit.flip) > pl_key_of(values[i], digit.flip);
    for (const u8 *at = falls; (at = __builtin_memchr(at, 1, falls + count - at)); at++) {
      i64 first = start + (at - falls);
      if (first < end) continue;
      const pl_key leading = pl_leading(own.values[first], digit);
      for (end = first + 1; end < size && pl_leading(own.values[end], digit) == leading;) end++;
      while (first > 0 && pl_leading(own.values[first - 1], digit) == leading) first--;
      pl_sort_bucket(pl_side_from(own, first), spare, end - first, digit.flip);
    }
  }
}

// Gives the least key, and the bits in which the keys' distances from it lie.
PL_FUNCTION pl_key_part pl_measure(const pl_sample *values, i64 size, pl_key flip) {
  const pl_key model = pl_key_of(values[0], flip);
  pl_key least = model, most = model, varying = 0;
  for (i64 i = 0; i < size; i++) {
    const pl_key key = pl_key_of(values[i], flip);
    least = PL_LEAST(least, key), most = PL_MOST(most, key), varying |= key ^ model;
  }
  const i32 shift = varying ? __builtin_ctzll(varying) : 0;
  return (pl_key_part){flip, least, shift, pl_bit_length(most - least) - shift};
}

// Orders the elements by `digits` digits from this one up. Its tables leave the stack afterwards.
static __attribute__((noinline)) void pl_order_by(pl_side own, pl_side spare, i64 size,
                                                  pl_key_part digit, i32 digits) {
  pl_count counts[2][1 << PL_DIGIT_BITS];
  pl_count_bucket(own.values, size, digit, digits, counts);
  if (digits % 2) pl_copy_side(spare, own, size);
  for (i32 k = 0; k < digits; k++, digit.shift += digit.bits) {
    const i32 is_home = (digits - k) % 2;
    pl_move_bucket(is_home ? own : spare, is_home ? spare : own, size, digit, counts[k]);
  }
}

static void pl_sort_bucket(pl_side own, pl_side spare, i64 size, pl_key flip) {
  if (size <= PL_FEW) return pl_insert_each(own, size, flip);
  pl_key_part digit = pl_measure(own.values, size, flip);
  if (digit.bits == 0) return;
  const i32 all = digit.bits, widest = PL_LEAST(pl_bit_length(size) - 1, PL_DIGIT_BITS);
  const i32 divides = size > PL_CACHED && all > 2 * widest;
  const i32 digits = divides || all <= widest ? 1 : 2;
  digit.bits = divides ? PL_DIVIDING_BITS : PL_LEAST((all + digits - 1) / digits, widest);
  const i32 left = PL_MOST(all - digits * digit.bits, 0);
  digit.shift += left;
  pl_order_by(own, spare, size, digit, digits);
  if (left > 0) pl_settle_ties(own, spare, size, digit);
}

// Sorts elements [start, start + size) of the result. Their indices lie at the start of their part
// of the order, and end up filling it.
PL_FUNCTION void pl_finish_bucket(const pl_arguments *self, i64 start, i64 size, i64 spare_start) {
  const pl_side own = {(pl_sample *)self->sorted + start,
                       PL_INDEXED ? (pl_index *)(self->order + start) : 0};
  const pl_side spare = {(pl_sample *)self->spare, (pl_index *)self->spare_indices};
  pl_sort_bucket(own, pl_side_from(spare, spare_start), size, pl_flip(self));
  for (i64 i = size - 1; PL_INDEXED && i >= 0; i--)
    self->order[start + i] = (i64)own.indices[i] + 1;
}

PL_FUNCTION void pl_sort_row(const pl_arguments *self, i64 row, i64 spare_row) {
  const i64 length = self->length, start = row * length;
  __builtin_memcpy((pl_sample *)self->sorted + start, (const pl_sample *)self->from + start,
                   length * PL_SIZE);
  for (i64 i = 0; PL_INDEXED && i < length; i++)
    ((pl_index *)(self->order + start))[i] = (pl_index)i;
  pl_finish_bucket(self, start, length, spare_row * length);
}

// ---- Dealing a long row into buckets. The range of a sample's keys is cut into cells, and
// neighbouring cells are joined until they hold a bucket's share of the sample.

PL_FUNCTION u32 pl_cell_of(pl_sample value, pl_key flip, pl_key least, i32 shift) {
  const pl_key key = pl_key_of(value, flip), cell = (PL_MOST(key, least) - least) >> shift;
  return (u32)PL_LEAST(cell, PL_CELLS - 1);
}

// One from each stretch of the row, at a place that no period of the data is likely to match.
PL_FUNCTION pl_sample pl_sample_at(const pl_arguments *self, i64 i) {
  const i64 stretch = self->length / PL_SAMPLES;
  return ((const pl_sample *)
              self->from)[i * stretch + (i64)((u64)i * 0x9E3779B97F4A7C15ull >> 32) % stretch];
}

PL_FUNCTION void pl_survey(const pl_arguments *self) {
  pl_buckets *dealing = self->dealing;
  pl_sample sample[PL_SAMPLES];
  for (i32 i = 0; i < PL_SAMPLES; i++) sample[i] = pl_sample_at(self, i);
  const pl_key_part all = pl_measure(sample, PL_SAMPLES, pl_flip(self));
  dealing->least = all.least;
  dealing->bits = all.bits;
  dealing->shift = PL_MOST(all.shift + all.bits - __builtin_ctz(PL_CELLS), 0);
  u16 *cells = dealing->bucket_of;
  __builtin_memset(cells, 0, sizeof dealing->bucket_of);
  for (i32 i = 0; i < PL_SAMPLES; i++)
    cells[pl_cell_of(sample[i], all.flip, all.least, dealing->shift)]++;
  u32 fullest = 0, before = 0;
  for (i32 cell = 0; cell < PL_CELLS; cell++) {
    const u32 count = cells[cell];
    cells[cell] = (u16)(PL_LEAST(before, PL_SAMPLES - 1) * (u32)dealing->buckets / PL_SAMPLES);
    fullest = PL_MOST(fullest, count), before += count;
  }
  dealing->fullest = (i32)fullest;
}

// Counts a piece's elements for each bucket, or moves them to the places that stand there by then.
PL_FUNCTION void pl_deal_piece(const pl_arguments *self, i64 piece) {
  const pl_buckets *dealing = self->dealing;
  const pl_key flip = pl_flip(self), least = (pl_key)dealing->least;
  const pl_sample *from = (const pl_sample *)self->from;
  const i64 last = PL_LEAST((piece + 1) * self->piece, self->length);
  const i32 shift = dealing->shift, buckets = dealing->buckets;
  i64 *shared = self->dealing->places + piece * buckets, places[PL_MOST_BUCKETS];
  for (i32 b = 0; b < buckets; b++) places[b] = PL_STAGE == PL_SORT_DEAL ? shared[b] : 0;
  u32 cells[PL_DIGIT_BATCH];
  for (i64 start = piece * self->piece; start < last; start += PL_DIGIT_BATCH) {
    const i32 count = (i32)PL_LEAST(last - start, PL_DIGIT_BATCH);
    for (i32 i = 0; i < count; i++) cells[i] = pl_cell_of(from[start + i], flip, least, shift);
    PL_UNROLLED_BY_4 for (i32 i = 0; i < count; i++) {
      const u32 bucket = dealing->bucket_of[cells[i]];
      const i64 place = places[bucket]++;
      if (PL_STAGE != PL_SORT_DEAL) continue;
      pl_sample *to = (pl_sample *)self->sorted + place;
      *to = from[start + i];
      __builtin_prefetch((char *)to + 64, 1); // no processor follows so many streams by itself
      if (!PL_INDEXED) continue;
      const i64 first = dealing->starts[bucket];
      pl_index *index = (pl_index *)(self->order + first) + (place - first);
      *index = (pl_index)(start + i);
      __builtin_prefetch((char *)index + 64, 1);
    }
  }
  for (i32 b = 0; PL_STAGE == PL_SORT_SIZE && b < buckets; b++) shared[b] = places[b];
}
