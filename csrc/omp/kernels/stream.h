// Writes around the cache, which saves reading each line before it is overwritten.

#if PL_STREAM
#if defined __AVX512F__
#define PL_STREAM_STORE "vmovntps %1, %0"
#define PL_STREAM_BYTES 64
#elif defined __AVX__
#define PL_STREAM_STORE "vmovntps %1, %0"
#define PL_STREAM_BYTES 32
#else
#define PL_STREAM_STORE "movntps %1, %0"
#define PL_STREAM_BYTES 16
#endif
typedef float pl_bytes __attribute__((vector_size(PL_STREAM_BYTES), aligned(1), may_alias));

PL_FUNCTION void pl_stream(char *to, const char *from, i64 bytes) {
  i64 at = pl_least(bytes, (i64)(-(u64)to % 64));
  if (at > 0) __builtin_memcpy(to, from, at);
  for (; at + 64 <= bytes; at += 64)
    for (int i = 0; i < 64; i += PL_STREAM_BYTES)
      __asm__(PL_STREAM_STORE
              : "=m"(*(pl_bytes *)(to + at + i))
              : "x"(*(const pl_bytes *)(from + at + i)));
  if (at < bytes) __builtin_memcpy(to + at, from + at, bytes - at);
}
#define PL_END_STREAMING __asm__ volatile("sfence" ::: "memory")
#else
#define PL_END_STREAMING
#endif
