// Reads and writes runs of neighbouring samples, with the widest accesses that the device has.

#if PL_GPU
// The word that starts `shift` bits, modulo 32, into the first.
PL_FUNCTION u32 pl_join_words(u32 low, u32 high, u32 shift) {
#ifdef __CUDACC_RTC__
  return __funnelshift_r(low, high, shift);
#else
  return (u32)(((u64)high << 32 | low) >> shift % 32);
#endif
}

// The unsigned sample that starts at a byte of the word.
PL_FUNCTION pl_real pl_widen_part(u32 word, i32 byte) {
#ifdef __CUDACC_RTC__
  const u32 picks = (PL_SIZE == 1 ? 0x7650 : 0x7610 + 16 * byte) + byte;
  return __uint_as_float(__byte_perm(word, __float_as_uint(PL_HOLDER), picks)) - PL_HOLDER;
#else
  return pl_widen((pl_sample)(word >> 8 * byte));
#endif
}

// Reads whole words, and so up to 3 bytes on either side, and all of them before it waits for any.
template <i32 RUNS, i32 COUNT>
PL_FUNCTION void pl_widen_runs(pl_real (&run)[RUNS][COUNT], const pl_sample *const *in) {
  enum { BYTES = COUNT * PL_SIZE, WORDS = (BYTES + 6) / 4 };
  if (PL_SIZE > 2 || BYTES <= 2 || (pl_sample)-1 < 0) {
    PL_REPEAT(k, RUNS)
      PL_REPEAT(s, COUNT) run[k][s] = pl_widen(in[k][s]);
    return;
  }
  u32 word[RUNS][WORDS + 1] = {0};
  PL_REPEAT(k, RUNS) {
    const u32 skew = (u32)(u64)in[k] % 4, *from = (const u32 *)((const char *)in[k] - skew);
    PL_REPEAT(i, WORDS)
      if (4 * i < BYTES + skew) word[k][i] = from[i];
  }
  PL_REPEAT(k, RUNS)
    PL_REPEAT(s, COUNT) {
      const u32 *pair = &word[k][s * PL_SIZE / 4];
      run[k][s] =
          pl_widen_part(pl_join_words(pair[0], pair[1], 8 * (u32)(u64)in[k]), s * PL_SIZE % 4);
    }
}
#define PL_WIDEN_RUNS(run, in, runs, count) pl_widen_runs(run, in)

PL_FUNCTION void pl_finish_row(pl_output *out, const pl_real *line, i32 count) {
  PL_REPEAT(s, count) out[s] = pl_finish(line[s]);
}
#else
// As PL_WIDEN_WHOLE does, for vectors of any size.
#define PL_WIDEN_BY(n)                                                                             \
  if (n * 4 <= PL_VECTOR_BYTES && count >= n) {                                                    \
    PL_REPEAT(piece, count / n) {                                                                  \
      typedef i32 whole __attribute__((vector_size(4 * n)));                                       \
      typedef f32 real __attribute__((vector_size(4 * n), aligned(4), may_alias));                 \
      whole samples;                                                                               \
      PL_REPEAT(s, n) samples[s] = (i32)in[piece * n + s];                                         \
      ((real *)run)[piece] = __builtin_convertvector(samples, real);                               \
    }                                                                                              \
    return;                                                                                        \
  }

// The count is a constant, and a power of two.
PL_FUNCTION void pl_widen_run(pl_real *run, const pl_sample *in, i32 count) {
  if (PL_SIZE <= 2) {
    PL_WIDEN_BY(16) PL_WIDEN_BY(8) PL_WIDEN_BY(4)
  }
  PL_REPEAT(s, count) run[s] = pl_widen(in[s]);
}

#define PL_WIDEN_RUNS(run, in, runs, count)                                                        \
  PL_REPEAT(k, runs) pl_widen_run(run[k], in[k], count)

// Goes over `count` in whole blocks, the last of which overlaps, where the compiler's own loop
// would end an element at a time.
#define PL_IN_BLOCKS(first, block, count)                                                          \
  for (i32 next = 0, first; first = PL_LEAST(next, (count) - (block)), next < (count);             \
       next += (block))

PL_FUNCTION void pl_finish_row(pl_output *restrict out, const pl_real *restrict line, i32 count) {
  enum { BLOCK = PL_VECTOR_BYTES };
  if (count < BLOCK) {
    for (i32 s = 0; s < count; s++) out[s] = pl_finish(line[s]);
    return;
  }
  PL_IN_BLOCKS(first, BLOCK, count) {
    PL_SIMD for (i32 s = 0; s < BLOCK; s++)(out + first)[s] = pl_finish((line + first)[s]);
  }
}
#endif
