// Neighbouring samples in registers: packs that move with one access, and pairs of narrow samples
// that are compared with one instruction.

// Narrow samples stay in words until they are used, or each would take a register and a load.
template <typename T, int N, bool IN_WORDS = (sizeof(T) < 4 && N > 1)> struct pl_samples {
  alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) T element[N];
  __device__ T operator[](int i) const { return element[i]; }
  static __device__ pl_samples of(const T *elements) {
    pl_samples pack;
    for (int i = 0; i < N; i++) pack.element[i] = elements[i];
    return pack;
  }
};

template <typename T, int N> struct pl_samples<T, N, true> {
  enum { PER_WORD = 4 / sizeof(T), WORDS = N / PER_WORD, BITS = 8 * sizeof(T) };
  alignas(4 * WORDS) u32 word[WORDS];
  __device__ T operator[](int i) const { return (T)(word[i / PER_WORD] >> i % PER_WORD * BITS); }
  static __device__ pl_samples of(const T *elements) {
    pl_samples pack = {};
    for (int i = 0; i < N; i++)
      pack.word[i / PER_WORD] |= (elements[i] & ((1u << BITS) - 1)) << i % PER_WORD * BITS;
    return pack;
  }
};

// The words that a pack at any address lies in. Only words that hold some of it are read.
template <typename T, int N, bool IN_WORDS = (sizeof(T) < 4 && N > 1)> struct pl_straddle {
  T element[N];
  __device__ void load(const T *at) {
    for (int i = 0; i < N; i++) element[i] = at[i];
  }
  __device__ pl_samples<T, N> shifted(const T *at) const { return pl_samples<T, N>::of(element); }
};

template <typename T, int N> struct pl_straddle<T, N, true> {
  enum { WORDS = pl_samples<T, N>::WORDS };
  u32 word[WORDS + 1];
  __device__ void load(const T *at) {
    const u32 early = (u32)(u64)at % 4, *words = (const u32 *)((const char *)at - early);
    for (int i = 0; i < WORDS; i++) word[i] = words[i];
    word[WORDS] = early ? words[WORDS] : 0;
  }
  __device__ pl_samples<T, N> shifted(const T *at) const {
    pl_samples<T, N> pack;
    for (int i = 0; i < WORDS; i++)
      pack.word[i] = (u32)(((u64)word[i + 1] << 32 | word[i]) >> 8 * ((u32)(u64)at % 4));
    return pack;
  }
};

#ifdef __CUDACC_RTC__
#define pl_permute_bytes __byte_perm
#define pl_lesser_halves __vminu2
#define pl_greater_halves __vmaxu2
#else
PL_FUNCTION u32 pl_permute_bytes(u32 low, u32 high, u32 choice) {
  u32 word = 0;
  for (int i = 0; i < 4; i++)
    word |= (u8)(((u64)high << 32 | low) >> 8 * (choice >> 4 * i & 7)) << 8 * i;
  return word;
}
PL_FUNCTION u32 pl_lesser_halves(u32 a, u32 b) {
  return PL_LESSER(a & 0xffff, b & 0xffff) | PL_LESSER(a & ~0xffff, b & ~0xffff);
}
PL_FUNCTION u32 pl_greater_halves(u32 a, u32 b) { return a ^ b ^ pl_lesser_halves(a, b); }
#endif

// A byte fills its half twice over, which keeps the order and needs no mask.
template <typename T> struct pl_pair {
  u32 halves;
  pl_pair() = default;
  __device__ pl_pair(int both) : halves(both * (sizeof(T) == 1 ? 0x01010101u : 0x00010001u)) {}
  __device__ pl_pair(pl_samples<T, 4> low, pl_samples<T, 4> high, int i)
      : halves(sizeof(T) == 1
                   ? pl_permute_bytes(low.word[0], high.word[0], 0x4400 + 0x1111 * i)
                   : pl_permute_bytes(low.word[i / 2], high.word[i / 2], i % 2 ? 0x7632 : 0x5410)) {
  }
};

template <bool PAIRED, typename T> struct pl_lane {
  typedef T type;
};
template <typename T> struct pl_lane<true, T> {
  typedef pl_pair<T> type;
};

template <typename T> PL_FUNCTION T pl_lesser(T a, T b) { return PL_LESSER(a, b); }
template <typename T> PL_FUNCTION T pl_greater(T a, T b) { return PL_GREATER(a, b); }
template <typename T> PL_FUNCTION pl_pair<T> pl_lesser(pl_pair<T> a, pl_pair<T> b) {
  return a.halves = pl_lesser_halves(a.halves, b.halves), a;
}
template <typename T> PL_FUNCTION pl_pair<T> pl_greater(pl_pair<T> a, pl_pair<T> b) {
  return a.halves = pl_greater_halves(a.halves, b.halves), a;
}
#undef PL_LESSER
#undef PL_GREATER
#define PL_LESSER pl_lesser
#define PL_GREATER pl_greater

// A row of a patch's results. Of pairs, `half` is taken.
template <int N, typename T> PL_FUNCTION pl_samples<T, N> pl_row_of(const T *lanes, int half) {
  return pl_samples<T, N>::of(lanes);
}
template <int N, typename T>
PL_FUNCTION pl_samples<T, N> pl_row_of(const pl_pair<T> *lanes, int half) {
  const u32 a = lanes[0].halves, b = lanes[1].halves, c = lanes[2].halves, d = lanes[3].halves;
  const u32 choice = half ? 0x7632 : 0x5410;
  if constexpr (sizeof(T) == 2)
    return {{pl_permute_bytes(a, b, choice), pl_permute_bytes(c, d, choice)}};
  else
    return {
        {pl_permute_bytes(pl_permute_bytes(a, b, 0x6240), pl_permute_bytes(c, d, 0x6240), choice)}};
}
