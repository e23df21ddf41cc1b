// The GPU's sorts. A block puts a tile in the order of one digit in shared memory. A row that fits
// stays there for all its digits. A longer one takes one sweep a digit, in which each tile looks
// back at the counts of those before it (Adinets and Merrill's Onesweep).
//   PL_EACH: the elements of a tile that each thread holds

enum { PL_WARPS = PL_TEAM / 32, PL_TILE = PL_TEAM * PL_EACH };
#define PL_BOUNDS __launch_bounds__(PL_TEAM, 3)
#define PL_LANE (PL_MEMBER & 31)
#define PL_WARP (PL_MEMBER >> 5)
// Where in the tile a thread's element is from. Each warp has a stretch of its own.
#define PL_HELD(i) (PL_WARP * 32 * PL_EACH + (i) * 32 + PL_LANE)

struct pl_tile {
  pl_sample values[PL_TILE];
  pl_index indices[PL_INDEXED ? PL_TILE : 1];
  u32 counts[PL_WARPS][PL_RADIX];
  pl_count sums[PL_WARPS];
};

// In a very short row an element's place is the number that precede it. An item is `piece` rows.
PL_FUNCTION void pl_rank_rows(const pl_arguments *self, i64 item) {
  PL_TEAMS pl_key keys[PL_GPU_BATCH];
  const i64 first_row = item * self->piece, start = first_row * self->length;
  const i32 length = (i32)self->length;
  const i32 size = (i32)PL_LEAST(self->piece, self->rows - first_row) * length;
  const pl_sample *from = (const pl_sample *)self->from + start;
  PL_SHARE(i, size) keys[i] = pl_key_of(from[i], pl_flip(self));
  PL_MEET();
  PL_SHARE(i, size) {
    const i32 column = (i32)((u32)i % (u32)length), row = i - column;
    const pl_key key = keys[i];
    i32 place = row;
    for (i32 j = 0; j < length; j++)
      place += (keys[row + j] < key) | ((keys[row + j] == key) & (j < column));
    ((pl_sample *)self->sorted)[start + place] = from[i];
    if (PL_INDEXED) self->order[start + place] = column + 1;
  }
}

// The sum over the threads before this one.
PL_FUNCTION pl_count pl_sum_before(pl_tile &tile, pl_count own) {
  pl_count sum = own;
  PL_REPEAT(step, 5) {
    const pl_count lower = __shfl_up_sync(~0u, sum, 1 << step);
    if (PL_LANE >= 1 << step) sum += lower;
  }
  if (PL_LANE == 31) tile.sums[PL_WARP] = sum;
  PL_MEET();
  PL_REPEAT(warp, PL_WARPS - 1) sum += warp < PL_WARP ? tile.sums[warp] : 0;
  return sum - own;
}

// The lanes that agree with this one on a bit of their digits.
PL_FUNCTION u32 pl_agreeing(u32 digit, u32 bit) {
#ifdef __CUDACC_RTC__ // which makes twice the instructions of the other form
  u32 lanes;
  asm volatile(
      "{\n\t.reg .pred p;\n\t.reg .b32 t;\n\tand.b32 t, %1, %2;\n\tsetp.ne.u32 p, t, 0;\n\t"
      "vote.sync.ballot.b32 %0, p, 0xffffffff;\n\t@!p not.b32 %0, %0;\n\t}"
      : "=r"(lanes)
      : "r"(digit), "r"(bit));
  return lanes;
#else
  const u32 lanes = __ballot_sync(~0u, digit & bit);
  return digit & bit ? lanes : ~lanes;
#endif
}

// The lanes with this digit. Votes are faster than the instruction that matches.
PL_FUNCTION u32 pl_peers(u32 digit) {
  u32 peers = ~0u;
  PL_REPEAT(bit, 8) peers &= pl_agreeing(digit, 1u << bit);
  return peers;
}

// A partial tile is filled up with elements that stay at its end.
PL_FUNCTION void pl_load(pl_sample (&values)[PL_EACH], const pl_sample *from, i32 size,
                         pl_key flip) {
  if (size == PL_TILE) {
    PL_REPEAT(i, PL_EACH) values[i] = from[PL_HELD(i)];
  } else {
    const pl_sample last = pl_value_of(PL_LAST_KEY, flip);
    PL_REPEAT(i, PL_EACH) values[i] = PL_HELD(i) < size ? from[PL_HELD(i)] : last;
  }
}

// Marks each element with its digit and, above that, how many of its warp's with that digit
// precede it. Returns how many in the tile have the thread's number as their digit.
PL_FUNCTION u32 pl_mark(pl_tile &tile, const pl_sample (&values)[PL_EACH], u32 (&marks)[PL_EACH],
                        pl_key flip, i32 digit) {
  u32 *counts = tile.counts[PL_WARP];
  PL_REPEAT(i, PL_RADIX / 32) counts[i * 32 + PL_LANE] = 0;
  PL_REPEAT(i, PL_EACH) {
    const u32 own = pl_digit_of(values[i], flip, digit), peers = pl_peers(own);
    __syncwarp();
    const u32 rank = counts[own] + __popc(peers & ((1u << PL_LANE) - 1));
    __syncwarp();
    if (peers >> PL_LANE == 1) counts[own] = rank + 1;
    marks[i] = rank * PL_RADIX + own;
  }
  PL_MEET();
  u32 total = 0;
  PL_REPEAT(warp, PL_WARPS) total += tile.counts[warp][PL_MEMBER];
  return total;
}

// Puts the values in the tile in order, and turns the marks into their places. Returns where the
// thread's digit starts.
PL_FUNCTION u32 pl_arrange(pl_tile &tile, const pl_sample (&values)[PL_EACH], u32 (&marks)[PL_EACH],
                           u32 total) {
  const u32 start = (u32)pl_sum_before(tile, total);
  u32 place = start;
  PL_REPEAT(warp, PL_WARPS) {
    const u32 count = tile.counts[warp][PL_MEMBER];
    tile.counts[warp][PL_MEMBER] = place;
    place += count;
  }
  PL_MEET();
  PL_REPEAT(i, PL_EACH) {
    marks[i] = tile.counts[PL_WARP][marks[i] % PL_RADIX] + marks[i] / PL_RADIX;
    tile.values[marks[i]] = values[i];
  }
  return start;
}

PL_FUNCTION void pl_sort_row(const pl_arguments *self, i64 row) {
  PL_TEAMS pl_tile tile;
  const i64 start = row * self->length;
  const pl_key flip = pl_flip(self);
  pl_sample values[PL_EACH];
  pl_index indices[PL_EACH];
  u32 marks[PL_EACH];
  pl_load(values, (const pl_sample *)self->from + start, (i32)self->length, flip);
  PL_REPEAT(i, PL_EACH) indices[i] = PL_HELD(i);
#pragma unroll 1
  for (i32 digit = 0; digit < PL_SIZE; digit++) {
    pl_arrange(tile, values, marks, pl_mark(tile, values, marks, flip, digit));
    if (PL_INDEXED)
      PL_REPEAT(i, PL_EACH) tile.indices[marks[i]] = indices[i];
    PL_MEET();
    PL_REPEAT(i, PL_EACH) values[i] = tile.values[PL_HELD(i)];
    if (PL_INDEXED)
      PL_REPEAT(i, PL_EACH) indices[i] = tile.indices[PL_HELD(i)];
  }
  PL_REPEAT(i, PL_EACH) {
    if (PL_HELD(i) >= self->length) continue;
    ((pl_sample *)self->sorted)[start + PL_HELD(i)] = values[i];
    if (PL_INDEXED) self->order[start + PL_HELD(i)] = (i64)indices[i] + 1;
  }
}

// ---- Long rows. The ledger has each row's counts for every digit, and then two tables of notes.

PL_FUNCTION pl_count *pl_row_counts(const pl_arguments *self, i64 row) {
  return (pl_count *)(self->ledger + 1) + row * PL_SIZE * PL_RADIX;
}

PL_FUNCTION void pl_count_piece(const pl_arguments *self, i64 item) {
  enum { AT_ONCE = 16 };
  PL_TEAMS u32 counts[PL_SIZE][PL_RADIX];
  const i64 row = item / self->pieces, first = item % self->pieces * self->piece;
  const pl_sample *from = (const pl_sample *)self->from + row * self->length;
  const i32 size = (i32)PL_LEAST(self->length - first, self->piece);
  const pl_key flip = pl_flip(self), model = pl_key_of(from[0], flip);
  pl_key varying = 0;
  PL_REPEAT(digit, PL_SIZE) counts[digit][PL_MEMBER] = 0;
  PL_MEET();
  from += first;
  for (i32 at = PL_MEMBER; at < size; at += AT_ONCE * PL_TEAM) {
    pl_sample values[AT_ONCE];
    PL_REPEAT(i, AT_ONCE) values[i] = from[PL_LEAST(at + i * PL_TEAM, size - 1)];
    PL_REPEAT(i, AT_ONCE) {
      if (at + i * PL_TEAM >= size) continue;
      varying |= pl_key_of(values[i], flip) ^ model;
      PL_REPEAT(digit, PL_SIZE) atomicAdd(&counts[digit][pl_digit_of(values[i], flip, digit)], 1u);
    }
  }
  PL_REPEAT(step, 5) varying |= __shfl_xor_sync(~0u, varying, 1 << step);
  if (PL_LANE == 0) atomicOr(&self->ledger->varying, (u64)varying);
  PL_MEET();
  PL_REPEAT(digit, PL_SIZE) {
    const pl_count count = counts[digit][PL_MEMBER];
    if (count) atomicAdd(pl_row_counts(self, row) + digit * PL_RADIX + PL_MEMBER, count);
  }
}

// A tile's note on a digit is 0, then its own count, and at last where the next tile's go.
#define PL_FINAL ((pl_count)1 << (8 * sizeof(pl_count) - 1))
#define PL_OWN (PL_FINAL >> 1)

// Adds up the notes before `note`, of which there are `earlier`. The row's first is only ever
// final.
PL_FUNCTION pl_count pl_look_back(const volatile pl_count *note, i64 earlier) {
  enum { AT_ONCE = 8 };
  pl_count sum = 0;
  for (;; note -= AT_ONCE * PL_RADIX, earlier -= AT_ONCE) {
    pl_count seen[AT_ONCE];
    PL_REPEAT(i, AT_ONCE) seen[i] = i < earlier ? note[-(i + 1) * PL_RADIX] : PL_FINAL;
    PL_REPEAT(i, AT_ONCE) {
      while (!seen[i]) seen[i] = note[-(i + 1) * PL_RADIX];
      sum += seen[i] & (PL_OWN - 1);
      if (seen[i] & PL_FINAL) return sum;
    }
  }
}

PL_FUNCTION void pl_store(const pl_tile &tile, const pl_pass &pass, const pl_count *shifts, i32 at,
                          pl_key flip, i32 digit) {
  const pl_sample value = tile.values[at];
  const pl_count place = shifts[pl_digit_of(value, flip, digit)] + at;
  pass.to[place] = value;
  if (PL_INDEXED) pl_put_index(&pass, place, tile.indices[at]);
}

PL_FUNCTION void pl_move_tile(const pl_arguments *self) {
  PL_TEAMS pl_tile tile;
  PL_TEAMS pl_count shifts[PL_RADIX]; // from a place in the tile to one in the row
  PL_TEAMS u32 ticket;                // a tile waits only for those that have started
  const i32 digit = self->digit;
  const u64 varying = self->ledger->varying;
  if (!pl_pass_of(self, varying, digit, 0, 0).is_needed) return;
  if (PL_MEMBER == 0) ticket = atomicAdd(&self->ledger->tickets[digit], 1u);
  PL_MEET();
  const i64 item = ticket, row = ticket / (u32)self->tiles, earlier = item - row * self->tiles;
  const pl_pass pass = pl_pass_of(self, varying, digit, row, row);
  const i64 first = earlier * PL_TILE;
  const i32 size = (i32)PL_LEAST(self->length - first, PL_TILE);
  const pl_key flip = pl_flip(self);
  pl_sample values[PL_EACH];
  u32 marks[PL_EACH];
  pl_load(values, pass.from + first, size, flip);

  // Passes take turns with the tables, and each clears the next one's.
  const i64 table = self->rows * self->tiles * PL_RADIX;
  pl_count *notes = pl_row_counts(self, self->rows) + item * PL_RADIX + PL_MEMBER;
  volatile pl_count *note = notes + (pass.earlier & 1) * table;
  notes[(~pass.earlier & 1) * table] = 0;
  pl_count before = 0;
  if (!earlier)
    before = pl_sum_before(tile, pl_row_counts(self, row)[digit * PL_RADIX + PL_MEMBER]);

  // A partial tile counts its filling too, but it is its row's last, so no tile reads its notes.
  const u32 total = pl_mark(tile, values, marks, flip, digit);
  *note = earlier ? PL_OWN | total : PL_FINAL | (before + total);
  const u32 start = pl_arrange(tile, values, marks, total);
  if (PL_INDEXED) {
    pl_index indices[PL_EACH];
    PL_REPEAT(i, PL_EACH) indices[i] = pl_index_at(&pass, first + PL_LEAST(PL_HELD(i), size - 1));
    PL_REPEAT(i, PL_EACH) tile.indices[marks[i]] = indices[i];
  }
  if (earlier) {
    before = pl_look_back(note, earlier);
    *note = PL_FINAL | (before + total);
  }
  shifts[PL_MEMBER] = before - start;
  PL_MEET();
  if (size == PL_TILE) {
    PL_REPEAT(i, PL_EACH) pl_store(tile, pass, shifts, i * PL_TEAM + PL_MEMBER, flip, digit);
  } else {
    PL_SHARE(at, size) pl_store(tile, pass, shifts, at, flip, digit);
  }
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 item, i64 last) {
  if constexpr (PL_STAGE == PL_SORT_SHORT) pl_rank_rows(self, item);
  if constexpr (PL_STAGE == PL_SORT_WHOLE) pl_sort_row(self, item);
  if constexpr (PL_STAGE == PL_SORT_COUNT) pl_count_piece(self, item);
  if constexpr (PL_STAGE == PL_SORT_MOVE) pl_move_tile(self);
}
