// Transposes a square of reals in the CPU's vectors.

#if !PL_GPU
#define PL_REAL_BYTES_f32 4
#define PL_REAL_BYTES_f64 8
#define PL_LANES_OF(T, low, high, F) (PL_VECTOR_BYTES / PL_REAL_BYTES_##F)
#define PL_LANES PL_DESCRIBE(PL_FROM, PL_LANES_OF)

#define PL_LANES_2(X, first, n) X(first, n), X(first + 1, n)
#define PL_LANES_4(X, first, n) PL_LANES_2(X, first, n), PL_LANES_2(X, first + 2, n)
#define PL_LANES_8(X, first, n) PL_LANES_4(X, first, n), PL_LANES_4(X, first + 4, n)
#define PL_LANES_16(X, first, n) PL_LANES_8(X, first, n), PL_LANES_8(X, first + 8, n)
#if PL_LANES == 16
#define PL_EACH_LANE PL_LANES_16
#elif PL_LANES == 8
#define PL_EACH_LANE PL_LANES_8
#elif PL_LANES == 4
#define PL_EACH_LANE PL_LANES_4
#else
#define PL_EACH_LANE PL_LANES_2
#endif

// Zips the low or the high halves of each group of `n` lanes, in runs of one lane, or within 16
// bytes, and otherwise in runs of half a group. Each of these is one instruction.
enum { PL_NEAR = 16 / sizeof(pl_real) };
#define PL_ZIP(lane, half)                                                                         \
  ((lane) / PL_NEAR * PL_NEAR + (lane) % PL_NEAR / 2 + (half) * PL_NEAR / 2 + (lane) % 2 * PL_LANES)
#define PL_KEEP_LOW(lane, n) ((lane) & (n) ? ((lane) ^ (n)) % PL_LANES + PL_LANES : (lane))
#define PL_KEEP_HIGH(lane, n) ((lane) & (n) ? (lane) + PL_LANES : ((lane) | (n)) % PL_LANES)
#define PL_SHUFFLE(a, b, X, n) __builtin_shufflevector(a, b, PL_EACH_LANE(X, 0, n))

#define PL_SWAP_RUNS(n)                                                                            \
  PL_REPEAT(i, n >= PL_NEAR && n < PL_LANES ? PL_LANES : 0)                                        \
    if (!(i & n)) {                                                                                \
      const pl_reals a = row[i], b = row[(i + n) % PL_LANES];                                      \
      row[i] = PL_SHUFFLE(a, b, PL_KEEP_LOW, n);                                                   \
      row[(i + n) % PL_LANES] = PL_SHUFFLE(a, b, PL_KEEP_HIGH, n);                                 \
    }

PL_FUNCTION void pl_turn(pl_real *to, i64 to_pitch, const pl_real *from, i64 from_pitch) {
  pl_reals row[PL_LANES], zipped[PL_LANES];
  PL_REPEAT(i, PL_LANES) row[i] = *(const pl_reals *)(from + i * from_pitch);
  PL_REPEAT(round, PL_NEAR / 2) { // turns each square of 16 bytes
    PL_REPEAT(i, PL_LANES) {
      const i32 source = i / PL_NEAR * PL_NEAR + i % PL_NEAR / 2;
      const pl_reals a = row[source], b = row[source + PL_NEAR / 2];
      zipped[i] = i % 2 ? PL_SHUFFLE(a, b, PL_ZIP, 1) : PL_SHUFFLE(a, b, PL_ZIP, 0);
    }
    PL_REPEAT(i, PL_LANES) row[i] = zipped[i];
  }
  PL_SWAP_RUNS(2)
  PL_SWAP_RUNS(4)
  PL_SWAP_RUNS(8) // and then the squares' places
  PL_REPEAT(i, PL_LANES) *(pl_reals *)(to + i * to_pitch) = row[i];
}
#endif
