// Vectors, for loops whose sums must stay in registers. On a GPU a thread holds one lane of each,
// and a warp the whole.

#if PL_GPU
#define PL_WARP 32
#define PL_DEFINE_VECTOR(name, T)                                                                  \
  typedef T name;                                                                                  \
  enum { name##_lanes = 1, name##_width = PL_WARP };                                               \
  PL_VECTOR_FUNCTIONS(name, T)
#define PL_LANE(vector, i) (vector)
#define PL_WIDEN_WHOLE(name, values, in, count)
#else
#define PL_WARP 1
#define PL_DEFINE_VECTOR(name, T)                                                                  \
  typedef T name __attribute__((vector_size(PL_VECTOR_BYTES), aligned(sizeof(T)), may_alias));     \
  enum { name##_lanes = PL_VECTOR_BYTES / sizeof(T), name##_width = name##_lanes };                \
  PL_VECTOR_FUNCTIONS(name, T)
#define PL_LANE(vector, i) (vector)[i]
// Only by way of a vector of just the right size does gcc widen bytes with one instruction.
#define PL_WIDEN_WHOLE(name, values, in, count)                                                    \
  if (PL_SIZE <= 2 && count >= name##_lanes) {                                                     \
    i32 whole __attribute__((vector_size(4 * name##_lanes)));                                      \
    PL_REPEAT(i, name##_lanes) whole[i] = (i32)in[i];                                              \
    PL_REPEAT(i, name##_lanes) values[i] = whole[i];                                               \
    return values;                                                                                 \
  }
#endif

#define PL_VECTOR_FUNCTIONS(name, T)                                                               \
  PL_FUNCTION name name##_of(T value) {                                                            \
    const name zero = {0};                                                                         \
    return value - zero;                                                                           \
  }                                                                                                \
  PL_FUNCTION name name##_mad(name a, name b, name c) {                                            \
    PL_FUSE(T, a, b, c);                                                                           \
    return c;                                                                                      \
  }                                                                                                \
  PL_FUNCTION name name##_at(const pl_sample *in, i32 count) { /* later lanes repeat the last */   \
    name values;                                                                                   \
    PL_WIDEN_WHOLE(name, values, in, count)                                                        \
    PL_REPEAT(i, name##_lanes)                                                                     \
      PL_LANE(values, i) =                                                                         \
          sizeof(T) == 4 ? pl_widen(in[PL_LEAST(i, count - 1)]) : (T)in[PL_LEAST(i, count - 1)];   \
    return values;                                                                                 \
  }

// The compiler has no portable way to ask for a fused operation on whole vectors.
#if !PL_GPU && defined __FMA__ && PL_VECTOR_BYTES == 64
#define PL_FUSE_AS(T, suffix, a, b, c)                                                             \
  typedef T plain __attribute__((vector_size(64)));                                                \
  c = __builtin_ia32_vfmadd##suffix##512_mask((plain)a, (plain)b, (plain)c, -1, 4)
#elif !PL_GPU && defined __FMA__
#define PL_FUSE_AS(T, suffix, a, b, c)                                                             \
  typedef T plain __attribute__((vector_size(32)));                                                \
  c = __builtin_ia32_vfmadd##suffix##256((plain)a, (plain)b, (plain)c)
#else
#define PL_FUSE_AS(T, suffix, a, b, c)                                                             \
  PL_REPEAT(i, (i32)(sizeof(c) / sizeof(T)))                                                       \
  PL_LANE(c, i) = PL_MAD(PL_LANE(a, i), PL_LANE(b, i), PL_LANE(c, i))
#endif
#define PL_FUSE_f32(a, b, c) PL_FUSE_AS(f32, ps, a, b, c)
#define PL_FUSE_f64(a, b, c) PL_FUSE_AS(f64, pd, a, b, c)
#define PL_FUSE(T, a, b, c) PL_FUSE_##T(a, b, c)

PL_DEFINE_VECTOR(pl_singles, f32)
PL_DEFINE_VECTOR(pl_doubles, f64)
#define PL_DEFINE_REALS(T, low, high, F) PL_DEFINE_VECTOR(pl_reals, F)
PL_DESCRIBE(PL_FROM, PL_DEFINE_REALS)
