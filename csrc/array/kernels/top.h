// A row's first k elements lie in the k runs whose own best come first, so only those are sorted.
//   PL_STAGE: the kernel, as in top_plan.h

enum { PL_CREW = PL_GPU && PL_STAGE == PL_FIND_BESTS ? 32 : 1 }; // the threads that share an output

PL_FUNCTION void pl_find_best(const pl_arguments *self, i64 at, pl_key flip) {
  const i64 start = at % self->runs << self->shift;
  const pl_sample *run = (const pl_sample *)self->from + at / self->runs * self->length + start;
  const i32 size = (i32)PL_LEAST(self->length - start, 1 << self->shift);
  pl_key best = PL_LAST_KEY;
  PL_UNROLLED_BY_4 for (i32 i = PL_MEMBER % PL_CREW; i < size; i += PL_CREW) {
    const pl_key key = pl_key_of(run[i], flip);
    best = PL_LEAST(best, key);
  }
#if PL_GPU
  PL_REPEAT(step, 5) {
    const pl_key other = __shfl_xor_sync(~0u, best, 1 << step);
    best = PL_LEAST(best, other);
  }
#endif
  if (PL_MEMBER % PL_CREW == 0) ((pl_sample *)self->to)[at] = pl_value_of(best, flip);
}

// Where in its row a gathered element is from. `at` counts through all rows.
PL_FUNCTION i64 pl_origin(const pl_arguments *self, i64 at) {
  return ((self->chosen[at >> self->shift] - 1) << self->shift) + (at & ((1 << self->shift) - 1));
}

// A row's last run is filled up with elements that stay at the end.
PL_FUNCTION void pl_gather(const pl_arguments *self, i64 at, pl_key flip) {
  const pl_sample *row =
      (const pl_sample *)self->from + (at >> self->shift) / self->k * self->length;
  const i64 origin = pl_origin(self, at);
  ((pl_sample *)self->to)[at] =
      origin < self->length ? row[origin] : pl_value_of(PL_LAST_KEY, flip);
}

PL_FUNCTION void pl_find_index(const pl_arguments *self, i64 at) {
  const i64 start = at / self->k * self->k << self->shift;
  const i64 gathered = ((const i64 *)self->from)[start + at % self->k] - 1;
  ((i64 *)self->to)[at] = pl_origin(self, start + gathered) + 1;
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  const pl_key flip = self->descending ? PL_LAST_KEY : 0;
  const i64 end = PL_LEAST(last * self->per_item, self->outputs);
  for (i64 at = first * self->per_item + PL_MEMBER / PL_CREW; at < end; at += PL_TEAM / PL_CREW) {
    if (PL_STAGE == PL_FIND_BESTS) pl_find_best(self, at, flip);
    if (PL_STAGE == PL_GATHER_RUNS) pl_gather(self, at, flip);
    if (PL_STAGE == PL_FIND_INDICES) pl_find_index(self, at);
  }
}
