// Types and arithmetic for generated kernels, in the part of C that CUDA shares.

typedef unsigned char b8; // a bool array's element: 0 or 1
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#ifdef __cplusplus
#define PL_FUNCTION static __device__ __forceinline__
#define PL_EXTERN extern "C"
#else
#define PL_FUNCTION static inline __attribute__((always_inline))
#define PL_EXTERN
#define alignas _Alignas
#endif

#ifdef __CUDACC_RTC__
#define PL_LIBM(prototype)
#define PL_INFINITY __longlong_as_double(0x7ff0000000000000)
#define PL_NAN __longlong_as_double(0x7ff8000000000000)
#else
#define PL_LIBM(prototype) PL_EXTERN __attribute__((const)) prototype;
#define PL_INFINITY __builtin_inf()
#define PL_NAN __builtin_nan("")
#endif

// Also lets the next kernel take its places on the GPU, to wait there in the same way.
PL_FUNCTION void pl_await_earlier_kernels(void) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#define PL_LIST_1(a, b) a
#define PL_LIST_2(a, b) a, b

#define PL_LARGEST_f32 0x1.fffffep127f
#define PL_LARGEST_f64 0x1.fffffffffffffp1023

#define PL_CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

// Float to integer. The first form is faster, and needs limits that the float holds exactly.
#define PL_NARROW(T, F, x, low, high)                                                              \
  ((T)pl_confine_##F((low) < 0 && (x) != (x) ? 0 : (x), low, high))
#define PL_SATURATE(T, x, low, high)                                                               \
  ((x) != (x) ? 0 : (x) <= (low) ? (T)(low) : (x) >= (high) ? (T)(high) : (T)(x))

// The CPU's library takes several times as long. A remainder of numbers that are not far
// apart is one exact fma, and a quotient that was rounded up leaves the wrong sign.
#if defined __CUDACC_RTC__ || !defined __FP_FAST_FMA
#define PL_FMOD(T, F, a, b) fmod##F(a, b)
#else
#define PL_FMOD(T, F, a, b)                                                                        \
  ({                                                                                               \
    const T x = fabs##F(a), y = fabs##F(b), times = floor##F(x / y);                               \
    T left = __builtin_fma##F(-times, y, x);                                                       \
    if (left < 0) left = __builtin_fma##F(1 - times, y, x);                                        \
    (times < (sizeof(T) == 4 ? 0x1p23f : 0x1p52f)) & (y <= PL_LARGEST_##T) ? copysign##F(left, a)  \
                                                                           : fmod##F(a, b);        \
  })
#endif

#define PL_FLOAT_TYPE(T, F, smallest)                                                              \
  PL_LIBM(T floor##F(T))                                                                           \
  PL_LIBM(T fabs##F(T))                                                                            \
  PL_LIBM(T fmod##F(T, T))                                                                         \
  PL_LIBM(T copysign##F(T, T))                                                                     \
  PL_LIBM(T ldexp##F(T, int))                                                                      \
  PL_FUNCTION T pl_min_##T(T a, T b) { return (a < b) | (a != a) ? a : b; }                        \
  PL_FUNCTION T pl_max_##T(T a, T b) { return (a > b) | (a != a) ? a : b; }                        \
  PL_FUNCTION T pl_fmin_##T(T a, T b) { return (a < b) | (b != b) ? a : b; }                       \
  PL_FUNCTION T pl_fmax_##T(T a, T b) { return (a > b) | (b != b) ? a : b; }                       \
  PL_FUNCTION T pl_fmod_##T(T a, T b) { return PL_FMOD(T, F, a, b); }                              \
  PL_FUNCTION T pl_confine_##T(T x, T low, T high) {                                               \
    x = x > low ? x : low;                                                                         \
    return x < high ? x : high;                                                                    \
  }                                                                                                \
  PL_FUNCTION T pl_ldexp_##T(T a, T b) { return ldexp##F(a, PL_NARROW(int, T, b, -9999, 9999)); }  \
  PL_FUNCTION b8 pl_isnormal_##T(T a) {                                                            \
    return (fabs##F(a) >= smallest) & (fabs##F(a) <= PL_LARGEST_##T);                              \
  }                                                                                                \
  PL_FUNCTION b8 pl_is_whole_##T(T a) {                                                            \
    return (floor##F(a) == a) & (a >= -0x1p63f) & (a < 0x1p63f);                                   \
  }                                                                                                \
  PL_FUNCTION T pl_mod_##T(T a, T b) {                                                             \
    T rest = pl_fmod_##T(a, b);                                                                    \
    return (rest > 0 ? b < 0 : rest < 0 && b > 0) ? rest + b : rest;                               \
  }
PL_FLOAT_TYPE(f32, f, 0x1p-126f)
PL_FLOAT_TYPE(f64, , 0x1p-1022)

#define PL_LESSER(a, b) ((a) < (b) ? (a) : (b))
#define PL_GREATER(a, b) ((a) > (b) ? (a) : (b))
#ifdef __CUDACC_RTC__
#define PL_LESSER_REAL(F, a, b) fmin##F(a, b)
#define PL_GREATER_REAL(F, a, b) fmax##F(a, b)
#else
#define PL_LESSER_REAL(F, a, b) PL_LESSER(a, b)
#define PL_GREATER_REAL(F, a, b) PL_GREATER(a, b)
#endif

// Lua's shifts: logical, on 64 bits, and the other way for a negative count.
PL_FUNCTION u64 pl_shift(u64 a, i64 left) {
  return left <= -64 || left >= 64 ? 0 : left >= 0 ? a << left : a >> -left;
}

// Each gives Lua's result, wrapped to T. U is unsigned, so that wrapping is defined. A shift by a
// count below T's width needs no 64 bits, except that i64 has no room to spread its sign.
// gcc takes an abs that is written with `?:` never to be negative, which that of the lowest is.
#define PL_INTEGER_TYPE(T, U)                                                                      \
  PL_FUNCTION T pl_add_##T(T a, T b) { return (T)((U)a + (U)b); }                                  \
  PL_FUNCTION T pl_sub_##T(T a, T b) { return (T)((U)a - (U)b); }                                  \
  PL_FUNCTION T pl_mul_##T(T a, T b) { return (T)((U)a * (U)b); }                                  \
  PL_FUNCTION T pl_abs_##T(T a) { return (T)(((U)a ^ -(U)(a < 0)) + (a < 0)); }                    \
  PL_FUNCTION T pl_not_##T(T a) { return (T)~a; }                                                  \
  PL_FUNCTION T pl_shl_##T(T a, T b) {                                                             \
    return (U)b < 8 * sizeof(T) ? (T)((U)a << b) : b < 0 ? (T)pl_shift((u64)a, (i64)b) : 0;        \
  }                                                                                                \
  PL_FUNCTION T pl_shr_##T(T a, T b) {                                                             \
    if ((U)b < 8 * sizeof(T)) return sizeof(T) < 8 ? (T)(a >> b) : (T)((U)a >> b);                 \
    return b >= 64 ? 0 : (T)pl_shift((u64)a, (i64)(0 - (u64)b));                                   \
  }
PL_INTEGER_TYPE(i8, u32)
PL_INTEGER_TYPE(u8, u32)
PL_INTEGER_TYPE(i16, u32)
PL_INTEGER_TYPE(u16, u32)
PL_INTEGER_TYPE(i32, u32)
PL_INTEGER_TYPE(u32, u32)
PL_INTEGER_TYPE(i64, u64)
PL_INTEGER_TYPE(u64, u64)
PL_FUNCTION b8 pl_not_b8(b8 a) { return a ^ 1; }

// Division rounds down, and the divisor is not 0.
PL_FUNCTION u64 pl_quotient_u64(u64 a, u64 b) { return a / b; }
PL_FUNCTION i64 pl_quotient_i64(i64 a, i64 b) {
  return b == -1 ? pl_sub_i64(0, a) : a / b - (a % b != 0 && (a ^ b) < 0);
}
#ifdef __CUDACC_RTC__
#define PL_LOG2(x) (63 - __clzll(x))
PL_FUNCTION u32 pl_quotient_u32(u32 a, u32 b) { return a / b; }
PL_FUNCTION i32 pl_quotient_i32(i32 a, i32 b) {
  return b == -1 ? pl_sub_i32(0, a) : a / b - (a % b != 0 && (a ^ b) < 0);
}
#else
// No CPU divides vectors of integers. Half a unit keeps the quotient of doubles clear of whole
// numbers by far more than its error, and a reciprocal of a scalar leaves the loop.
#define PL_LOG2(x) (63 - __builtin_clzll(x))
PL_FUNCTION u32 pl_quotient_u32(u32 a, u32 b) { return (u32)((a + 0.5) * (1.0 / b)); }
PL_FUNCTION i32 pl_quotient_i32(i32 a, i32 b) {
  if (b == -1) return pl_sub_i32(0, a);
  return (i32)floor((a + copysign(0.5, b)) * (1.0 / b));
}
#endif
#define PL_DIVISION(T)                                                                             \
  PL_FUNCTION T pl_idiv_##T(T a, T b) {                                                            \
    return b > 0 && (b & (b - 1)) == 0 ? a >> PL_LOG2(b) : pl_quotient_##T(a, b);                  \
  }                                                                                                \
  PL_FUNCTION T pl_mod_##T(T a, T b) {                                                             \
    if (b > 0 && (b & (b - 1)) == 0) return a & (b - 1);                                           \
    return pl_sub_##T(a, pl_mul_##T(pl_quotient_##T(a, b), b));                                    \
  }
PL_DIVISION(i32)
PL_DIVISION(u32)
PL_DIVISION(i64)
PL_DIVISION(u64)

typedef u32 pl_unsigned_i32;
typedef u64 pl_unsigned_i64;
PL_FUNCTION b8 pl_below_i32(i32 a, i32 b) { return (u32)a < (u32)b; }
PL_FUNCTION b8 pl_below_i64(i64 a, i64 b) { return (u64)a < (u64)b; }

// What rounding to f64 takes off an integer.
PL_FUNCTION i64 pl_excess(i64 a) {
  f64 rounded = (f64)a;
  return (i64)((u64)a - (rounded >= 0x1p63 ? (u64)1 << 63 : (u64)(i64)rounded));
}

#ifdef __CUDACC_RTC__
#define PL_MUL_HIGH(a, b) (i64) __umul64hi(a, b)
#else
#define PL_MUL_HIGH(a, b) (i64)((unsigned __int128)(u64)(a) * (u64)(b) >> 64)
#endif

// Ranks below that of -infinity give it too; those above +infinity's give NaN.
#define PL_RANKS(T, U)                                                                             \
  PL_FUNCTION T pl_at_rank_##T(U rank) {                                                           \
    const U sign = (U)1 << (8 * sizeof(U) - 1);                                                    \
    union {                                                                                        \
      U bits;                                                                                      \
      T number;                                                                                    \
    } word = {rank & sign ? rank ^ sign : ~rank};                                                  \
    return (rank >= sign) | (word.number == word.number) ? word.number : (T) - PL_INFINITY;        \
  }
PL_RANKS(f32, u32)
PL_RANKS(f64, u64)

PL_FUNCTION u64 pl_bits_of(f64 number) {
  union {
    f64 number;
    u64 bits;
  } word = {number};
  return word.bits;
}
