// One fiber runs thread after thread, so a kernel that never waits is a plain loop. A thread that
// waits keeps that fiber, and a new one takes up the rest. From then on the block goes in rounds:
// answer the requests that can be answered, and run those threads to their next request.
#include "emu/block.h"

#include "emu/check.h"
#include "emu/emu.h"

#ifdef PL_HAVE_FIBERS

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

// Boost.Context's primitives have C linkage, but only a C++ header.
typedef struct {
  void *context, *data;
} transfer;
transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t size, void (*start)(transfer));

// Room for a GPU's 512 KiB of local memory; pages cost nothing until they are touched. The odd
// size spreads the stacks' tops over the cache's sets.
enum { STACK_BYTES = (576 << 10) + 320, STACK_RESERVE = 32 << 10 };

typedef struct {
  void *context;
  const pl_emu_request *request; // on the thread's own stack
  unsigned long long answer;
  char *top; // of that stack
} thread;

typedef struct {
  pl_emu_block block; // first, so that `wait` can cast its argument
  pl_emu_kernel *kernel;
  void *scheduler;
  bool abandoned;   // a check has failed, and no thread may go on
  unsigned spare;   // the blocks after this one that its first fiber may go on to
  unsigned stopped; // the thread that made the last request
  char *stacks;
  size_t stack_count;
  unsigned live[PL_MAX_WARPS]; // the lanes that have not ended
  thread threads[PL_MAX_BLOCK_THREADS];
} worker;

// A fiber never leaves these frames, so the sanitizer's marks on them would stay.
#define ON_FIBER __attribute__((no_sanitize_address))

// ---- Each host thread keeps a worker.

static pthread_key_t worker_key;

static void free_stacks(worker *self) {
  if (self->stacks) munmap(self->stacks, self->stack_count * STACK_BYTES);
  self->stacks = nullptr;
  self->stack_count = 0;
}

static void free_worker(void *data) {
  free_stacks(data);
  free(data);
}

static void make_worker_key() { pthread_key_create(&worker_key, free_worker); }

static pl_status find_worker(size_t threads, worker **out) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_worker_key);
  worker *self = *out = pthread_getspecific(worker_key);
  threads++; // a runaway stack is noticed only once it has reached into the next
  if (self && self->stack_count >= threads) return PL_OK;
  if (self)
    free_stacks(self);
  else
    pthread_setspecific(worker_key, self = *out = calloc(1, sizeof *self));
  char *stacks = !self ? MAP_FAILED
                       : mmap(nullptr, threads * STACK_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  // Not PL_NO_MEMORY, which would invite a second launch after other blocks have run.
  if (stacks == MAP_FAILED) return pl_fail("no memory for the stacks of %zu threads", threads);
  madvise(stacks, threads * STACK_BYTES, MADV_NOHUGEPAGE);
  self->stacks = stacks;
  self->stack_count = threads;
  return PL_OK;
}

// ---- Switching

ON_FIBER static unsigned long long wait_for_answer(pl_emu_block *block, unsigned number,
                                                   const pl_emu_request *request) {
  worker *self = (worker *)block;
  self->stopped = number;
  self->spare = 0;
  self->scheduler = jump_fcontext(self->scheduler, (void *)request).context;
  return self->threads[number].answer;
}

ON_FIBER static void start_fiber(transfer from) {
  worker *self = from.data;
  self->scheduler = from.context;
  self->kernel(&self->block);
  while (self->spare > 0) {
    self->spare--;
    self->block.index[0]++;
    self->kernel(&self->block);
  }
  jump_fcontext(self->scheduler, nullptr);
}

ON_FIBER void pl_emu_abandon(pl_emu_block *block) {
  worker *self = (worker *)block;
  self->abandoned = true;
  jump_fcontext(self->scheduler, nullptr);
  __builtin_unreachable();
}

// Runs a fiber until it ends, or until a thread on it makes a request; returns whether one did.
static inline bool resume(worker *self, void *context, char *top, int number) {
  pl_emu_block *block = &self->block;
  if (block->checker) {
    if (self->abandoned) return false;
    block->stack_top = top;
    block->stack_limit = top - STACK_BYTES + STACK_RESERVE;
    block->fuel = PL_FUEL;
    pl_check_resume(block->checker, number);
  }
  transfer back = jump_fcontext(context, self);
  if (block->checker && !pl_check_pause(block->checker)) self->abandoned = true;
  if (!back.data) return false;
  self->threads[self->stopped] = (thread){back.context, back.data, 0, top};
  self->live[self->stopped / PL_WARP_SIZE] |= 1U << self->stopped % PL_WARP_SIZE;
  return true;
}

static void resume_lanes(worker *self, unsigned warp, unsigned lanes) {
  self->live[warp] &= ~lanes;
  PL_FOR_LANES(lane, lanes) {
    unsigned number = warp * PL_WARP_SIZE + lane;
    resume(self, self->threads[number].context, self->threads[number].top, (int)number);
  }
}

static void start_threads(worker *self, unsigned count) {
  pl_emu_block *block = &self->block;
  char *top = self->stacks + self->stack_count * STACK_BYTES;
  for (block->next = 0; block->next < count; block->next = self->stopped + 1, top -= STACK_BYTES) {
    pl_emu_index(block->size, block->next, block->next_index);
    if (!resume(self, make_fcontext(top, STACK_BYTES, start_fiber), top, PL_NO_THREAD)) break;
  }
  block->next = count;
}

// ---- Answering

static pl_status fail_at(const worker *self, const thread *at, const char *reason) {
  unsigned index[3];
  pl_emu_index(self->block.size, (uint64_t)(at - self->threads), index);
  const unsigned *block = self->block.index;
  return pl_fail("%s:%d: block (%u, %u, %u), thread (%u, %u, %u): %s", at->request->file,
                 at->request->line, block[0], block[1], block[2], index[0], index[1], index[2],
                 reason);
}

// The lanes among `candidates` whose request goes with that of `lane`.
static unsigned partners(const thread *warp, unsigned lane, unsigned candidates) {
  const pl_emu_request *own = warp[lane].request;
  unsigned found = 0;
  PL_FOR_LANES(other, candidates) {
    const pl_emu_request *request = warp[other].request;
    if (request->operation == own->operation && request->mask == own->mask &&
        (own->operation != PL_EMU_ACTIVE || request->line == own->line))
      found |= 1U << other;
  }
  return found;
}

static unsigned lanes_holding(const thread *warp, unsigned group, unsigned long long value) {
  unsigned found = 0;
  PL_FOR_LANES(lane, group) found |= (unsigned)(warp[lane].request->value == value) << lane;
  return found;
}

static void answer_group(thread *warp, unsigned group) {
  unsigned ballot = group & ~lanes_holding(warp, group, 0);
  PL_FOR_LANES(lane, group) {
    const pl_emu_request *request = warp[lane].request;
    unsigned long long *answer = &warp[lane].answer;
    switch (request->operation) {
    case PL_EMU_SHUFFLE:
      *answer = warp[group >> request->source & 1 ? request->source : lane].request->value;
      break;
    case PL_EMU_BALLOT: *answer = ballot; break;
    case PL_EMU_MATCH: *answer = lanes_holding(warp, group, request->value); break;
    default: *answer = group;
    }
  }
}

// Finds the lanes that need not wait for any other warp, and gives them their answers.
static pl_status answer_warp(worker *self, unsigned number, unsigned *ready) {
  thread *warp = &self->threads[(size_t)number * PL_WARP_SIZE];
  unsigned live = self->live[number];
  *ready = 0;
  for (unsigned rest = live, group; rest; rest &= ~group) {
    unsigned lane = (unsigned)__builtin_ctz(rest);
    const pl_emu_request *request = warp[lane].request;
    if (request->operation == PL_EMU_FAIL)
      return fail_at(self, &warp[lane], (const char *)(uintptr_t)request->value);
    group = partners(warp, lane, rest);
    // As on a GPU, nobody waits for a thread that has ended.
    if (request->operation == PL_EMU_BARRIER || (request->mask & live & ~group)) continue;
    answer_group(warp, group);
    if (self->block.checker && request->mask) pl_check_meeting(self->block.checker, number, group);
    *ready |= group;
  }
  return PL_OK;
}

// No thread can go on by itself, so all must be at one barrier.
static pl_status pass_barrier(worker *self, unsigned warps) {
  const pl_emu_request *first = nullptr;
  unsigned votes = 0;
  for (unsigned warp = 0; warp < warps; warp++) PL_FOR_LANES(lane, self->live[warp]) {
      const thread *at = &self->threads[warp * PL_WARP_SIZE + lane];
      if (!first) first = at->request;
      if (at->request->operation != PL_EMU_BARRIER)
        return fail_at(self, at, "its mask names lanes that never come to this warp operation");
      if (at->request->line != first->line) {
        pl_set_message("it waits at this barrier, while others of its block wait at %s:%d",
                       first->file, first->line);
        return fail_at(self, at, pl_message());
      }
      votes += at->request->value != 0;
    }
  if (self->block.checker) pl_check_barrier(self->block.checker);
  for (unsigned warp = 0; warp < warps; warp++) {
    PL_FOR_LANES(lane, self->live[warp]) self->threads[warp * PL_WARP_SIZE + lane].answer = votes;
    resume_lanes(self, warp, self->live[warp]);
  }
  return PL_OK;
}

static pl_status interrupt(const worker *self) {
  unsigned warp = 0;
  while (!self->live[warp]) warp++;
  unsigned number = warp * PL_WARP_SIZE + (unsigned)__builtin_ctz(self->live[warp]);
  const thread *at = &self->threads[number];
  if (at->request->file)
    fail_at(self, at, "it was running here");
  else // it ran out of fuel, at that code
    pl_check_describe(self->block.checker, number, (const void *)(uintptr_t)at->request->value,
                      "it was running here");
  return PL_INTERRUPTED;
}

static pl_status run_rounds(worker *self, unsigned warps, const pl_emu_alarm *alarm) {
  for (;;) {
    unsigned any_ready = 0, any_live = 0;
    for (unsigned warp = 0, ready; warp < warps && !self->abandoned; warp++) {
      if (!self->live[warp]) continue;
      PL_TRY(answer_warp(self, warp, &ready));
      resume_lanes(self, warp, ready);
      any_ready |= ready;
      any_live |= self->live[warp];
    }
    if (self->abandoned) return pl_check_report(self->block.checker);
    if (!any_live) return PL_OK;
    if (pl_emu_alarm_rings(alarm)) return interrupt(self);
    if (!any_ready) PL_TRY(pass_barrier(self, warps));
  }
}

pl_status pl_emu_run_block(pl_emu_kernel *kernel, pl_emu_block *block, unsigned spare,
                           const pl_emu_alarm *alarm) {
  unsigned count = block->size[0] * block->size[1] * block->size[2];
  unsigned warps = (count + PL_WARP_SIZE - 1) / PL_WARP_SIZE;
  worker *self;
  PL_TRY(find_worker(count, &self));
  self->block = *block;
  self->block.wait = wait_for_answer;
  self->kernel = kernel;
  self->abandoned = false;
  self->spare = spare;
  for (unsigned warp = 0; warp < warps; warp++) self->live[warp] = 0;
  start_threads(self, count);
  block->index[0] = self->block.index[0];
  pl_status status = run_rounds(self, warps, alarm);
#ifdef __SANITIZE_ADDRESS__
  // Fibers may have been left within the checker's frames.
  if (status != PL_OK) ASAN_UNPOISON_MEMORY_REGION(self->stacks, self->stack_count * STACK_BYTES);
#endif
  return status;
}

pl_status pl_emu_check() { return PL_OK; }

#else

pl_status pl_emu_check() {
  return pl_fail(
      "running CUDA C on the CPU needs Boost.Context and libdw, which this parlua was built "
      "without; install libboost-context-dev and libdw-dev, and build it again");
}

pl_status pl_emu_run_block(pl_emu_kernel *kernel, pl_emu_block *block, unsigned spare,
                           const pl_emu_alarm *alarm) {
  return pl_emu_check();
}

void pl_emu_abandon(pl_emu_block *block) { __builtin_unreachable(); }

#endif
