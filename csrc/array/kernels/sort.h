// What the sorts of both devices share. All but short rows take a radix sort, from the lowest byte
// up.
//   PL_STAGE: the kernel, as in sort_plan.h
//   PL_INDEXED: whether the order is wanted too
//   PL_LONG: whether a row has 2^30 elements or more

#if PL_LONG
typedef u64 pl_count;
#else
typedef u32 pl_count;
#endif
#if PL_GPU
typedef pl_count pl_index;
#else
typedef pl_count __attribute__((may_alias)) pl_index;
#endif

PL_FUNCTION pl_key pl_flip(const pl_arguments *self) { return self->descending ? PL_LAST_KEY : 0; }

PL_FUNCTION u32 pl_digit_of(pl_sample value, pl_key flip, i32 digit) {
  return (u32)(pl_key_of(value, flip) >> 8 * digit) & (PL_RADIX - 1);
}

// A pass moves a row by one digit. Digits in which no keys differ have none, so the buffers take
// turns in whichever way ends in the result. The order's own memory is a buffer of indices.
typedef struct {
  const pl_sample *from;
  pl_sample *to;
  const pl_index *from_indices;
  pl_index *to_indices;
  i64 *order;
  i32 is_needed, earlier, later; // the last two count other passes
} pl_pass;

// `spare_row` says which part of the spare buffers to use.
PL_FUNCTION pl_pass pl_pass_of(const pl_arguments *self, u64 varying, i32 digit, i64 row,
                               i64 spare_row) {
  pl_pass pass = {0};
  PL_REPEAT(other, PL_SIZE) {
    const i32 is_needed = varying ? (varying >> 8 * other & (PL_RADIX - 1)) != 0 : other == 0;
    pass.is_needed |= is_needed & (other == digit);
    pass.earlier += is_needed & (other < digit);
    pass.later += is_needed & (other > digit);
  }
  const i64 start = row * self->length, spare_start = spare_row * self->length;
  pl_sample *own = (pl_sample *)self->sorted + start;
  pl_sample *spare = (pl_sample *)self->spare + spare_start;
  const i32 is_odd = pass.later & 1;
  pass.from = !pass.earlier ? (const pl_sample *)self->from + start : is_odd ? own : spare;
  pass.to = is_odd ? spare : own;
  if (!PL_INDEXED) return pass;
  pl_index *spare_indices = (pl_index *)self->spare_indices + spare_start;
  pass.order = self->order + start;
  pass.from_indices = is_odd ? (pl_index *)pass.order : spare_indices;
  pass.to_indices = is_odd ? spare_indices : (pl_index *)pass.order;
  return pass;
}

PL_FUNCTION pl_index pl_index_at(const pl_pass *pass, i64 at) {
  return pass->earlier ? pass->from_indices[at] : (pl_index)at;
}

PL_FUNCTION void pl_put_index(const pl_pass *pass, i64 at, pl_index index) {
  if (pass->later)
    pass->to_indices[at] = index;
  else
    pass->order[at] = (i64)index + 1;
}
