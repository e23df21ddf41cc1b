// A script's work comes in items, and a team does each: a block on a GPU, and on the CPU one thread
// with its vectors. The script defines
//   void pl_work(const pl_arguments *, i64 first, i64 last)
// which does items [first, last). On a GPU that is always one.

typedef struct pl_channel pl_channel; // scripts neither fail nor print

#ifdef __cplusplus
#define PL_GPU 1
#define PL_TEAM 256
#define PL_MEMBER ((i32)threadIdx.x)
#define PL_TEAMS __shared__ // declares memory that the team shares
#define PL_MEET() __syncthreads()
#define PL_VECTOR
#define PL_UNROLLED _Pragma("unroll")
#define PL_UNROLLED_ON_GPU PL_UNROLLED
#define PL_SURELY_VECTOR PL_UNROLLED
#define PL_UNROLLED_BY_4 _Pragma("unroll 4")
#else
#define PL_GPU 0
#define PL_TEAM 1
#define PL_MEMBER 0
#define PL_TEAMS alignas(64)
#define PL_MEET() (void)0
#define PL_VECTOR _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#define PL_UNROLLED _Pragma("GCC unroll 64")
#define PL_UNROLLED_ON_GPU
#define PL_SURELY_VECTOR PL_SIMD // for a loop that declares no array
#define PL_UNROLLED_BY_4 _Pragma("GCC unroll 4")
#endif

// The members share the steps of the first loop. A loop after PL_VECTOR has steps that may share a
// vector, so none may reach what another writes.
#define PL_SHARE(i, count) for (i32 i = PL_MEMBER; i < (count); i += PL_TEAM)
#define PL_REPEAT(i, count) PL_UNROLLED for (i32 i = 0; i < (count); i++)

#if defined __AVX512F__
#define PL_VECTOR_BYTES 64
#elif defined __AVX__
#define PL_VECTOR_BYTES 32
#else
#define PL_VECTOR_BYTES 16
#endif

#define PL_LEAST(a, b) ((a) < (b) ? (a) : (b))
#define PL_MOST(a, b) ((a) > (b) ? (a) : (b))
