#include "core/dtype.h"

#include <math.h>
#include <string.h>

const pl_dtype_info pl_dtypes[PL_DTYPE_COUNT] = {
    [PL_BOOL] = {"bool", 1, PL_BOOLEAN, 0, 1},
    [PL_I8] = {"i8", 1, PL_SIGNED, INT8_MIN, INT8_MAX},
    [PL_U8] = {"u8", 1, PL_UNSIGNED, 0, UINT8_MAX},
    [PL_I16] = {"i16", 2, PL_SIGNED, INT16_MIN, INT16_MAX},
    [PL_U16] = {"u16", 2, PL_UNSIGNED, 0, UINT16_MAX},
    [PL_I32] = {"i32", 4, PL_SIGNED, INT32_MIN, INT32_MAX},
    [PL_U32] = {"u32", 4, PL_UNSIGNED, 0, UINT32_MAX},
    [PL_I64] = {"i64", 8, PL_SIGNED, INT64_MIN, INT64_MAX},
    [PL_U64] = {"u64", 8, PL_UNSIGNED, 0, UINT64_MAX},
    [PL_F32] = {"f32", 4, PL_FLOAT, 0, 0},
    [PL_F64] = {"f64", 8, PL_FLOAT, 0, 0},
};

static bool holds_all(pl_dtype wide, pl_dtype narrow) {
  const pl_dtype_info *w = &pl_dtypes[wide], *n = &pl_dtypes[narrow];
  if (pl_is_float(wide)) return wide == narrow || w->size > n->size;
  return !pl_is_float(narrow) && w->min <= n->min && w->max >= n->max;
}

pl_dtype pl_promote(pl_dtype a, pl_dtype b) {
  if (a == b) return a;
  for (pl_dtype type = a > b ? a : b; type < PL_F64; type++)
    if (holds_all(type, a) && holds_all(type, b)) return type;
  return PL_F64;
}

// Constant sizes make these single moves; a variable one would be a library call.
static void copy_element(void *to, const void *from, pl_dtype type) {
  switch (pl_dtype_size(type)) {
  case 1: memcpy(to, from, 1); break;
  case 2: memcpy(to, from, 2); break;
  case 4: memcpy(to, from, 4); break;
  default: memcpy(to, from, 8);
  }
}

pl_scalar pl_scalar_load(const void *element, pl_dtype type) {
  pl_scalar value = {};
  copy_element(&value, element, type);
  return value;
}

void pl_scalar_store(void *element, pl_dtype type, pl_scalar value) {
  copy_element(element, &value, type);
}

// For bool and every integer type but u64.
static int64_t as_i64(pl_scalar value, pl_dtype type) {
  switch (type) {
  case PL_I8: return value.i8;
  case PL_I16: return value.i16;
  case PL_I32: return value.i32;
  default: return value.i64;
  }
}

static double as_f64(pl_scalar value, pl_dtype type) {
  if (pl_is_float(type)) return type == PL_F32 ? value.f32 : value.f64;
  return type == PL_U64 ? (double)value.u64 : (double)as_i64(value, type);
}

static float as_f32(pl_scalar value, pl_dtype type) {
  if (pl_is_float(type)) return (float)as_f64(value, type);
  return type == PL_U64 ? (float)value.u64 : (float)as_i64(value, type);
}

static uint64_t saturate(pl_scalar value, pl_dtype from, const pl_dtype_info *to) {
  if (pl_is_float(from)) {
    double x = as_f64(value, from);
    if (isnan(x)) return 0;
    if (x <= (double)to->min) return (uint64_t)to->min;
    if (x >= (double)to->max) return to->max;
    return x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
  }
  int64_t x = as_i64(value, from);
  if (from != PL_U64 && x < 0) return (uint64_t)(x < to->min ? to->min : x);
  return (uint64_t)x > to->max ? to->max : (uint64_t)x;
}

pl_scalar pl_scalar_cast(pl_scalar value, pl_dtype from, pl_dtype to) {
  if (from == to) return value;
  pl_scalar result = {};
  switch (to) {
  case PL_BOOL: result.u8 = as_f64(value, from) != 0; break;
  case PL_F32: result.f32 = as_f32(value, from); break;
  case PL_F64: result.f64 = as_f64(value, from); break;
  default:
    result.u64 = saturate(value, from, &pl_dtypes[to]) & UINT64_MAX >> (64 - 8 * pl_dtype_size(to));
  }
  return result;
}

bool pl_scalar_fits(pl_scalar value, pl_dtype from, pl_dtype to) {
  if (from == to || to == PL_F64) return true;
  if (to == PL_F32) return isinf(as_f32(value, from)) == isinf(as_f64(value, from));
  const pl_dtype_info *range = &pl_dtypes[to];
  if (pl_is_float(from)) {
    double x = as_f64(value, from);
    return x == trunc(x) && x >= (double)range->min && x < (double)range->max + 1;
  }
  int64_t x = as_i64(value, from);
  return from != PL_U64 && x < 0 ? x >= range->min : (uint64_t)x <= range->max;
}

bool pl_scalar_swap(void *element, int size, pl_scalar *old, pl_scalar value) {
#define SWAP(member)                                                                               \
  __atomic_compare_exchange_n((typeof(old->member) *)element, &old->member, value.member, false,   \
                              __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
  return size == 1 ? SWAP(u8) : size == 2 ? SWAP(u16) : size == 4 ? SWAP(u32) : SWAP(u64);
#undef SWAP
}
