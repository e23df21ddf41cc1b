// The rarer functions of CUDA C, and what the CPU cannot run. It follows intrinsics.h.
#define __CUDACC__ 1

// `asm` becomes this in users' code. The statement is dropped, and is an error only if reached.
#define PL_INLINE_PTX                                                                              \
  if (pl_stop("the CPU cannot run inline PTX; it needs a GPU", {}), true) {                        \
  } else                                                                                           \
    __asm__

// An attribute that keeps a number, and does nothing to a function that is inlined.
#undef __launch_bounds__
#define __launch_bounds__(threads, ...) __attribute__((patchable_function_entry(threads)))

#define PL_LACKS(name)                                                                             \
  template <class T = int, class... Arguments> T name(Arguments...) {                              \
    static_assert(!sizeof(T), "the CPU cannot run " #name "; it needs a GPU");                     \
  }
typedef unsigned long long cudaSurfaceObject_t;
PL_LACKS(tex3D)
PL_LACKS(tex2DLayered)
PL_LACKS(tex2DLod)
PL_LACKS(tex2Dgather)
PL_LACKS(texCubemap)
PL_LACKS(surf2Dread)
PL_LACKS(surf2Dwrite)

#define CUDART_PI_F 3.141592654f
#define CUDART_PI M_PI
#define CUDART_INF_F INFINITY
#define CUDART_INF HUGE_VAL
#define CUDART_NAN_F NAN
#define CUDART_NAN ((double)NAN)

#define __builtin_assume(test) ((void)0)
template <class T> inline T __ldlu(const T *address) { return *address; }
template <class T> inline T __ldcv(const T *address) { return *address; }
template <class T> inline void __stwb(T *address, pl_same<T> value) { *address = value; }
template <class T> inline void __stwt(T *address, pl_same<T> value) { *address = value; }

// ---- Integers

// The place of the nth set bit, counting up from `base`, or down if n is negative.
inline unsigned __fns(unsigned mask, unsigned base, int nth) {
  if (nth == 0) return mask >> base & 1 ? base : ~0u;
  for (int step = nth > 0 ? 1 : -1; base < 32; base += step)
    if (mask >> base & 1 && (nth -= step) == 0) return base;
  return ~0u;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return pl_join(low, high) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return pl_join(low, high) >> min(shift, 32u);
}

template <class Part> inline int pl_part(unsigned word, int i) {
  return Part(word >> 8 * sizeof(Part) * i);
}

#define PL_DOT(Word, Byte, Vector)                                                                 \
  inline Word __dp4a(Word a, Word b, Word sum) {                                                   \
    for (int i = 0; i < 4; i++) sum += pl_part<Byte>(a, i) * pl_part<Byte>(b, i);                  \
    return sum;                                                                                    \
  }                                                                                                \
  inline Word __dp4a(Vector a, Vector b, Word sum) {                                               \
    return __dp4a(pl_bits<Word>(a), pl_bits<Word>(b), sum);                                        \
  }
PL_DOT(int, int8_t, char4)
PL_DOT(unsigned, uint8_t, uchar4)

// These work on each byte, or each half, of a word.
#define PL_EACH_PART(name, Part, result)                                                           \
  inline unsigned name(unsigned x, unsigned y) {                                                   \
    constexpr int bits = 8 * sizeof(Part), ones = (1 << bits) - 1;                                 \
    [[maybe_unused]] constexpr int most = Part(-1) < 0 ? ones / 2 : ones, least = most - ones;     \
    unsigned word = 0;                                                                             \
    for (int i = 0; i < 32 / bits; i++) {                                                          \
      const int a = pl_part<Part>(x, i), b = pl_part<Part>(y, i);                                  \
      word |= unsigned((result) & ones) << bits * i;                                               \
    }                                                                                              \
    return word;                                                                                   \
  }
#define PL_UNSIGNED_PARTS(name, result)                                                            \
  PL_EACH_PART(name##4, uint8_t, result) PL_EACH_PART(name##2, uint16_t, result)
#define PL_SIGNED_PARTS(name, result)                                                              \
  PL_EACH_PART(name##4, int8_t, result) PL_EACH_PART(name##2, int16_t, result)
#define PL_PARTS(name, tail, result)                                                               \
  PL_UNSIGNED_PARTS(name##u##tail, result) PL_SIGNED_PARTS(name##s##tail, result)
PL_UNSIGNED_PARTS(__vadd, a + b)
PL_UNSIGNED_PARTS(__vsub, a - b)
PL_UNSIGNED_PARTS(__vavgu, (a + b + 1) / 2)
PL_UNSIGNED_PARTS(__vhaddu, (a + b) / 2)
PL_UNSIGNED_PARTS(__vcmpeq, -(a == b))
PL_UNSIGNED_PARTS(__vcmpne, -(a != b))
PL_PARTS(__vadd, s, a + b > most ? most : a + b < least ? least : a + b)
PL_PARTS(__vsub, s, a - b > most ? most : a - b < least ? least : a - b)
PL_PARTS(__vmin, , a < b ? a : b)
PL_PARTS(__vmax, , a > b ? a : b)
PL_PARTS(__vabsdiff, , a > b ? a - b : b - a)
PL_PARTS(__vcmpgt, , -(a > b))
PL_PARTS(__vcmplt, , -(a < b))
inline unsigned __vsadu4(unsigned a, unsigned b) {
  return __dp4a(__vabsdiffu4(a, b), 0x01010101u, 0u);
}

// ---- Floats

#define __tanhf tanhf
inline double norm4d(double x, double y, double z, double w) {
  return hypot(hypot(x, y), hypot(z, w));
}
inline float norm4df(float x, float y, float z, float w) { return norm4d(x, y, z, w); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline double rnorm4d(double x, double y, double z, double w) { return 1 / norm4d(x, y, z, w); }
inline float rnorm4df(float x, float y, float z, float w) { return rnorm4d(x, y, z, w); }
inline float normf(int count, const float *x) {
  double length = 0;
  for (int i = 0; i < count; i++) length = hypot(length, (double)x[i]);
  return length;
}
inline float rnormf(int count, const float *x) { return 1 / normf(count, x); }

// Newton's method on the logarithm of erfc, which is concave, so that it cannot stray.
inline long double pl_erfcinv(long double y) {
  if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
  if (y > 1) return -pl_erfcinv(2 - y);
  long double x = sqrtl(-logl(y));
  for (int i = 0; i < 10; i++) x += logl(erfcl(x) / y) * erfcl(x) * expl(x * x) / M_2_SQRTPIl;
  return x;
}
inline double erfcinv(double y) { return pl_erfcinv(y); }
inline double erfinv(double y) {
  const long double x =
      pl_erfcinv(1.0L - y); // a small y has lost digits, which a last step restores
  return fabs(y) < 0.5 ? x - (erfl(x) - y) * expl(x * x) / M_2_SQRTPIl : x;
}
inline double normcdfinv(double y) { return -M_SQRT2l * pl_erfcinv(2.0L * y); }
inline double erfcx(double x) {
  const double small = 1 / (2 * x * x);
  return x < 100 ? expl((long double)x * x) * erfcl(x)
                 : M_2_SQRTPI / (2 * x) * (1 - small * (1 - 3 * small * (1 - 5 * small)));
}
inline float erfcinvf(float y) { return erfcinv(y); }
inline float erfinvf(float y) { return erfinv(y); }
inline float normcdfinvf(float y) { return normcdfinv(y); }
inline float erfcxf(float x) { return erfcx(x); }

// ---- Directed rounding. The operands are volatile, so the work stays between the two switches.

#define PL_ROUNDED(name, mode, To, From, result)                                                   \
  inline To name(From x, From y = 0, From z = 0) {                                                 \
    fesetround(mode);                                                                              \
    [[maybe_unused]] volatile From a = x, b = y, c = z;                                            \
    volatile To value = (result);                                                                  \
    fesetround(FE_TONEAREST);                                                                      \
    return value;                                                                                  \
  }
#define PL_DIRECTED(name, To, From, result)                                                        \
  PL_ROUNDED(name##_rz, FE_TOWARDZERO, To, From, result)                                           \
  PL_ROUNDED(name##_ru, FE_UPWARD, To, From, result)                                               \
  PL_ROUNDED(name##_rd, FE_DOWNWARD, To, From, result)
#define PL_DIRECTED_ARITHMETIC(prefix, T)                                                          \
  PL_DIRECTED(prefix##add, T, T, a + b)                                                            \
  PL_DIRECTED(prefix##sub, T, T, a - b)                                                            \
  PL_DIRECTED(prefix##mul, T, T, (a) * (b))                                                        \
  PL_DIRECTED(prefix##div, T, T, a / b)                                                            \
  PL_DIRECTED(prefix##rcp, T, T, 1 / a)                                                            \
  PL_DIRECTED(prefix##sqrt, T, T, sqrt(a))
PL_DIRECTED_ARITHMETIC(__f, float)
PL_DIRECTED_ARITHMETIC(__d, double)
PL_DIRECTED(__fmaf, float, float, fmaf(a, b, c))
PL_DIRECTED(__fma, double, double, fma(a, b, c))
PL_DIRECTED(__int2float, float, int, a)
PL_DIRECTED(__uint2float, float, unsigned, a)
PL_DIRECTED(__ll2float, float, long long, a)
PL_DIRECTED(__double2float, float, double, a)

PL_ROUNDINGS(__float2ull, float, unsigned long long, 0, ULLONG_MAX)
PL_ROUNDINGS(__double2ull, double, unsigned long long, 0, ULLONG_MAX)
inline float __ull2float_rn(unsigned long long x) { return x; }
inline double __ull2double_rn(unsigned long long x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }
