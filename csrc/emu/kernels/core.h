// The part of CUDA C that generated kernels use. It follows abi.h, and includes nothing, since
// every kernel pays for the time that it takes to compile.
#define PL_EMU 1

// A kernel is inlined into the loop over its threads.
#define __global__ __attribute__((always_inline)) PL_KERNEL_LINKAGE
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// All threads of a block run on one host thread, which runs one block at a time.
#ifdef PL_CHECKED
// No GPU allows an array so large, so a gap follows each, in which overruns show.
#define __shared__ thread_local __attribute__((aligned(64 << 10)))
#if __GNUC__ >= 12
#define PL_UNSEEN __attribute__((noipa, no_sanitize("thread", "undefined"), no_sanitize_coverage))
#else
#define PL_UNSEEN __attribute__((noipa, no_sanitize("thread", "undefined")))
#endif
// The block of the checked launch, which has the library to itself. The hooks have no time for a
// thread-local variable.
static pl_emu_block *pl_watched asm("pl.watched"); // the dot marks it as no user's
// For PL_UNSEEN functions, whose own accesses the checks do not see.
#define PL_TELL(event, address, size)                                                              \
  if (pl_emu_block *pl_at = pl_watched)                                                            \
  pl_at->tell(pl_at, event, (const void *)(address), size, __builtin_return_address(0))
#define PL_OUT_OF_LINE PL_UNSEEN
#else
#define __shared__ thread_local
#define PL_UNSEEN
#define PL_TELL(event, address, size)
#define PL_OUT_OF_LINE __attribute__((noinline))
#endif
#define PL_IN_LINE __attribute__((always_inline)) inline

// The vector types are not over-aligned, so that a CPU array at any offset can hold them.
struct uint2 {
  unsigned x, y;
};
struct uint3 {
  unsigned x, y, z;
};
struct uint4 {
  unsigned x, y, z, w;
};
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

// With first values they lie side by side, where the checks can pass over them at once.
static __thread uint3 threadIdx = {1}, blockIdx = {1};
static __thread dim3 blockDim, gridDim;
static __thread pl_emu_block *pl_block;
// Its address is never taken, so the compiler knows when a kernel cannot set it.
static __thread bool pl_has_waited;
constexpr int warpSize = 32;

// ---- Running a block

PL_IN_LINE unsigned pl_thread() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

PL_UNSEEN inline void pl_start_thread(unsigned x, unsigned y, unsigned z) {
  threadIdx = {x, y, z};
  pl_has_waited = false;
  PL_TELL(PL_EMU_START, 0, pl_thread());
}

PL_UNSEEN inline bool pl_keeps_fiber() { return pl_has_waited; }

template <auto Kernel, class... Parameters> struct pl_threads {
  PL_IN_LINE pl_threads(pl_emu_block *block, Parameters... arguments) {
    const dim3 size(block->size[0], block->size[1], block->size[2]);
    blockDim = size;
    gridDim = dim3(block->grid[0], block->grid[1], block->grid[2]);
    blockIdx = {block->index[0], block->index[1], block->index[2]};
    unsigned x = block->next_index[0], y = block->next_index[1], z = block->next_index[2];
#ifdef PL_PLAIN
    // The same again, where the compiler can see that a thread's position does not wrap around.
    if (x == 0 && blockIdx.x < 1 << 20) {
      blockIdx.x = block->index[0] & ((1 << 20) - 1);
      const int width = blockDim.x = ((size.x - 1) & 1023) + 1;
      for (; z < size.z; z++, y = 0)
        for (; y < size.y; y++)
          for (int across = 0; across < width; across++) {
            pl_start_thread(across, y, z);
            Kernel(arguments...);
            if (pl_keeps_fiber()) return;
          }
      return;
    }
#endif
    for (; z < size.z; z++, y = 0)
      for (; y < size.y; y++, x = 0)
        for (; x < size.x; x++) {
          pl_start_thread(x, y, z);
          Kernel(arguments...);
          if (pl_keeps_fiber()) return;
        }
  }
};

// A thread's first use of its variables may clobber vector registers before glibc 2.40, so it comes
// in a call of its own.
__attribute__((noipa)) PL_UNSEEN static void pl_enter(pl_emu_block *block) {
  pl_block = block;
#ifdef PL_CHECKED
  if (block->tell) pl_watched = block;
#endif
}

// Braces, unlike a call, evaluate from left to right.
template <auto Kernel, class... Parameters>
#ifdef PL_CHECKED
// As for a GPU, all is inlined. The compiler then knows which array a pointer came from.
__attribute__((flatten))
#endif
inline void pl_run(pl_emu_block *block, void (*)(Parameters...)) {
  void **argument = block->arguments;
  pl_threads<Kernel, Parameters...>{block, *static_cast<Parameters *>(*argument++)...};
}

// ---- Waiting for other threads

struct pl_site {
  const char *file;
  int line;
  PL_IN_LINE pl_site(const char *file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}
};

PL_OUT_OF_LINE inline unsigned long long pl_wait(pl_emu_operation operation, pl_site site,
                                                 unsigned long long value = 0, unsigned mask = 0,
                                                 unsigned source = 0) {
  const uint3 self = threadIdx;
  const pl_emu_request request = {operation, mask, source, value, site.file, site.line};
  value = pl_block->wait(pl_block, pl_thread(), &request);
  threadIdx = self;
  pl_has_waited = true;
  return value;
}

inline void __syncthreads(pl_site site = {}) { pl_wait(PL_EMU_BARRIER, site); }
PL_UNSEEN inline void __threadfence() {
  PL_TELL(PL_EMU_FENCE, 0, 0);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence_system() { __threadfence(); }

inline unsigned __ballot_sync(unsigned mask, int test, pl_site site = {}) {
  return pl_wait(PL_EMU_BALLOT, site, test != 0, mask);
}
inline void __syncwarp(unsigned mask = ~0u, pl_site site = {}) { __ballot_sync(mask, 0, site); }

template <class To, class From> inline To pl_bits(From from) {
  To to = {};
  __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

enum pl_shuffle_mode { PL_FROM_LANE, PL_FROM_BELOW, PL_FROM_ABOVE, PL_FROM_XOR };

// A lane whose source lies outside its group of `width` keeps its own value.
PL_OUT_OF_LINE inline unsigned long long pl_shuffle_bits(pl_shuffle_mode mode, unsigned mask,
                                                         unsigned long long value, int operand,
                                                         int width, pl_site site) {
  const int lane = pl_thread() % warpSize, first = lane & -width, step = operand & (warpSize - 1);
  int source = mode == PL_FROM_LANE    ? first + (step & (width - 1))
               : mode == PL_FROM_BELOW ? lane - step
               : mode == PL_FROM_ABOVE ? lane + step
                                       : lane ^ step;
  if (source >= first + width || (mode == PL_FROM_BELOW && source < first)) source = lane;
  return pl_wait(PL_EMU_SHUFFLE, site, value, mask, source);
}

#define PL_SHUFFLE(name, mode)                                                                     \
  template <class T>                                                                               \
  inline auto name(unsigned mask, T value, int operand, int width = warpSize, pl_site site = {}) { \
    static_assert(sizeof value <= 8, "a shuffle moves one number");                                \
    const auto bits = pl_bits<unsigned long long>(+value);                                         \
    return pl_bits<decltype(+value)>(pl_shuffle_bits(mode, mask, bits, operand, width, site));     \
  }
PL_SHUFFLE(__shfl_sync, PL_FROM_LANE)
PL_SHUFFLE(__shfl_up_sync, PL_FROM_BELOW)
PL_SHUFFLE(__shfl_down_sync, PL_FROM_ABOVE)
PL_SHUFFLE(__shfl_xor_sync, PL_FROM_XOR)

// ---- Atomics. The pointer alone decides the type.

template <class T> struct pl_identity {
  typedef T type;
};
template <class T> using pl_same = typename pl_identity<T>::type;

#define PL_ATOMIC(name, result) PL_ATOMIC_AS(PL_EMU_ATOMIC, name, result)
#define PL_ATOMIC_AS(event, name, result)                                                          \
  template <class T> PL_UNSEEN inline T name(T *address, pl_same<T> value) {                       \
    PL_TELL(event, address, sizeof(T));                                                            \
    T old, updated;                                                                                \
    __atomic_load(address, &old, __ATOMIC_RELAXED);                                                \
    do updated = (result);                                                                         \
    while (!__atomic_compare_exchange(address, &old, &updated, true, __ATOMIC_SEQ_CST,             \
                                      __ATOMIC_RELAXED));                                          \
    return old;                                                                                    \
  }
PL_ATOMIC(atomicAdd, old + value)
PL_ATOMIC_AS(PL_EMU_EXCHANGE, atomicExch, value)
PL_ATOMIC_AS(PL_EMU_CONDITIONAL, atomicMin, value < old ? value : old)
PL_ATOMIC_AS(PL_EMU_CONDITIONAL, atomicMax, value > old ? value : old)
PL_ATOMIC(atomicOr, old | value)
PL_ATOMIC(atomicInc, old >= value ? 0 : old + 1)

template <class T>
PL_UNSEEN inline T atomicCAS(T *address, pl_same<T> expected, pl_same<T> value, pl_site site = {}) {
  PL_TELL(PL_EMU_CONDITIONAL, address, sizeof(T));
  // The thread may be spinning on a lock that another of its block holds.
  if (!__atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST))
    pl_wait(PL_EMU_YIELD, site);
  return expected;
}

inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
