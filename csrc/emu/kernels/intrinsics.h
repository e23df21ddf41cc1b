// The rest of CUDA C, for users' kernels: vectors, votes, atomics and bits. It follows maths.h.
#define __constant__
#define __managed__
#define __grid_constant__

// <memory> and others spell an attribute this way, so the keyword can only be dropped.
#define __noinline__

// ---- Vectors

#define PL_VECTOR_1(name, T)                                                                       \
  struct name##1 { T x; };                                                                         \
  inline name##1 make_##name##1(T x) { return {x}; }                                               \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }
#define PL_VECTORS(name, T)                                                                        \
  struct name##2 { T x, y; };                                                                      \
  struct name##3 { T x, y, z; };                                                                   \
  struct name##4 { T x, y, z, w; };                                                                \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                       \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }                       \
  PL_VECTOR_1(name, T)
PL_VECTORS(char, signed char)
PL_VECTORS(uchar, unsigned char)
PL_VECTORS(short, short)
PL_VECTORS(ushort, unsigned short)
PL_VECTORS(int, int)
PL_VECTOR_1(uint, unsigned)
PL_VECTORS(long, long)
PL_VECTORS(ulong, unsigned long)
PL_VECTORS(longlong, long long)
PL_VECTORS(ulonglong, unsigned long long)
PL_VECTORS(float, float)
PL_VECTORS(double, double)

// ---- Blocks and warps

inline int __syncthreads_count(int test, pl_site site = {}) {
  return (int)pl_wait(PL_EMU_BARRIER, site, test != 0);
}
inline int __syncthreads_or(int test, pl_site site = {}) {
  return __syncthreads_count(test, site) != 0;
}
inline int __syncthreads_and(int test, pl_site site = {}) { return !__syncthreads_or(!test, site); }

inline int __any_sync(unsigned mask, int test, pl_site site = {}) {
  return __ballot_sync(mask, test, site) != 0;
}
inline int __all_sync(unsigned mask, int test, pl_site site = {}) {
  return !__any_sync(mask, !test, site);
}
inline int __uni_sync(unsigned mask, int test, pl_site site = {}) {
  return __all_sync(mask, test, site) | !__any_sync(mask, test, site);
}
inline unsigned __activemask(pl_site site = {}) { return pl_wait(PL_EMU_ACTIVE, site); }

template <class T> inline unsigned __match_any_sync(unsigned mask, T value, pl_site site = {}) {
  return pl_wait(PL_EMU_MATCH, site, pl_bits<unsigned long long>(value), mask);
}
template <class T>
inline unsigned __match_all_sync(unsigned mask, T value, int *same, pl_site site = {}) {
  const unsigned lanes = __match_any_sync(mask, value, site);
  *same = lanes == __ballot_sync(mask, 1, site);
  return *same ? mask : 0;
}

#define PL_WARP_REDUCTION(name, combined)                                                          \
  template <class T> inline T name(unsigned mask, T value, pl_site site = {}) {                    \
    unsigned lanes = __ballot_sync(mask, 1, site);                                                 \
    T a = __shfl_sync(mask, value, __builtin_ctz(lanes), warpSize, site);                          \
    while (lanes &= lanes - 1) {                                                                   \
      const T b = __shfl_sync(mask, value, __builtin_ctz(lanes), warpSize, site);                  \
      a = (combined);                                                                              \
    }                                                                                              \
    return a;                                                                                      \
  }
PL_WARP_REDUCTION(__reduce_add_sync, a + b)
PL_WARP_REDUCTION(__reduce_min_sync, min(a, b))
PL_WARP_REDUCTION(__reduce_max_sync, max(a, b))
PL_WARP_REDUCTION(__reduce_and_sync, (a & b))
PL_WARP_REDUCTION(__reduce_or_sync, a | b)
PL_WARP_REDUCTION(__reduce_xor_sync, a ^ b)

inline void __threadfence_block() { __threadfence(); }
inline void __nanosleep(unsigned, pl_site site = {}) { pl_wait(PL_EMU_YIELD, site); }

// ---- Memory

PL_ATOMIC(atomicSub, old - value)
PL_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
PL_ATOMIC(atomicAnd, (old & value))
PL_ATOMIC(atomicXor, old ^ value)

#define PL_SCOPED(name, scope)                                                                     \
  template <class... Arguments> inline auto name##scope(Arguments... arguments) {                  \
    return name(arguments...);                                                                     \
  }
#define PL_SCOPES(name) PL_SCOPED(name, _block) PL_SCOPED(name, _system)
PL_SCOPES(atomicAdd)
PL_SCOPES(atomicSub)
PL_SCOPES(atomicExch)
PL_SCOPES(atomicMin)
PL_SCOPES(atomicMax)
PL_SCOPES(atomicInc)
PL_SCOPES(atomicDec)
PL_SCOPES(atomicCAS)
PL_SCOPES(atomicAnd)
PL_SCOPES(atomicOr)
PL_SCOPES(atomicXor)

template <class T> inline T __ldg(const T *address) { return *address; }
template <class T> inline T __ldca(const T *address) { return *address; }
template <class T> inline T __ldcg(const T *address) { return *address; }
template <class T> inline T __ldcs(const T *address) { return *address; }
template <class T> inline void __stcg(T *address, pl_same<T> value) { *address = value; }
template <class T> inline void __stcs(T *address, pl_same<T> value) { *address = value; }

// ---- Integers

inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
  x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
  x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
  return __builtin_bswap64((x >> 4 & 0x0f0f0f0f0f0f0f0f) | (x & 0x0f0f0f0f0f0f0f0f) << 4);
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return ((uint64_t)a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return ((uint64_t)a + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }

inline uint64_t pl_join(unsigned low, unsigned high) { return (uint64_t)high << 32 | low; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return pl_join(low, high) << (shift & 31) >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return pl_join(low, high) >> (shift & 31);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= (pl_join(low, high) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
