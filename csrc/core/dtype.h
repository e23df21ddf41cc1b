// Element types, and single values of them.
#pragma once

#include <stdint.h>

typedef enum {
  PL_BOOL,
  PL_I8,
  PL_U8,
  PL_I16,
  PL_U16,
  PL_I32,
  PL_U32,
  PL_I64,
  PL_U64,
  PL_F32,
  PL_F64,
  PL_DTYPE_COUNT
} pl_dtype;

typedef enum { PL_BOOLEAN, PL_SIGNED, PL_UNSIGNED, PL_FLOAT } pl_kind;

typedef struct {
  const char *name;
  int size;
  pl_kind kind;
  int64_t min; // min and max are those of bool and the integer types
  uint64_t max;
} pl_dtype_info;

extern const pl_dtype_info pl_dtypes[PL_DTYPE_COUNT];

static inline const char *pl_dtype_name(pl_dtype type) { return pl_dtypes[type].name; }
static inline int pl_dtype_size(pl_dtype type) { return pl_dtypes[type].size; }
static inline bool pl_is_float(pl_dtype type) { return type >= PL_F32; }
static inline bool pl_is_integer(pl_dtype type) { return type > PL_BOOL && type < PL_F32; }

// The smallest type that holds both, as NumPy chooses it.
pl_dtype pl_promote(pl_dtype a, pl_dtype b);

// One value. Its first bytes are the element as memory holds it, and the rest are zero.
typedef union {
  uint64_t u64;
  int64_t i64;
  uint32_t u32;
  int32_t i32;
  uint16_t u16;
  int16_t i16;
  uint8_t u8; // also bool, as 0 or 1
  int8_t i8;
  float f32;
  double f64;
} pl_scalar;

pl_scalar pl_scalar_load(const void *element, pl_dtype type);
void pl_scalar_store(void *element, pl_dtype type, pl_scalar value);

// Conversion to an integer type truncates and saturates, and NaN gives 0.
pl_scalar pl_scalar_cast(pl_scalar value, pl_dtype from, pl_dtype to);

// Whether `to` holds the value: exactly for bool and integers, without overflow for floats.
bool pl_scalar_fits(pl_scalar value, pl_dtype from, pl_dtype to);

// Atomically stores `value` if the element is still `*old`, and otherwise puts what it is there.
bool pl_scalar_swap(void *element, int size, pl_scalar *old, pl_scalar value);
