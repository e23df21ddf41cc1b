// Compacts eight elements at a time. All eight places are stored, and the next eight overwrite
// those that were not chosen, since no branch could be predicted.
//   PL_STAGE: the kernel, as in compact_plan.h

#define PL_LOWEST_FIRST(word)                                                                      \
  (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? (word) : __builtin_bswap64(word))

// For each set of eight bits, a byte with the number of each that is set, from the lowest up.
#define PL_PLACE(bits, i)                                                                          \
  ((u64)((bits) >> i & 1) * i << 8 * __builtin_popcount((bits) & ((1 << i) - 1)))
#define PL_PLACES(bits)                                                                            \
  PL_LOWEST_FIRST(PL_PLACE(bits, 1) | PL_PLACE(bits, 2) | PL_PLACE(bits, 3) | PL_PLACE(bits, 4) |  \
                  PL_PLACE(bits, 5) | PL_PLACE(bits, 6) | PL_PLACE(bits, 7)),
#define PL_4(bits) PL_PLACES(bits) PL_PLACES(bits + 1) PL_PLACES(bits + 2) PL_PLACES(bits + 3)
#define PL_16(bits) PL_4(bits) PL_4(bits + 4) PL_4(bits + 8) PL_4(bits + 12)
#define PL_64(bits) PL_16(bits) PL_16(bits + 16) PL_16(bits + 32) PL_16(bits + 48)
static const u64 pl_places[256] = {PL_64(0) PL_64(64) PL_64(128) PL_64(192)};

#define PL_ONES 0x0101010101010101ull

PL_FUNCTION u64 pl_word_at(const u8 *mask) {
  u64 word;
  __builtin_memcpy(&word, mask, sizeof word);
  return PL_LOWEST_FIRST(word) & PL_ONES;
}

PL_FUNCTION i64 pl_count_chosen(const u8 *mask, i64 first, i64 last) {
  enum { BATCH = 224 }; // whose count fits a byte
  i64 count = 0;
  for (; first + BATCH <= last; first += BATCH) {
    u64 sums = 0;
    for (i32 i = 0; i < BATCH; i += 8) sums += pl_word_at(mask + first + i);
    count += (i64)(sums * PL_ONES >> 56);
  }
  for (; first < last; first++) count += mask[first] & 1;
  return count;
}

PL_FUNCTION void pl_put_eight(pl_output *restrict to, const pl_output *from, i64 at,
                              const u8 *places) {
#if defined __AVX2__ && !defined __clang__
  if (PL_STAGE == PL_MOVE_CHOSEN && PL_SIZE == 4) {
    typedef i32 eight __attribute__((vector_size(32), aligned(4), may_alias));
    eight order;
    PL_REPEAT(i, 8) order[i] = places[i];
    *(eight *)to = __builtin_shuffle(*(const eight *)(from + at), order);
    return;
  }
  if (PL_STAGE == PL_LIST_CHOSEN) {
    typedef i64 four __attribute__((vector_size(32), aligned(8), may_alias));
    PL_REPEAT(half, 2) {
      four offsets;
      PL_REPEAT(i, 4) offsets[i] = places[4 * half + i];
      ((four *)to)[half] = offsets + (at + 1);
    }
    return;
  }
#endif
  PL_REPEAT(i, 8)
    to[i] = PL_STAGE == PL_LIST_CHOSEN ? (pl_output)(at + 1 + places[i]) : from[at + places[i]];
}

// Another thread may have changed the mask since it was counted, so `end` has the last word.
PL_FUNCTION void pl_compact(const pl_arguments *self, i64 at, i64 last, pl_output *to,
                            const pl_output *end) {
  const u8 *mask = (const u8 *)self->mask;
  const pl_output *from = (const pl_output *)self->from;
  for (; at + 8 <= last && end - to >= 8; at += 8) {
    const u64 word = pl_word_at(mask + at), bits = word * 0x0102040810204080ull >> 56;
    pl_put_eight(to, from, at, (const u8 *)&pl_places[bits]);
    to += word * PL_ONES >> 56;
  }
  for (; at < last && to < end; at++) {
    while (at + 8 < last && !pl_word_at(mask + at)) at += 8;
    *to = PL_STAGE == PL_LIST_CHOSEN ? (pl_output)(at + 1) : from[at];
    to += mask[at] & 1;
  }
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  pl_output *to = (pl_output *)self->to;
  for (i64 piece = first; piece < last; piece++) {
    const i64 start = piece * self->piece, end = PL_LEAST(start + self->piece, self->size);
    if (PL_STAGE == PL_COUNT_CHOSEN)
      self->starts[piece + 1] = pl_count_chosen((const u8 *)self->mask, start, end);
    else
      pl_compact(self, start, end, to + self->starts[piece], to + self->starts[piece + 1]);
  }
}
