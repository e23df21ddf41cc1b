// The CPU's sort of short rows: a bitonic network on vectors of words. A word is a key, or for an
// order a key above its index. Rows are filled up to a power of two, and lie down the lanes: word
// p is in vector p % depth and lane p / depth. So only a long row's widest steps cross lanes.

#if PL_INDEXED || PL_WIDE_KEYS
typedef i64 pl_word; // signed, since more processors compare those
#define PL_LAST_WORD 0x7fffffffffffffffll
#else
typedef i32 pl_word;
#define PL_LAST_WORD 0x7fffffff
#endif
enum { PL_LANES = PL_VECTOR_BYTES / sizeof(pl_word), PL_GROUP = 8, PL_INDEX_BITS = 13 };
typedef pl_word pl_words __attribute__((vector_size(PL_VECTOR_BYTES), may_alias));

PL_FUNCTION void pl_exchange(pl_word *low, pl_word *high) {
  const pl_word a = *low, b = *high;
  *low = PL_LEAST(a, b);
  *high = PL_MOST(a, b);
}

PL_FUNCTION void pl_exchange_vectors(pl_word *restrict low, pl_word *restrict high) {
  PL_VECTOR for (i32 lane = 0; lane < PL_LANES; lane++) pl_exchange(low + lane, high + lane);
}

// Orders words 0, b, c and d with their partners. No compiler unrolls enough to do this by loops.
#define PL_PAIR(own, low, mask) pl_exchange(&own[low], &own[(low) ^ (mask)])
#define PL_GROUP_STEP(own, mask, b, c, d)                                                          \
  (PL_PAIR(own, 0, mask), PL_PAIR(own, b, mask), PL_PAIR(own, c, mask), PL_PAIR(own, d, mask))

// The steps among eight vectors that lie `gap` apart, in registers: all that sort them, or three of
// a merge.
PL_FUNCTION void pl_steps_in_group(pl_word (*words)[PL_LANES], i32 gap, i32 is_first) {
  PL_VECTOR for (i32 lane = 0; lane < PL_LANES; lane++) {
    pl_word own[PL_GROUP];
    PL_REPEAT(i, PL_GROUP) own[i] = words[i * gap][lane];
    if (is_first) {
      PL_GROUP_STEP(own, 1, 2, 4, 6);
      PL_GROUP_STEP(own, 3, 1, 4, 5);
      PL_GROUP_STEP(own, 1, 2, 4, 6);
    }
    PL_GROUP_STEP(own, is_first ? 7 : 4, 1, 2, 3);
    PL_GROUP_STEP(own, 2, 1, 4, 5);
    PL_GROUP_STEP(own, 1, 2, 4, 6);
    PL_REPEAT(i, PL_GROUP) words[i * gap][lane] = own[i];
  }
}

PL_FUNCTION void pl_steps_in_groups(pl_word (*words)[PL_LANES], i32 depth, i32 gap, i32 is_first) {
  for (i32 block = 0; block < depth; block += PL_GROUP * gap)
    for (i32 v = block; v < block + gap; v++) pl_steps_in_group(words + v, gap, is_first);
}

// The second vector's lanes are numbered after the first's.
PL_FUNCTION pl_words pl_from_both(pl_words first, pl_words second, pl_words lanes) {
#ifdef __clang__
  PL_REPEAT(lane, PL_LANES)
    lanes[lane] = (lanes[lane] < PL_LANES ? first : second)[lanes[lane] % PL_LANES];
  return lanes;
#else
  return __builtin_shuffle(first, second, lanes);
#endif
}

PL_FUNCTION pl_words pl_from_lanes(pl_words words, pl_words lanes) {
  return pl_from_both(words, words, lanes);
}

// Transposes a square of words.
PL_FUNCTION void pl_turn_words(pl_word *to, i32 to_pitch, const pl_word *from, i32 from_pitch) {
  pl_words row[PL_LANES], lanes;
  PL_REPEAT(lane, PL_LANES) lanes[lane] = lane;
  PL_REPEAT(i, PL_LANES) row[i] = *(const pl_words *)(from + i * from_pitch);
  PL_REPEAT(round, __builtin_ctz(PL_LANES)) {
    const i32 gap = 1 << round;
    PL_REPEAT(i, PL_LANES) {
      if (i & gap) continue;
      const pl_words upper = row[i], lower = row[i ^ gap];
      const pl_words picks = lanes + (((lanes & gap) != 0) & (PL_LANES - gap));
      row[i] = pl_from_both(upper, lower, picks);
      row[i ^ gap] = pl_from_both(upper, lower, picks + gap);
    }
  }
  PL_REPEAT(i, PL_LANES) *(pl_words *)(to + i * to_pitch) = row[i];
}

// Orders each word p with word p ^ mask. `top` is the mask's highest bit.
static void pl_step(pl_word (*words)[PL_LANES], i32 depth, i32 mask, i32 top) {
  if (top < depth) {
    for (i32 block = 0; block < depth; block += 2 * top)
      for (i32 v = block; v < block + top; v++) pl_exchange_vectors(words[v], words[v ^ mask]);
    return;
  }
  pl_words *vectors = (pl_words *)words, lanes;
  PL_REPEAT(lane, PL_LANES) lanes[lane] = lane;
  const pl_words partners = lanes ^ (mask / depth), is_high = (lanes & (top / depth)) != 0;
  const i32 across = mask % depth;
  for (i32 v = 0; v < (across ? depth / 2 : depth); v++) {
    const pl_words own = vectors[v], other = pl_from_lanes(vectors[v ^ across], partners);
    const pl_words change = (own ^ other) & ((own > other) ^ is_high);
    if (across) vectors[v ^ across] = pl_from_lanes(other ^ change, partners);
    vectors[v] = own ^ change;
  }
}

PL_FUNCTION void pl_run_network(pl_word (*words)[PL_LANES], i32 depth, i32 padded) {
  pl_steps_in_groups(words, depth, 1, 1);
  for (i32 run = PL_GROUP; run < padded; run *= 2) {
    pl_step(words, depth, 2 * run - 1, run);
    i32 gap = run / 2;
    for (; gap >= PL_GROUP && (gap != 4 * PL_GROUP || gap >= depth); gap /= 2)
      pl_step(words, depth, gap, gap);
    if (gap >= PL_GROUP) pl_steps_in_groups(words, depth, PL_GROUP, 0);
    pl_steps_in_groups(words, depth, 1, 0);
  }
}

// Wide keys count from the row's least, and lose their last bits if the indices need the room.
PL_FUNCTION void pl_encode(pl_word *restrict words, const pl_sample *row, i32 length, pl_key flip) {
  pl_key least = 0;
  i32 shift = 0;
  if (PL_INDEXED && PL_WIDE_KEYS) {
    pl_key most = 0;
    least = PL_LAST_KEY;
    for (i32 i = 0; i < length; i++) {
      const pl_key key = pl_key_of(row[i], flip);
      least = PL_LEAST(least, key);
      most = PL_MOST(most, key);
    }
    shift = PL_MOST(PL_INDEX_BITS - __builtin_clzll((most - least) | 1), 0);
  }
  for (i32 i = 0; i < length; i++) {
    const u64 key = pl_key_of(row[i], flip);
    words[i] =
        (pl_word)(PL_INDEXED ? (key - least) >> shift << PL_INDEX_BITS | i : key) ^ ~PL_LAST_WORD;
  }
}

// Keys forget which zero or NaN an element was.
PL_FUNCTION void pl_restore_equals(pl_sample *to, const pl_sample *from, i32 length) {
  i32 has_any = 0, zero = 0, nan = length;
  for (i32 i = 0; i < length; i++) {
    const pl_float_bits own = {.number = from[i]};
    has_any |= (from[i] != from[i]) | (own.bits == PL_SIGN);
  }
  if (!has_any) return;
  while (zero < length && to[zero] != 0) zero++;
  while (nan > 0 && to[nan - 1] != to[nan - 1]) nan--;
  for (i32 i = 0; i < length; i++) {
    if (from[i] == 0) to[zero++] = from[i];
    if (from[i] != from[i]) to[nan++] = from[i];
  }
}

// Puts right what shortened keys left out of order, unless that takes long.
PL_FUNCTION i32 pl_mend(pl_sample *values, i64 *order, i32 length, pl_key flip) {
  i32 moves = 0;
  for (i32 i = 1; i < length; i++)
    moves |= pl_key_of(values[i - 1], flip) > pl_key_of(values[i], flip);
  for (i32 i = 1; moves && i < length; i++) {
    if (moves > 32 * length) return 0;
    const pl_sample value = values[i];
    const i64 index = order[i];
    i32 at = i;
    for (; at > 0 && pl_key_of(values[at - 1], flip) > pl_key_of(value, flip); at--, moves++) {
      values[at] = values[at - 1];
      order[at] = order[at - 1];
    }
    values[at] = value;
    order[at] = index;
  }
  return 1;
}

// Returns whether the row is done.
PL_FUNCTION i32 pl_decode(const pl_arguments *self, const pl_word *restrict words, i64 row) {
  const i32 length = (i32)self->length;
  const pl_key flip = pl_flip(self);
  const pl_sample *restrict from = (const pl_sample *)self->from + row * length;
  pl_sample *restrict to = (pl_sample *)self->sorted + row * length;
  if (!PL_INDEXED) {
    for (i32 i = 0; i < length; i++) to[i] = pl_value_of((pl_key)(words[i] ^ ~PL_LAST_WORD), flip);
    if (PL_IS_FLOAT(pl_sample)) pl_restore_equals(to, from, length);
    return 1;
  }
  i64 *restrict order = self->order + row * length;
  for (i32 i = 0; i < length; i++) order[i] = (words[i] & ((1 << PL_INDEX_BITS) - 1)) + 1;
  for (i32 i = 0; i < length; i++) to[i] = from[order[i] - 1];
  return !PL_WIDE_KEYS || pl_mend(to, order, length, flip);
}
