// An element's key: an unsigned integer that orders it. Both zeros have one key, and every NaN has
// the greatest.

#define PL_WIDE_KEYS (PL_FROM == 7 || PL_FROM == 8 || PL_FROM == 10)
#if PL_WIDE_KEYS
typedef u64 pl_key;
#else
typedef u32 pl_key;
#endif

#define PL_LAST_KEY ((pl_key) - 1 >> 8 * (sizeof(pl_key) - sizeof(pl_sample)))
#define PL_SIGN (PL_LAST_KEY ^ PL_LAST_KEY >> 1)
#define PL_BIAS ((pl_sample) - 1 < 0 ? PL_SIGN : 0)

typedef union {
  pl_key bits;
  pl_sample number;
} pl_float_bits;

// `flip` is 0 for a rising order, and PL_LAST_KEY for a falling one.
PL_FUNCTION pl_key pl_key_of(pl_sample value, pl_key flip) {
  if (!PL_IS_FLOAT(pl_sample)) return ((pl_key)value & PL_LAST_KEY) ^ PL_BIAS ^ flip;
  pl_float_bits own;
  own.number = value + 0; // which is never -0
  const pl_key key = own.bits ^ (-(own.bits >> (8 * PL_SIZE - 1)) | PL_SIGN) ^ flip;
  return value != value ? PL_LAST_KEY : key;
}

// An element with that key.
PL_FUNCTION pl_sample pl_value_of(pl_key key, pl_key flip) {
  key ^= flip;
  if (!PL_IS_FLOAT(pl_sample)) return (pl_sample)(key ^ PL_BIAS);
  pl_float_bits own;
  own.bits = key ^ (((key >> (8 * PL_SIZE - 1)) - 1) | PL_SIGN);
  return own.number;
}
