// A mask as words of bits, a bit a pixel, and the runs of set pixels in its rows.

#if PL_GPU
typedef u32 pl_pixels;
#else
typedef u64 pl_pixels;
#endif
enum { PL_WORD = 8 * sizeof(pl_pixels) };
#define PL_EACH_BYTE 0x0101010101010101 // its lowest bit

#ifdef __CUDACC_RTC__
#define pl_count_bits __popc
#else
#define pl_count_bits __builtin_popcountll
#endif

// Runs are numbered in raster order.
typedef struct {
  alignas(2 * sizeof(pl_pixels)) pl_pixels bits;
  i32 before; // the number before that of its first run, which may have begun in an earlier word
} pl_word;

PL_FUNCTION pl_pixels pl_starts(pl_pixels bits) { return bits & ~(bits << 1); }

// The pixels up to the first of `bits`, and that one.
PL_FUNCTION pl_pixels pl_up_to(pl_pixels bits) { return bits ^ (bits - 1); }

// The last run that starts within some first pixels of the word, or else before them.
PL_FUNCTION i32 pl_latest_run(pl_word word, pl_pixels pixels) {
  return word.before + pl_count_bits(pl_starts(word.bits) & pixels);
}

// One bit of each of `count` bytes. The aligned loads may take in a few others.
PL_FUNCTION pl_pixels pl_pack(const u8 *bytes, i32 count, i32 bit) {
  pl_pixels bits = 0;
#if !PL_GPU && defined __SSE2__
  typedef u16 pairs __attribute__((vector_size(16), aligned(1), may_alias));
  typedef char singles __attribute__((vector_size(16)));
  if (count == PL_WORD) {
    PL_REPEAT(i, PL_WORD / 16)
      bits |= (u64)__builtin_ia32_pmovmskb128((singles)(((const pairs *)bytes)[i] << (7 - bit)))
              << 16 * i;
    return bits;
  }
#endif
  const i32 skipped = (i32)((u64)bytes % 8);
  PL_REPEAT(i, PL_WORD / 8 + 1) {
    const i32 at = 8 * i - skipped;
    const u64 eight = at < count ? *(const u64 *)(bytes + at) >> bit & PL_EACH_BYTE : 0;
    const pl_pixels gathered = (pl_pixels)(eight * 0x0102040810204080 >> 56);
    bits |= i == 0 ? gathered >> skipped : at < PL_WORD ? gathered << at : 0;
  }
  return bits & (pl_pixels)-1 >> (PL_WORD - count);
}

// The number of a pixel's run, or 0.
PL_FUNCTION pl_output pl_number_at(pl_word word, i32 x, const i32 *numbers) {
  if (!(word.bits >> x & 1)) return 0;
  return (pl_output)numbers[pl_latest_run(word, pl_up_to((pl_pixels)1 << x))];
}

#if !PL_GPU
// Writes those of `count` pixels. It may read a few numbers past the word's last.
PL_FUNCTION void pl_unpack(pl_output *to, i32 count, pl_word word, const i32 *numbers) {
  i32 x = 0;
  if (count == PL_WORD && word.bits + 1 <= 1) { // all are alike
    const pl_output number = pl_number_at(word, 0, numbers);
    for (; x < PL_WORD; x++) to[x] = number;
  }
#if defined __AVX2__ && defined __BMI2__
  typedef i32 lanes __attribute__((vector_size(32), aligned(4), may_alias));
  typedef f32 signs __attribute__((vector_size(32)));
  const lanes own = {1, 2, 4, 8, 16, 32, 64, 128}, fields = {0, 4, 8, 12, 16, 20, 24, 28};
  const i32 *latest = numbers + word.before;
  for (pl_pixels starts = pl_starts(word.bits); x + 8 <= count; x += 8, starts >>= 8) {
    // Four bits for each pixel count the runs that have started.
    const u32 started = __builtin_ia32_pdep_si((u32)starts, 0x11111111) * 0x11111111;
    const lanes found = __builtin_ia32_permvarsi256(*(const lanes *)latest, (i32)started >> fields);
    const lanes is_set = ((i32)(word.bits >> x) & own) == own;
    const u64 mask =
        __builtin_ia32_pdep_di(__builtin_ia32_movmskps256((signs)(-found & is_set)), PL_EACH_BYTE);
    if (sizeof *to == 1)
      __builtin_memcpy(to + x, &mask, sizeof mask);
    else
      *(lanes *)(to + x) = found & is_set;
    latest += started >> 28;
  }
#endif
  for (; x < count; x++) to[x] = pl_number_at(word, x, numbers);
}
#endif
