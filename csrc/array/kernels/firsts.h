// Marks each element whose key is not that of the one before it.

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  const pl_sample *sorted = (const pl_sample *)self->sorted;
  const i64 end = PL_LEAST(last * PL_ITEM_MARKS, self->size);
  i64 start = first * PL_ITEM_MARKS + PL_MEMBER;
  if (start == 0) self->marks[0] = 1, start = PL_TEAM;
  PL_VECTOR for (i64 at = start; at < end; at += PL_TEAM) self->marks[at] =
      pl_key_of(sorted[at], 0) != pl_key_of(sorted[at - 1], 0);
}
