// Filters that pick one sample of the window.
#include "image/pass.h"

#include "core/util.h"

static pl_value pick(pl_pass *pass, pl_op op, pl_value a, pl_value b) {
  return pl_ir_apply(pass->ir, op, (const pl_value[]){a, b});
}

static pl_value take_nan(pl_pass *pass, pl_value so_far, pl_value sample, pl_value place,
                         pl_value given) {
  return PL_EMIT(pass->ir, WHERE, PL_EMIT(pass->ir, ISNAN, sample), sample, so_far);
}

// Looking for NaN once a sample is cheaper than at each comparison.
static pl_value unless_nan(pl_pass *pass, pl_value picked) {
  return pl_is_float(pass->type) ? pl_sweep(pass, picked, take_nan, 0) : picked;
}

static pl_value take_extreme(pl_pass *pass, pl_value so_far, pl_value sample, pl_value place,
                             pl_value given) {
  return pick(pass, (pl_op)pass->recipe->detail[0], so_far, sample);
}

static pl_value extreme(pl_pass *pass) {
  return unless_nan(pass, pl_sweep(pass, pl_pass_sample(pass, 0, 0), take_extreme, 0));
}

static pl_status extreme_along_axis(pl_array *out, pl_array *input, const pl_filtering *how,
                                    pl_extent size, bool is_last, const void *op) {
  pl_recipe recipe = {extreme, size, input->dtype, input->dtype, .detail = {*(const pl_op *)op}};
  return pl_run_pass(out, input, how, &recipe, nullptr, nullptr);
}

pl_status pl_erode(pl_array *out, const pl_filtering *how, pl_extent size) {
  return pl_separate(out, how, size, extreme_along_axis, &(pl_op){PL_OP_LESSER});
}

pl_status pl_dilate(pl_array *out, const pl_filtering *how, pl_extent size) {
  size.mirrored = true; // so that it undoes an erosion of an even size
  return pl_separate(out, how, size, extreme_along_axis, &(pl_op){PL_OP_GREATER});
}

// ---- The median of a small window, by a network that sorts each column and merges the columns.
// Neighbouring pixels then do much of the same work, which a compiler finds and does once.

enum { MOST_IN_NETWORK = 49 };

typedef struct {
  int count;
  pl_value value[MOST_IN_NETWORK];
} list;

static list every_second(const list *all, int first) {
  list some;
  some.count = 0;
  for (int i = first; i < all->count; i += 2) some.value[some.count++] = all->value[i];
  return some;
}

static void append_in_order(pl_pass *pass, list *to, pl_value a, pl_value b) {
  to->value[to->count++] = pick(pass, PL_OP_LESSER, a, b);
  to->value[to->count++] = pick(pass, PL_OP_GREATER, a, b);
}

// Batcher's odd-even merge, which works for any two lengths.
static list merge(pl_pass *pass, list a, list b) {
  if (a.count == 0 || b.count == 0) return a.count ? a : b;
  list both;
  both.count = 0;
  if (a.count == 1 && b.count == 1) {
    append_in_order(pass, &both, a.value[0], b.value[0]);
    return both;
  }
  list even = merge(pass, every_second(&a, 0), every_second(&b, 0));
  list odd = merge(pass, every_second(&a, 1), every_second(&b, 1));
  both.value[both.count++] = even.value[0];
  for (int i = 0; both.count < a.count + b.count; i++) {
    if (i < odd.count && i + 1 < even.count)
      append_in_order(pass, &both, odd.value[i], even.value[i + 1]);
    else
      both.value[both.count++] = i < odd.count ? odd.value[i] : even.value[i + 1];
  }
  return both;
}

// The samples of a part of the window, in order.
static list sort(pl_pass *pass, int row, int rows, int column, int columns) {
  if (rows * columns == 1) return (list){1, {pl_pass_sample(pass, row, column)}};
  int half = 1;
  while (2 * half < (columns > 1 ? columns : rows)) half *= 2;
  list first = sort(pass, row, columns > 1 ? rows : half, column, columns > 1 ? half : 1);
  return merge(pass, first,
               columns > 1 ? sort(pass, row, rows, column + half, columns - half)
                           : sort(pass, row + half, rows - half, column, 1));
}

static pl_value middle_of_three(pl_pass *pass, const pl_value value[3]) {
  pl_value low = pick(pass, PL_OP_LESSER, value[0], value[1]);
  pl_value high = pick(pass, PL_OP_GREATER, value[0], value[1]);
  return pick(pass, PL_OP_GREATER, low, pick(pass, PL_OP_LESSER, high, value[2]));
}

// Of nine, only the greatest low, the middle middle and the least high can be the median.
static pl_value median_of_nine(pl_pass *pass) {
  list column = sort(pass, 0, 3, 0, 1);
  pl_value left[3] = {column.value[0], 0, column.value[2]}, middles[3] = {column.value[1]};
  for (int i = 1; i < 3; i++) {
    column = sort(pass, 0, 3, i, 1);
    left[0] = pick(pass, PL_OP_GREATER, left[0], column.value[0]);
    left[2] = pick(pass, PL_OP_LESSER, left[2], column.value[2]);
    middles[i] = column.value[1];
  }
  left[1] = middle_of_three(pass, middles);
  return middle_of_three(pass, left);
}

// ---- The median of a large window, a bit at a time: it is the greatest value that more than half
// of the samples reach.

static pl_dtype unsigned_type(int size) {
  return size == 1 ? PL_U8 : size == 2 ? PL_U16 : size == 4 ? PL_U32 : PL_U64;
}

static pl_value value_at_rank(pl_pass *pass, pl_value rank, pl_value top_bit) {
  pl_ir *ir = pass->ir;
  if (pl_is_float(pass->type)) return PL_FORM(ir, AT_RANK, pass->type, 0, rank);
  if (pl_dtypes[pass->type].kind == PL_SIGNED) rank = PL_EMIT(ir, XOR, rank, top_bit);
  return PL_FORM(ir, CONVERT, pass->type, 0, rank);
}

static pl_value count_if_reaches(pl_pass *pass, pl_value so_far, pl_value sample, pl_value place,
                                 pl_value level) {
  pl_ir *ir = pass->ir;
  pl_value reaches = PL_EMIT(ir, GE, sample, level);
  return PL_EMIT(ir, ADD, so_far, PL_FORM(ir, CONVERT, pl_ir_type(ir, so_far), 0, reaches));
}

static pl_value bisect(pl_pass *pass, int samples) {
  pl_ir *ir = pass->ir;
  int size = pl_dtype_size(pass->type), bits = pass->type == PL_BOOL ? 1 : 8 * size;
  pl_dtype ranks = unsigned_type(size),
           counts = unsigned_type((int)pl_max(size, 1 + (samples > 255)));
  pl_value top_bit = pl_ir_constant(ir, ranks, (pl_scalar){.u64 = UINT64_C(1) << (bits - 1)});
  pl_value found = PL_FORM(ir, VARIABLE, ranks, 0, 0);
  PL_FORM(ir, SET, ranks, 0, found, pl_ir_number(ir, ranks, 0));
  pl_value from = pl_pass_integer(pass, 0), step = pl_pass_integer(pass, 1);
  pl_value last = pl_pass_integer(pass, bits - 1);
  pl_value round = PL_FORM(ir, CONVERT, ranks, 0, PL_FORM(ir, FOR, PL_I32, 0, from, last, step));
  pl_value so_far = PL_FORM(ir, GET, ranks, 0, found);
  pl_value guess = PL_EMIT(ir, OR, so_far, PL_EMIT(ir, PLAIN_SHR, top_bit, round));
  pl_value level = value_at_rank(pass, guess, top_bit);
  pl_value count = pl_sweep(pass, pl_ir_number(ir, counts, 0), count_if_reaches, level);
  int enough = samples - samples / 2;
  pl_value holds = PL_EMIT(ir, GE, count, pl_ir_number(ir, counts, enough));
  PL_FORM(ir, SET, ranks, 0, found, PL_EMIT(ir, WHERE, holds, guess, so_far));
  PL_FORM(ir, END_FOR, PL_I32, 0, 0);
  return value_at_rank(pass, PL_FORM(ir, GET, ranks, 0, found), top_bit);
}

static pl_value median(pl_pass *pass) {
  int samples = pass->rows * pass->columns;
  if (samples > MOST_IN_NETWORK) return unless_nan(pass, bisect(pass, samples));
  if (pass->rows == 3 && pass->columns == 3) return unless_nan(pass, median_of_nine(pass));
  return unless_nan(pass, sort(pass, 0, pass->rows, 0, pass->columns).value[samples / 2]);
}

pl_status pl_median(pl_array *out, const pl_filtering *how, pl_extent size) {
  pl_recipe recipe = {median, size, how->image->dtype, .result = how->image->dtype};
  return pl_run_pass(out, how->image, how, &recipe, nullptr, nullptr);
}
