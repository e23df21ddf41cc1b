// Binary searches, of which a thread makes several in step, so that their loads overlap.
//   PL_FROM: the values' type, in which they are compared; PL_TO: the list's
//   PL_RIGHT: whether a value goes after its equals

#define PL_NAME_ENTRY(T, low, high, F) typedef T pl_entry;
PL_DESCRIBE(PL_TO, PL_NAME_ENTRY)

enum { PL_AT_ONCE = PL_GPU ? 4 : 16 };

PL_FUNCTION i64 pl_goes_after(const pl_entry *entry, pl_key key) {
  const pl_key own = pl_key_of((pl_sample)*entry, 0);
  return PL_RIGHT ? own <= key : own < key;
}

PL_FUNCTION void pl_search(const pl_arguments *self, i64 first) {
  const pl_entry *list = (const pl_entry *)self->list;
  pl_key keys[PL_AT_ONCE];
  i64 low[PL_AT_ONCE];
  PL_REPEAT(i, PL_AT_ONCE) {
    const i64 at = PL_LEAST(first + i * PL_TEAM, self->count - 1);
    keys[i] = pl_key_of(((const pl_sample *)self->values)[at], 0);
    low[i] = 0;
  }
  for (i64 left = self->length; left > 1; left -= left / 2) {
    const i64 half = left / 2;
    PL_REPEAT(i, PL_AT_ONCE)
      low[i] += half & -pl_goes_after(list + (low[i] + half - 1) * self->stride, keys[i]);
  }
  PL_REPEAT(i, PL_AT_ONCE) {
    const i64 place = low[i] + 1 + pl_goes_after(list + low[i] * self->stride, keys[i]);
    if (first + i * PL_TEAM < self->count) self->places[first + i * PL_TEAM] = place;
  }
}

// The CPU compares numbers sooner than it makes keys of them. A NaN in the list comes after them
// as it should. Returns whether all the values were numbers.
PL_FUNCTION i32 pl_search_numbers(const pl_arguments *self, i64 first) {
  enum { AT_ONCE = 8 }; // whose places stay in registers
  const pl_entry *list = (const pl_entry *)self->list;
  const pl_sample *values = (const pl_sample *)self->values + first;
  i32 has_nan = 0;
  for (i32 start = 0; start < PL_AT_ONCE; start += AT_ONCE) {
    i64 low[AT_ONCE] = {0};
    for (i64 left = self->length + 1; left > 1; left -= left / 2) {
      const i64 half = left / 2;
      PL_REPEAT(i, AT_ONCE) {
        const pl_sample entry = (pl_sample)list[low[i] + half - 1], value = values[start + i];
        low[i] += half & -(i64)(PL_RIGHT ? entry <= value : entry < value);
      }
    }
    PL_REPEAT(i, AT_ONCE) {
      self->places[first + start + i] = low[i] + 1;
      has_nan |= values[start + i] != values[start + i];
    }
  }
  return !has_nan;
}

PL_FUNCTION void pl_work(const pl_arguments *self, i64 first, i64 last) {
  const i64 end = PL_LEAST(last * PL_ITEM_VALUES, self->count);
  for (i64 at = first * PL_ITEM_VALUES + PL_MEMBER; at < end; at += PL_AT_ONCE * PL_TEAM) {
    const i32 is_plain = !PL_GPU && self->stride == 1 && at + PL_AT_ONCE <= end;
    if (!is_plain || !pl_search_numbers(self, at)) pl_search(self, at);
  }
}
