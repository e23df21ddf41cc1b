// A script reads pl_sample, computes in pl_real and writes pl_output.
//   PL_FROM, PL_TO: the first and last of those, numbered as in core/dtype.h

// Each type, with its least and greatest values and the float that holds it.
#define PL_TYPE_0(X) X(b8, 0, 1, f32)
#define PL_TYPE_1(X) X(i8, -128, 127, f32)
#define PL_TYPE_2(X) X(u8, 0, 255, f32)
#define PL_TYPE_3(X) X(i16, -32768, 32767, f32)
#define PL_TYPE_4(X) X(u16, 0, 65535, f32)
#define PL_TYPE_5(X) X(i32, -0x7fffffff - 1, 0x7fffffff, f64)
#define PL_TYPE_6(X) X(u32, 0, 0xffffffffu, f64)
#define PL_TYPE_7(X) X(i64, -0x7fffffffffffffffll - 1, 0x7fffffffffffffffll, f64)
#define PL_TYPE_8(X) X(u64, 0, 0xffffffffffffffffull, f64)
#define PL_TYPE_9(X) X(f32, 0, 0, f32)
#define PL_TYPE_10(X) X(f64, 0, 0, f64)
#define PL_TYPE(number) PL_TYPE_##number
#define PL_DESCRIBE(setting, X) PL_RESCAN(PL_TYPE setting)(X)
#define PL_RESCAN(text) text

#define PL_NAME_SAMPLE(T, low, high, F)                                                            \
  typedef T pl_sample;                                                                             \
  typedef F pl_real;
PL_DESCRIBE(PL_FROM, PL_NAME_SAMPLE)
#define PL_SIZE ((i32)sizeof(pl_sample))
#define PL_IS_FLOAT(T) ((T)0.5 != 0)

PL_LIBM(f32 fmaf(f32, f32, f32))
PL_LIBM(f64 fma(f64, f64, f64))
PL_LIBM(f64 rint(f64))
PL_LIBM(f64 sqrt(f64))

// a * b + c, which is fused unless the processor would have to emulate that.
#if PL_GPU || defined __FP_FAST_FMA
#define PL_MAD(a, b, c) (sizeof((a) * (b)) == 4 ? fmaf(a, b, c) : fma(a, b, c))
#else
#define PL_MAD(a, b, c) ((a) * (b) + (c))
#endif
PL_FUNCTION pl_real pl_mad(pl_real a, pl_real b, pl_real c) { return (pl_real)PL_MAD(a, b, c); }

// A small integer lies in the low bits of its sum with this. Conversions are slower, above all on
// a GPU.
#define PL_HOLDER 0x1.8p23f
typedef union {
  f32 number;
  i32 bits;
} pl_held;

PL_FUNCTION pl_real pl_widen(pl_sample sample) {
  if (!PL_GPU || PL_SIZE > 2) return (pl_real)sample;
  pl_held held = {PL_HOLDER};
  held.bits += (i32)sample;
  return held.number - PL_HOLDER;
}

#ifdef __CUDACC_RTC__
#define PL_HAS_BYTE_ROUNDING 1
PL_FUNCTION u32 pl_round_to_byte(f32 value) {
  u32 byte;
  asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(byte) : "f"(value));
  return byte;
}
#else
#define PL_HAS_BYTE_ROUNDING 0
#define pl_round_to_byte(value) 0
#endif

// Rounds to the nearest, and saturates. A mask is set from one half up. The bits of floats are in
// their order, and compilers clamp integers better.
#define PL_DEFINE_FINISH(T, low, high, F)                                                          \
  PL_FUNCTION T pl_finish(pl_real value) {                                                         \
    if (PL_IS_FLOAT(T)) return (T)value;                                                           \
    if (high == 1) return value >= 0.5f;                                                           \
    if (sizeof(pl_real) == 8) return PL_SATURATE(T, rint(value), low, high);                       \
    if (high == 255 && PL_HAS_BYTE_ROUNDING) return (T)pl_round_to_byte((f32)value);               \
    const pl_held zero = {PL_HOLDER}, held = {(f32)value + PL_HOLDER};                             \
    const i32 least = zero.bits + (i32)(low), most = zero.bits + (i32)(high);                      \
    const i32 raised = PL_MOST(held.bits, least);                                                  \
    const i32 kept = PL_LEAST(raised, most);                                                       \
    return (T)kept;                                                                                \
  }
PL_DESCRIBE(PL_TO, PL_DEFINE_FINISH)
