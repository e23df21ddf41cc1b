// The functions that the compiler's sanitizers call, in place of their own libraries. Each passes
// its news on to the checker. It is the last header before the kernels.

#define PL_HOOK(name, ...)                                                                         \
  void pl_hook##name(__VA_ARGS__) asm(#name);                                                      \
  PL_UNSEEN void pl_hook##name(__VA_ARGS__)

// ---- Accesses

// threadIdx and the three after it, which need no checks
static const char *pl_indices asm("pl.indices");

PL_HOOK(__tsan_init) {}

#define PL_ACCESS_HOOK(name, event, bytes)                                                         \
  PL_HOOK(__tsan_##name##bytes, const char *address) {                                             \
    if (event == PL_EMU_READ && bytes == 4 &&                                                      \
        (unsigned long)(address - pl_indices) < 4 * sizeof threadIdx)                              \
      return;                                                                                      \
    PL_TELL(event, address, bytes);                                                                \
  }
#define PL_ACCESS_HOOKS(name, event)                                                               \
  PL_ACCESS_HOOK(name, event, 1)                                                                   \
  PL_ACCESS_HOOK(name, event, 2)                                                                   \
  PL_ACCESS_HOOK(name, event, 4)                                                                   \
  PL_ACCESS_HOOK(name, event, 8)                                                                   \
  PL_ACCESS_HOOK(name, event, 16)
PL_ACCESS_HOOKS(read, PL_EMU_READ)
PL_ACCESS_HOOKS(write, PL_EMU_WRITE)
PL_ACCESS_HOOKS(volatile_read, PL_EMU_VOLATILE_READ)
PL_ACCESS_HOOKS(volatile_write, PL_EMU_VOLATILE_WRITE)
PL_HOOK(__tsan_read_range, void *address, unsigned long size) {
  PL_TELL(PL_EMU_READ, address, size);
}
PL_HOOK(__tsan_write_range, void *address, unsigned long size) {
  PL_TELL(PL_EMU_WRITE, address, size);
}
PL_HOOK(__tsan_vptr_update, void *address) { PL_TELL(PL_EMU_WRITE, address, sizeof address); }

// The compiler's own atomics, as C++ libraries use them. Any but a relaxed one implies a fence.
#define PL_ATOMIC_HOOK(bits, name, event, result, ...)                                             \
  extern "C" PL_UNSEEN auto pl_atomic##bits##_##name(volatile __UINT##bits##_TYPE__ *at,           \
                                                     __VA_ARGS__)                                  \
      -> __UINT##bits##_TYPE__ asm("__tsan_atomic" #bits "_" #name);                               \
  extern "C" auto pl_atomic##bits##_##name(volatile __UINT##bits##_TYPE__ *at, __VA_ARGS__)        \
      -> __UINT##bits##_TYPE__ {                                                                   \
    if (order != __ATOMIC_RELAXED) PL_TELL(PL_EMU_FENCE, 0, 0);                                    \
    PL_TELL(event, at, sizeof *at);                                                                \
    return result;                                                                                 \
  }
#define PL_UPDATE_HOOK(bits, name, builtin, event)                                                 \
  PL_ATOMIC_HOOK(bits, name, event, builtin(at, value, __ATOMIC_SEQ_CST),                          \
                 __UINT##bits##_TYPE__ value, int order)
#define PL_SWAP_HOOK(bits, name)                                                                   \
  PL_ATOMIC_HOOK(                                                                                  \
      bits, name, PL_EMU_CONDITIONAL,                                                              \
      __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST), \
      __UINT##bits##_TYPE__ *expected, __UINT##bits##_TYPE__ value, int order)
#define PL_ATOMIC_HOOKS(bits)                                                                      \
  PL_ATOMIC_HOOK(bits, load, PL_EMU_VOLATILE_READ, __atomic_load_n(at, __ATOMIC_SEQ_CST),          \
                 int order)                                                                        \
  PL_UPDATE_HOOK(bits, store, __atomic_exchange_n, PL_EMU_EXCHANGE)                                \
  PL_UPDATE_HOOK(bits, exchange, __atomic_exchange_n, PL_EMU_EXCHANGE)                             \
  PL_UPDATE_HOOK(bits, fetch_add, __atomic_fetch_add, PL_EMU_ATOMIC)                               \
  PL_UPDATE_HOOK(bits, fetch_sub, __atomic_fetch_sub, PL_EMU_ATOMIC)                               \
  PL_UPDATE_HOOK(bits, fetch_and, __atomic_fetch_and, PL_EMU_ATOMIC)                               \
  PL_UPDATE_HOOK(bits, fetch_or, __atomic_fetch_or, PL_EMU_ATOMIC)                                 \
  PL_UPDATE_HOOK(bits, fetch_xor, __atomic_fetch_xor, PL_EMU_ATOMIC)                               \
  PL_SWAP_HOOK(bits, compare_exchange_strong)                                                      \
  PL_SWAP_HOOK(bits, compare_exchange_weak)
PL_ATOMIC_HOOKS(8)
PL_ATOMIC_HOOKS(32)
PL_ATOMIC_HOOKS(64)
PL_HOOK(__tsan_atomic_thread_fence) { PL_TELL(PL_EMU_FENCE, 0, 0); }

// The sanitizer does not see into memset and its like. `room` is what the compiler knows of the
// size of the arrays, which is all that tells the end of a local one.
PL_UNSEEN inline void *pl_move(void *to, const void *from, unsigned long size, unsigned long room,
                               unsigned long room_from) {
  PL_TELL(PL_EMU_READ, from, size);
  if (size > room_from) PL_TELL(PL_EMU_BAD_POINTER, from, size);
  PL_TELL(PL_EMU_WRITE, to, size);
  if (size > room) PL_TELL(PL_EMU_BAD_POINTER, to, size);
  void *pl_memmove(void *, const void *, unsigned long) asm("memmove");
  return pl_memmove(to, from, size);
}

PL_UNSEEN inline void *pl_fill(void *to, int value, unsigned long size, unsigned long room) {
  PL_TELL(PL_EMU_WRITE, to, size);
  if (size > room) PL_TELL(PL_EMU_BAD_POINTER, to, size);
  void *pl_memset(void *, int, unsigned long) asm("memset");
  return pl_memset(to, value, size);
}

#if __GNUC__ >= 12
#define PL_ROOM(pointer) __builtin_dynamic_object_size(pointer, 0)
#else
#define PL_ROOM(pointer) __builtin_object_size(pointer, 0)
#endif
#define PL_IN_PLACE_OF extern "C" __attribute__((always_inline, gnu_inline)) inline void *
PL_IN_PLACE_OF memset(void *to, int value, unsigned long size) noexcept {
  return pl_fill(to, value, size, PL_ROOM(to));
}
PL_IN_PLACE_OF memcpy(void *to, const void *from, unsigned long size) noexcept {
  return pl_move(to, from, size, PL_ROOM(to), PL_ROOM(from));
}
PL_IN_PLACE_OF memmove(void *to, const void *from, unsigned long size) noexcept {
  return pl_move(to, from, size, PL_ROOM(to), PL_ROOM(from));
}

// ---- Faults that the compiled code finds itself

PL_HOOK(__ubsan_handle_out_of_bounds, const pl_emu_subscript *subscript, unsigned long index) {
  PL_TELL(PL_EMU_BAD_INDEX, subscript, index);
}
PL_HOOK(__ubsan_handle_type_mismatch_v1, void *, void *address) {
  PL_TELL(PL_EMU_BAD_POINTER, address, 0);
}
PL_HOOK(__ubsan_handle_divrem_overflow, void *, unsigned long, unsigned long divisor) {
  PL_TELL(PL_EMU_BAD_DIVISION, 0, divisor);
}
PL_HOOK(__ubsan_handle_missing_return) { PL_TELL(PL_EMU_NO_RESULT, 0, 0); }

// ---- Steps. Before gcc 12 a hook cannot be kept from calling itself, so there it does nothing.

#if __GNUC__ >= 12
PL_HOOK(__sanitizer_cov_trace_pc) {
  pl_emu_block *block = pl_watched;
  if (!block) return;
  const void *code = __builtin_return_address(0);
  if ((const char *)&block < block->stack_limit) block->tell(block, PL_EMU_NO_STACK, 0, 0, code);
  if (block->branches) block->tell(block, PL_EMU_BRANCH, code, 0, block->test);
  block->test = nullptr;
  // It may be waiting for another thread, or for Ctrl-C.
  if (--block->fuel < 0) pl_wait(PL_EMU_YIELD, {nullptr, 0}, (unsigned long)code);
}
PL_HOOK(pl_compare) {
  if (pl_watched) pl_watched->test = __builtin_return_address(0);
}
#else
asm(".pushsection .text\n__sanitizer_cov_trace_pc: pl_compare: ret\n.popsection");
#endif
asm(".irp kind, cmp1, cmp2, cmp4, cmp8, const_cmp1, const_cmp2, const_cmp4, const_cmp8, cmpf, "
    "cmpd, switch\n.set __sanitizer_cov_trace_\\kind, pl_compare\n.endr");

// ---- The C library, through the linker's --wrap

extern "C" void *__real_malloc(unsigned long), __real_free(void *);

extern "C" PL_UNSEEN void *__wrap_malloc(unsigned long size) {
  void *data = __real_malloc(size);
  if (data) PL_TELL(PL_EMU_ALLOCATE, data, size);
  return data;
}
extern "C" PL_UNSEEN void __wrap_free(void *data) {
  if (data) PL_TELL(PL_EMU_FREE, data, 0);
  __real_free(data);
}
#define PL_SAME(name, as) extern "C" decltype(as) __wrap_##name __attribute__((alias(#as)));
PL_SAME(_Znwm, __wrap_malloc)
PL_SAME(_Znam, __wrap_malloc)
PL_SAME(_ZdlPv, __wrap_free)
PL_SAME(_ZdaPv, __wrap_free)
PL_SAME(_ZdlPvm, __wrap_free)
PL_SAME(_ZdaPvm, __wrap_free)

extern "C" PL_UNSEEN int __wrap_printf(const char *format, ...) {
  if (pl_watched && pl_watched->silent) return 0;
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  const int count = __builtin_vprintf(format, arguments);
  __builtin_va_end(arguments);
  return count;
}

// Called before and after a checked launch. Gives the start of the calling thread's variables.
extern "C" __attribute__((visibility("default"))) PL_UNSEEN const char *pl_reset() {
  pl_watched = nullptr;
  return pl_indices = (const char *)&threadIdx;
}
