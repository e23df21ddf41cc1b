// a:bincount()
#include "array/expression.h"
#include "array/histogram.h"
#include "array/reduce.h"
#include "array/selection.h"
#include "bind/context.h"

static pl_scalar extreme_of(lua_State *L, pl_array *array, pl_reducer reducer) {
  pl_reduction how = {reducer, .axes = (1U << array->layout.shape.ndim) - 1};
  pl_scalar value;
  pl_dtype type;
  PL_CALL(L, array->device, pl_array_total(array, &how, &value, &type));
  return pl_scalar_cast(value, type, reducer == PL_MIN ? PL_I64 : PL_U64);
}

// How many bins the elements need. Read as unsigned, a negative one is greater than all others.
static int64_t count_bins(lua_State *L, pl_array *array) {
  if (pl_array_size(array) == 0) return 0;
  PL_CALL(L, array->device, pl_array_eval(array));
  pl_array bits = *array;
  if (pl_dtypes[bits.dtype].kind == PL_SIGNED) bits.dtype++;
  static_assert(PL_I8 + 1 == PL_U8 && PL_I16 + 1 == PL_U16 && PL_I32 + 1 == PL_U32 &&
                PL_I64 + 1 == PL_U64);
  unsigned long long greatest = extreme_of(L, &bits, PL_MAX).u64;
  if (greatest > pl_dtypes[array->dtype].max)
    pl_error(L, "bincount: expected elements from 0 to 2^30 - 1, got %lld",
             (long long)extreme_of(L, array, PL_MIN).i64);
  if (greatest >= PL_MAX_BINS)
    pl_error(L, "bincount: expected elements from 0 to 2^30 - 1, got %llu", greatest);
  return (int64_t)greatest + 1;
}

static int64_t opt_least_bins(lua_State *L) {
  if (!pl_push_option(L, 2, "minlength")) return 0;
  lua_Integer least = pl_check_integer(L, -1, "minlength");
  if (least < 0 || least > PL_MAX_BINS)
    pl_expected(L, -1, "minlength", "a whole number from 0 to 2^30");
  return least;
}

static pl_array *opt_weights(lua_State *L, const pl_array *array) {
  if (!pl_push_option(L, 2, "weights")) return nullptr;
  pl_array *weights = pl_check_array(L, -1, "weights");
  pl_check(L, pl_same_device(array->device, weights->device));
  if (!pl_shape_equal(&array->layout.shape, &weights->layout.shape))
    pl_error(L, "weights: expected the shape %s, got %s",
             pl_shape_format(&array->layout.shape).text,
             pl_shape_format(&weights->layout.shape).text);
  return weights;
}

static pl_status add_weights(pl_array *sums, pl_array *array, pl_array *weights) {
  pl_array narrow = {}, indices = {};
  PL_TRY(pl_array_cast(&narrow, array, PL_I32));
  pl_operand operands[] = {{.array = &narrow}, {nullptr, PL_I64, {.i64 = 1}}};
  pl_status status = pl_array_apply(&indices, PL_OP_ADD, operands, nullptr);
  if (status == PL_OK) status = pl_array_scatter_add(sums, &indices, weights);
  pl_array_release(&narrow);
  pl_array_release(&indices);
  return status;
}

static pl_status count(pl_array *out, pl_array *array, pl_array *weights, int64_t bins) {
  if (!weights && bins > 0)
    return pl_array_histogram(out, array, &(pl_binning){bins, .high = (double)bins});
  PL_TRY(pl_array_new(out, array->device, weights ? PL_F64 : PL_I64, &(pl_shape){1, {bins}}));
  pl_status status = pl_array_fill(out, (pl_scalar){});
  if (status == PL_OK && bins > 0) status = add_weights(out, array, weights);
  if (status != PL_OK) pl_array_release(out);
  return status;
}

// (array [, options])
int pl_bincount(lua_State *L) {
  lua_settop(L, 2);
  pl_array *array = pl_test_array(L, 1);
  if (!array || pl_is_float(array->dtype)) pl_expected(L, 1, "bincount", "an array of integers");
  pl_check_options(L, 2, (const char *const[]){"weights", "minlength", nullptr});
  int64_t least = opt_least_bins(L);
  pl_array *weights = opt_weights(L, array);
  int64_t bins = pl_max(count_bins(L, array), least);
  pl_array *out = pl_push_array(L);
  PL_CALL(L, array->device, count(out, array, weights, bins));
  return 1;
}
