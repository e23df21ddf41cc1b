// Philox4x32-10, whose key is the seed and whose counter is the position and then the stream. All
// arithmetic is IEEE's own, with no library, so every device gives the same bits.
//   PL_DISTRIBUTION: a pl_distribution
//   PL_WORDS: how many words an element takes

enum { PL_IN_BLOCK = PL_BLOCK_WORDS / PL_WORDS };

PL_LIBM(f32 sqrtf(f32))
#ifndef __CUDACC_RTC__
#define memcpy __builtin_memcpy
#endif

// A lane holds a word in the low half of 64 bits. Compilers do not find the instruction that
// multiplies those halves by themselves.
#if PL_GPU || !defined __AVX2__ || defined __clang__
typedef u64 pl_lanes;
#define PL_WIDE_PRODUCT(a, factor) ((u64)(u32)(a) * (factor))
#define PL_LANE(a, i) (a)
#define PL_ZIP(a, b, half) (half ? b : a)
#else
typedef u64 pl_lanes __attribute__((vector_size(PL_VECTOR_BYTES)));
typedef i64 pl_products __attribute__((vector_size(PL_VECTOR_BYTES)));
typedef i32 pl_halves __attribute__((vector_size(PL_VECTOR_BYTES)));
#if PL_VECTOR_BYTES == 64
#define PL_MULTIPLY(a, b) __builtin_ia32_pmuludq512_mask(a, b, (pl_products){0}, 0xff)
#define PL_BY_TURNS ((pl_lanes){0, 8, 1, 9, 2, 10, 3, 11})
#else
#define PL_MULTIPLY __builtin_ia32_pmuludq256
#define PL_BY_TURNS ((pl_lanes){0, 4, 1, 5})
#endif
#define PL_WIDE_PRODUCT(a, factor)                                                                 \
  (pl_lanes) PL_MULTIPLY((pl_halves)(a), (pl_halves)((pl_lanes){0} + (factor)))
#define PL_LANE(a, i) (a)[i]
#define PL_ZIP(a, b, half) __builtin_shuffle(a, b, PL_BY_TURNS + half * PL_LANES / 2)
#endif
enum { PL_LANES = sizeof(pl_lanes) / sizeof(u64) };

// A round must wait for the one before it, so the CPU does those of several vectors side by side.
enum { PL_CHAINS = PL_GPU ? 1 : 2 };

// Gives the words of PL_CHAINS * PL_LANES blocks.
PL_FUNCTION void pl_philox(const pl_arguments *plan, i64 index, u32 *word) {
  const pl_lanes zero = {0};
  pl_lanes a[PL_CHAINS], b[PL_CHAINS], c[PL_CHAINS], d[PL_CHAINS];
  PL_REPEAT(k, PL_CHAINS) {
    PL_REPEAT(i, PL_LANES) PL_LANE(a[k], i) = (u64)(k * PL_LANES + i);
    a[k] += plan->position + (u64)index;
    b[k] = a[k] >> 32, c[k] = zero + plan->stream, d[k] = c[k] >> 32;
  }
  PL_REPEAT(round, 10) {
    PL_REPEAT(k, PL_CHAINS) {
      const pl_lanes first = PL_WIDE_PRODUCT(a[k], 0xD2511F53u),
                     second = PL_WIDE_PRODUCT(c[k], 0xCD9E8D57u);
      a[k] = second >> 32 ^ b[k] ^ (u64)((u32)plan->seed + (u32)round * 0x9E3779B9u);
      c[k] = first >> 32 ^ d[k] ^ (u64)((u32)(plan->seed >> 32) + (u32)round * 0xBB67AE85u);
      b[k] = second, d[k] = first;
    }
  }
  PL_REPEAT(k, PL_CHAINS) {
    const pl_lanes low = (a[k] & 0xffffffffu) | b[k] << 32,
                   high = (c[k] & 0xffffffffu) | d[k] << 32;
    const pl_lanes blocks[] = {PL_ZIP(low, high, 0), PL_ZIP(low, high, 1)};
    memcpy(word + k * PL_LANES * PL_BLOCK_WORDS, blocks, sizeof blocks);
  }
}

// The top bits of an element's words, as a fraction below 1. In two parts, as few vector units
// convert 64 bits.
PL_FUNCTION pl_real pl_fraction(const u32 *word) {
  if (PL_WORDS == 1) return (pl_real)(i32)(word[0] >> 8) * 0x1p-24f;
  if (PL_GPU) return (pl_real)((i32)(word[1] >> 1) * 0x1p-31 + (i32)(word[0] >> 10) * 0x1p-53);
  // The CPU keeps the words in their lanes, by making the parts the last bits of 2^21 and of 1/2.
  u64 both;
  f64 first, second;
  memcpy(&both, word, sizeof both);
  const u64 high = both >> 33 | 0x414ull << 52, low = (both & 0xffffffffu) >> 10 | 0x3feull << 52;
  memcpy(&first, &high, sizeof high);
  memcpy(&second, &low, sizeof low);
  return (pl_real)(first - (0x1p21 + 0.5) + second);
}

// The words as a fraction of the range. They have 32 bits to spare unless that is a power of two.
PL_FUNCTION u64 pl_integer(const u32 *word, u64 span) {
  if (PL_WORDS == 1) return ((u64)word[0] * (u32)span + word[0]) >> 32;
  if (PL_WORDS == 2)
    return ((u64)word[1] * (u32)(span + 1) + ((u64)word[0] * (u32)(span + 1) >> 32)) >> 32;
  const u64 low = (u64)word[1] << 32 | word[0], high = (u64)word[3] << 32 | word[2],
            range = span + 1;
  const u64 carried = (u64)PL_MUL_HIGH(low, range);
  return range ? (u64)PL_MUL_HIGH(high, range) + (high * range + carried < carried) : high;
}

// ---- Normal numbers, by Box and Muller's method

enum { PL_TERMS = sizeof(pl_real) == 4 ? 5 : 10 }; // of each series

// Of a positive, normal number.
PL_FUNCTION pl_real pl_log(pl_real x) {
  union {
    f32 number;
    i32 bits;
  } scale = {(f32)x};
  const i32 exponent = (scale.bits - 0x3f3504f3) >> 23; // that leaves x between root 1/2 and root 2
  scale.bits = (127 - exponent) * (1 << 23);
  x *= scale.number;
  const pl_real s = (x - 1) / (x + 1);
  pl_real sum = 0;
  PL_REPEAT(i, PL_TERMS) sum = sum * (s * s) + (pl_real)(2.0 / (2 * (PL_TERMS - i) - 1));
  return (pl_real)exponent * (pl_real)0.6931471805599453 + s * sum;
}

// The series of the cosine, from an `order` of 0, or of the sine over its angle, from 1.
PL_FUNCTION pl_real pl_wave(pl_real angle, int order) {
  pl_real sum = 1;
  PL_REPEAT(i, PL_TERMS - 1) {
    const int power = 2 * (PL_TERMS - 1 - i) + order;
    sum = 1 - sum * (angle * angle) * (pl_real)(1.0 / (power * (power - 1)));
  }
  return sum;
}

// The angle lies within an eighth of a turn of an axis, which two spare bits choose.
PL_FUNCTION void pl_normal_pair(const u32 *word, pl_output *pair) {
  const pl_real chance =
      PL_WORDS == 1 ? ((pl_real)(i32)(word[0] >> 1) + 0.5f) * 0x1p-31f : 1 - pl_fraction(word);
  const pl_real square = -2 * pl_log(chance),
                angle = (pl_fraction(word + PL_WORDS) - 0.5f) * (pl_real)1.5707963267948966;
  const u32 axis = word[PL_WORDS];
  const pl_real radius = (sizeof square == 4 ? sqrtf((f32)square) : (pl_real)sqrt(square)) *
                         (pl_real)(1 - (i32)(axis & 2));
  const pl_real along = radius * pl_wave(angle, 0), across = radius * angle * pl_wave(angle, 1);
  pair[0] = (pl_output)(axis & 1 ? along : across);
  pair[1] = (pl_output)(axis & 1 ? across : along);
}

// ---- Batches: one block on a GPU, which stores it with one access, and on the CPU many vectors

enum { PL_BATCH_BLOCKS = PL_GPU ? 1 : 32, PL_BATCH = PL_BATCH_BLOCKS * PL_IN_BLOCK };
typedef struct {
  alignas(PL_LEAST(sizeof(pl_output) * PL_BATCH, 16)) pl_output element[PL_BATCH];
} pl_batch;

PL_FUNCTION void pl_draw(const pl_arguments *plan, i64 batch, pl_output *to) {
  enum { STEP = PL_DISTRIBUTION == PL_NORMAL ? 2 : 1 };
  u32 words[PL_BATCH * PL_WORDS];
  for (int i = 0; i < PL_BATCH_BLOCKS; i += PL_CHAINS * PL_LANES)
    pl_philox(plan, batch * PL_BATCH_BLOCKS + i, words + i * PL_BLOCK_WORDS);
  PL_SURELY_VECTOR for (int i = 0; i < PL_BATCH; i += STEP) {
    const u32 *word = words + i * PL_WORDS;
    if (PL_DISTRIBUTION == PL_UNIFORM) to[i] = (pl_output)pl_fraction(word);
    if (PL_DISTRIBUTION == PL_INTEGERS)
      to[i] = (pl_output)(plan->low + pl_integer(word, plan->span));
    if (PL_DISTRIBUTION == PL_NORMAL) pl_normal_pair(word, to + i);
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  enum { IN_ITEM = PL_ITEM_BLOCKS / PL_BATCH_BLOCKS };
  for (i64 batch = first * IN_ITEM + PL_MEMBER; batch < last * IN_ITEM; batch += PL_TEAM) {
    const i64 left = plan->size - batch * PL_BATCH;
    pl_batch *to = (pl_batch *)plan->to + batch, drawn;
    if (left <= 0) break;
    pl_draw(plan, batch, drawn.element);
    if (left >= PL_BATCH) *to = drawn;
    PL_UNROLLED_ON_GPU for (int i = 0; left < PL_BATCH && i < PL_BATCH; i++) {
      if (i < left) to->element[i] = drawn.element[i];
    }
  }
}
