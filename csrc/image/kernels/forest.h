// Finds a mask's connected regions with a union-find whose nodes are its runs. A work item is a
// band of rows. A node's parent is never a later one, so a region's root is its first run.
// With marks of u8 the result is the mask of the regions that have a seed, and else their numbers.

#define PL_HAS_SEEDS (sizeof(pl_output) == 1)
enum { PL_GROUND = 0 }; // the node before all runs, and the root of all seeds

// ---- The union-find. Other teams change parents at any time, but an old one is still an ancestor.

#ifdef __CUDACC_RTC__
#define PL_PEEK(at) (*(at))
#define PL_POKE(at, value) (*(at) = (value))
#else
#define PL_PEEK(at) __atomic_load_n(at, __ATOMIC_RELAXED)
#define PL_POKE(at, value) __atomic_store_n(at, value, __ATOMIC_RELAXED)
#endif
#if PL_GPU
#define PL_SWAP atomicCAS
#else
#define PL_SWAP __sync_val_compare_and_swap
#endif

// Shortens the path on the way. The first steps need no test, and are nearly always enough.
PL_FUNCTION i32 pl_find_root(i32 *parents, i32 node) {
  i32 parent = PL_PEEK(parents + node);
  if (!PL_GPU) parent = PL_PEEK(parents + parent);
  for (i32 above; (above = PL_PEEK(parents + parent)) < parent; node = parent, parent = above)
    PL_POKE(parents + node, above);
  return parent;
}

PL_FUNCTION void pl_unite(i32 *parents, i32 node, i32 other, b8 is_alone) {
  for (;;) {
    const i32 a = pl_find_root(parents, node), b = pl_find_root(parents, other);
    const i32 later = PL_MOST(a, b), earlier = PL_LEAST(a, b);
    // A store is cheaper than a test that is hard to predict, but all bands share the ground.
    if (is_alone ? PL_HAS_SEEDS && later == PL_GROUND : a == b) return;
    if (is_alone) {
      parents[later] = parents[node] = earlier;
      return;
    }
    // Where another thread has just given it a parent, that one is still to be joined.
    node = PL_SWAP(parents + later, later, earlier), other = earlier;
    if (node == later) return;
  }
}

// ---- Bands

typedef struct {
  i32 index;
  i32 first, end; // its words
  i32 first_node;
} pl_band;

// All members make each round, so that they can meet in it.
#define PL_ROUNDS(i, first, end)                                                                   \
  for (i32 i = (first) + PL_MEMBER; i - PL_MEMBER < (end); i += PL_TEAM)

// Adds all members' values to `*sum`, and returns what that came to before this one's.
PL_FUNCTION i32 pl_add_in_turn(i32 *sum, i32 value) {
  i32 so_far = value, whole = value;
#if PL_GPU
  __shared__ i32 of_warp[PL_TEAM / 32];
  for (i32 gap = 1; gap < 32; gap *= 2) {
    const i32 below = __shfl_up_sync(~0u, so_far, gap);
    if (PL_MEMBER % 32 >= gap) so_far += below;
  }
  PL_MEET();
  if (PL_MEMBER % 32 == 31) of_warp[PL_MEMBER / 32] = so_far;
  PL_MEET();
  whole = 0;
  PL_REPEAT(warp, PL_TEAM / 32) {
    whole += of_warp[warp];
    if (warp < PL_MEMBER / 32) so_far += of_warp[warp];
  }
#endif
  *sum += whole;
  return *sum - whole + so_far - value;
}

typedef struct {
  i64 row, x;
  i32 count;
} pl_stretch;

PL_FUNCTION pl_stretch pl_stretch_of(const pl_arguments *self, i32 word) {
  const u32 row = (u32)word / (u32)self->across;
  const i64 x = (i64)(word - row * self->across) * PL_WORD;
  const pl_stretch stretch = {row, x, (i32)PL_LEAST(self->width - x, PL_WORD)};
  return stretch;
}

// ---- The passes

// Makes each run a region, apart from those with a seed.
PL_FUNCTION void pl_plant(const pl_arguments *self, pl_band band) {
  pl_word *words = (pl_word *)self->words;
  i32 next = band.first_node;
  if (PL_HAS_SEEDS && PL_MEMBER == 0) PL_POKE(self->parents + PL_GROUND, PL_GROUND);
  PL_ROUNDS(i, band.first, band.end) {
    pl_word word = {0, 0};
    pl_pixels seeds = 0;
    i32 goes_on = 0;
    if (i < band.end) {
      const pl_stretch at = pl_stretch_of(self, i);
      const u8 *marks = self->marks + at.row * self->pitch + at.x;
      word.bits = pl_pack(marks, at.count, 0);
      if (PL_HAS_SEEDS) seeds = pl_pack(marks, at.count, 1);
      if (at.x > 0) goes_on = marks[-1] & word.bits & 1;
    }
    const i32 runs = pl_count_bits(pl_starts(word.bits)) - goes_on;
    const i32 first = pl_add_in_turn(&next, runs);
    word.before = first - goes_on - 1;
    if (i < band.end) words[i] = word;
    for (i32 node = first; node < first + runs; node++) self->parents[node] = node;
    if (PL_HAS_SEEDS) PL_MEET();
    for (seeds = pl_starts(seeds); seeds; seeds &= seeds - 1)
      PL_POKE(self->parents + pl_latest_run(word, pl_up_to(seeds)), PL_GROUND);
  }
  if (PL_MEMBER == 0) self->ends[band.index] = next;
}

// Unites the runs of words [first, end) with those that they touch in the row above. Grafting only
// gives each run one of those as its parent, which on a GPU does most of the work with no search.
PL_FUNCTION void pl_link(const pl_arguments *self, i32 first, i32 end, pl_forest_pass pass) {
  const pl_word *words = (const pl_word *)self->words;
  const pl_pixels corners = -(pl_pixels)self->corners;
  for (i32 i = PL_MOST(first, self->across) + PL_MEMBER; i < end; i += PL_TEAM) {
    const pl_word lower = words[i], upper = words[i - self->across];
    pl_pixels after_lower = lower.bits << 1, after_upper = upper.bits << 1;
    if ((u32)i % (u32)self->across > 0) {
      after_lower |= words[i - 1].bits >> (PL_WORD - 1);
      after_upper |= words[i - self->across - 1].bits >> (PL_WORD - 1);
    }
    // Two runs first meet where the later one starts.
    pl_pixels meetings = (lower.bits & ~after_lower & (upper.bits | (after_upper & corners))) |
                         (upper.bits & ~after_upper & (lower.bits | (after_lower & corners)));
    for (; meetings; meetings &= meetings - 1) {
      const i32 node = pl_latest_run(lower, pl_up_to(meetings));
      const i32 above = pl_latest_run(upper, pl_up_to(meetings));
      if (pass != PL_GRAFT)
        pl_unite(self->parents, node, above, pass == PL_PLANT);
      else if (!PL_HAS_SEEDS || PL_PEEK(self->parents + node) != PL_GROUND)
        PL_POKE(self->parents + node, above);
    }
  }
}

// Each thread tells the others how far it has come, so even a long chain takes few steps.
PL_FUNCTION void pl_flatten(const pl_arguments *self, pl_band band) {
  volatile i32 *parents = self->parents;
  const i32 end = self->ends[band.index];
  for (i32 node = band.first_node + PL_MEMBER; node < end; node += PL_TEAM)
    for (i32 parent = PL_PEEK(parents + node), above; (above = PL_PEEK(parents + parent)) < parent;)
      PL_POKE(parents + node, parent = above);
}

PL_FUNCTION void pl_count_roots(const pl_arguments *self, pl_band band) {
  const i32 *parents = self->parents + band.first_node;
  const i32 nodes = self->ends[band.index] - band.first_node;
  i32 own = 0, roots = 0;
  PL_SHARE(i, nodes) own += parents[i] == band.first_node + i;
  pl_add_in_turn(&roots, own);
  if (PL_MEMBER == 0) self->roots[band.index] = roots;
}

// The last band leaves the count of all regions as the ground's number.
PL_FUNCTION void pl_number_roots(const pl_arguments *self, pl_band band) {
  const i32 end = self->ends[band.index];
  i32 own = 0, count = 0;
  PL_SHARE(i, band.index) own += self->roots[i];
  pl_add_in_turn(&count, own);
  PL_ROUNDS(node, band.first_node, end) {
    const i32 before = pl_add_in_turn(&count, node < end && self->parents[node] == node);
    if (node < end) self->numbers[node] = before + 1;
  }
  if (band.index == self->bands - 1 && PL_MEMBER == 0) self->numbers[PL_GROUND] = count;
}

PL_FUNCTION void pl_number_runs(const pl_arguments *self, pl_band band) {
  const i32 end = self->ends[band.index];
  for (i32 node = band.first_node + PL_MEMBER; node < end; node += PL_TEAM) {
    const i32 root = pl_find_root(self->parents, node);
    PL_POKE(self->parents + node, root);
    PL_POKE(self->numbers + node, PL_HAS_SEEDS ? root == PL_GROUND : PL_PEEK(self->numbers + root));
  }
}

PL_FUNCTION void pl_paint(const pl_arguments *self, pl_band band) {
  const pl_word *words = (const pl_word *)self->words;
  PL_ROUNDS(i, band.first, band.end) {
    const pl_stretch at = pl_stretch_of(self, i);
    pl_output *to = (pl_output *)self->output + at.row * self->width + at.x;
#if PL_GPU
    // Each thread finds a word's place, and then its warp writes the words in turn.
    __shared__ struct alignas(16) {
      pl_word word;
      pl_output *to;
    } turn[PL_TEAM];
    __shared__ i32 count[PL_TEAM];
    PL_MEET();
    turn[PL_MEMBER] = {words[PL_LEAST(i, band.end - 1)], to};
    count[PL_MEMBER] = i < band.end ? at.count : 0;
    PL_MEET();
    const i32 x = PL_MEMBER % 32;
    for (i32 k = PL_MEMBER / 32; k < PL_TEAM; k += 8 * PL_TEAM / 32) {
      pl_output number[8]; // all are fetched before any is stored
      PL_REPEAT(j, 8) number[j] = pl_number_at(turn[k + j * PL_TEAM / 32].word, x, self->numbers);
      PL_REPEAT(j, 8)
        if (x < count[k + j * PL_TEAM / 32]) turn[k + j * PL_TEAM / 32].to[x] = number[j];
    }
#else
    pl_unpack(to, at.count, words[i], self->numbers);
#endif
  }
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  for (i32 index = (i32)first; index < last; index++) {
    const i32 start = index * self->band, end = PL_LEAST(start + self->band, self->total);
    const pl_band band = {index, start, end, PL_GROUND + 1 + start * (PL_WORD / 2)};
    // One thread has a band to itself until bands are linked, and needs no atomics for it.
    const i32 inside = PL_GPU ? end : start + self->across;
    switch (self->pass) {
    case PL_PLANT:
      pl_plant(self, band);
      if (!PL_GPU) pl_link(self, inside, end, PL_PLANT);
      break;
    case PL_GRAFT: pl_link(self, start, end, PL_GRAFT); break;
    case PL_FLATTEN: pl_flatten(self, band); break;
    case PL_LINK: pl_link(self, start, inside, PL_LINK); break;
    case PL_COUNT_ROOTS: pl_count_roots(self, band); break;
    case PL_NUMBER_ROOTS: pl_number_roots(self, band); break;
    default: pl_number_runs(self, band); pl_paint(self, band);
    }
  }
}
