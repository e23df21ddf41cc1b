// Hears of every access that a kernel is about to make, and ends the launch at the first wrong one.
#include "emu/checker.h"

#include <stdlib.h>
#include <string.h>

// A thread that polls memory is likely to be waiting, so its turn ends sooner.
enum { POLL_FUEL = 256 };

[[noreturn]] static void fail(pl_emu_block *block, pl_fault fault) {
  pl_checker *self = block->checker;
  fault.thread = (unsigned)self->thread;
  self->fault = fault;
  pl_emu_abandon(block);
}

// Once a suspect write has happened: undoes it if it changed anything, and then returns false.
static bool clear_suspect(pl_checker *self) {
  pl_fault suspect = self->suspect;
  self->suspect.kind = 0;
  if (memcmp(suspect.address, self->before, suspect.size) == 0) return true;
  memcpy((char *)suspect.address, self->before, suspect.size);
  self->fault = suspect;
  return false;
}

// ---- Races

static bool writes(pl_emu_event event) {
  return event != PL_EMU_READ && event != PL_EMU_VOLATILE_READ;
}

static bool is_plain(pl_emu_event event) { return event <= PL_EMU_WRITE; }

// Whether two accesses need no order between them.
static bool may_meet(const pl_region *region, pl_stamp a, pl_stamp b) {
  if (is_plain(a.event) || is_plain(b.event))
    return (a.event == PL_EMU_READ && b.event == PL_EMU_CONDITIONAL) ||
           (b.event == PL_EMU_READ && a.event == PL_EMU_CONDITIONAL);
  // With volatile shared memory, lanes of a warp count on running in step, which they do not.
  return a.event >= PL_EMU_ATOMIC || b.event >= PL_EMU_ATOMIC || region->space != PL_SHARED ||
         a.thread / PL_WARP_SIZE != b.thread / PL_WARP_SIZE;
}

static inline bool follows(const pl_checker *self, pl_stamp now, pl_stamp earlier) {
  return pl_order_holds(&self->order, now.thread, earlier.thread, earlier.time);
}

static void meet_race(pl_emu_block *block, const pl_region *region, pl_fault access, pl_stamp now,
                      pl_stamp other) {
  pl_checker *self = block->checker;
  if (may_meet(region, now, other)) return;
  access.kind = PL_RACE;
  access.other = other;
  access.thread = now.thread;
  if (!writes(now.event) || !writes(other.event) || now.event >= PL_EMU_ATOMIC ||
      other.event >= PL_EMU_ATOMIC || access.size > sizeof self->before)
    fail(block, access);
  self->suspect = access;
  memcpy(self->before, access.address, access.size);
}

// Returns whether the cell had been written.
static inline bool visit(pl_emu_block *block, const pl_region *region, const pl_fault *access,
                         pl_stamp now, pl_cell *cell) {
  pl_checker *self = block->checker;
  if (region->space == PL_SHARED && cell->write.time < self->order.block_start) *cell = (pl_cell){};
  pl_stamp write = cell->write;
  if (now.event != PL_EMU_READ && write.time && !is_plain(write.event) &&
      (now.event == PL_EMU_VOLATILE_READ || now.event >= PL_EMU_ATOMIC))
    pl_order_acquire(&self->order, now.thread, write.time);
  if (write.time && !follows(self, now, write)) meet_race(block, region, *access, now, write);
  bool is_next = !cell->read.time || follows(self, now, cell->read);
  if (writes(now.event)) {
    if (!is_next) meet_race(block, region, *access, now, cell->read);
    cell->write = now;
  } else if (is_next) {
    cell->read = now;
  }
  return write.time;
}

static inline void track(pl_emu_block *block, pl_region *region, pl_fault *access) {
  pl_checker *self = block->checker;
  size_t offset = (size_t)(access->address - region->start);
  unsigned shift = (unsigned)__builtin_ctzl(offset | access->size | 16);
  if (!region->cells || shift < region->shift) {
    if (!pl_region_refine(region, shift)) fail(block, (pl_fault){.kind = PL_NO_ROOM});
    if (!region->tracked) return;
  }
  if (!is_plain(access->event)) {
    block->fuel -= POLL_FUEL;
    if (writes(access->event) && !pl_order_release(&self->order, (unsigned)self->thread))
      fail(block, (pl_fault){.kind = PL_NO_ROOM});
  }
  size_t code = (size_t)((const char *)access->code - self->library->base - 1) / 4;
  pl_stamp now = {self->order.now, (unsigned)self->thread, access->event, code};
  pl_cell *cell = &region->cells[offset >> region->shift];
  // A struct may be copied with its padding, so one written part is enough.
  bool was_written = false;
  for (size_t left = access->size >> region->shift; left > 0; left--)
    was_written |= visit(block, region, access, now, cell++);
  if (was_written || region->space != PL_SHARED || access->event == PL_EMU_WRITE ||
      access->event == PL_EMU_VOLATILE_WRITE || access->event == PL_EMU_EXCHANGE)
    return;
  access->kind = PL_UNSET;
  fail(block, *access);
}

// ---- Events

static void note(pl_emu_block *block, const pl_fault *access, bool shared) {
  pl_checker *self = block->checker;
  if (!pl_analysis_note(self->analysis, access->event, shared, (unsigned)self->thread, access->code,
                        access->address, access->size))
    fail(block, (pl_fault){.kind = PL_NO_ROOM});
}

static inline void check_access(pl_emu_block *block, pl_fault *access) {
  pl_checker *self = block->checker;
  const char *address = access->address;
  size_t size = access->size;
  int *recent = &self->recent[(uintptr_t)access->code / 4 % PL_RECENT_REGIONS];
  pl_region spare, *region = &self->regions[*recent];
  if (size > region->size || (size_t)(address - region->start) > region->size - size) {
    if (address >= block->stack_limit && address < block->stack_top &&
        size <= (size_t)(block->stack_top - address))
      return;
    if (!(region = pl_regions_find(self, address, size, &spare))) {
      access->kind = PL_OUTSIDE;
      fail(block, *access);
    }
    if (region != &spare) *recent = (int)(region - self->regions);
  }
  if (writes(access->event) && !region->writable) {
    access->kind = PL_READ_ONLY;
    fail(block, *access);
  }
  if (region->tracked) track(block, region, access);
  if (self->analysis && (region->space == PL_ARRAYS || region->space == PL_SHARED))
    note(block, access, region->space == PL_SHARED);
}

static void hear(pl_emu_block *block, pl_emu_event event, const void *address, unsigned long size,
                 const void *code) {
  pl_checker *self = block->checker;
  // A copy tells of its write and then of its read, before it makes either.
  if (self->suspect.kind && writes(event) && !clear_suspect(self)) pl_emu_abandon(block);
  if (event == PL_EMU_START) {
    self->thread = (int)size;
    self->kernel_code = code;
    block->fuel = PL_FUEL;
    return;
  }
  if (self->thread == PL_NO_THREAD) return; // it is fetching the arguments
  pl_fault news = {.event = event, .address = address, .size = size, .code = code};
  if (event < PL_EMU_FENCE) {
    if (size > 0) check_access(block, &news);
  } else if (event == PL_EMU_FENCE) {
    pl_order_fence(&self->order, (unsigned)self->thread);
  } else if (event == PL_EMU_BRANCH) {
    if (code) note(block, &news, false);
  } else if (event == PL_EMU_ALLOCATE) {
    pl_heap_add(address, size);
  } else if (event != PL_EMU_FREE || !pl_heap_remove(address)) {
    news.kind = event == PL_EMU_FREE ? PL_BAD_FREE : (int)event;
    fail(block, news);
  }
}

void pl_check_resume(pl_checker *self, int thread) { self->thread = thread; }

bool pl_check_pause(pl_checker *self) {
  return !self->fault.kind && (!self->suspect.kind || clear_suspect(self));
}

void pl_check_meeting(pl_checker *self, unsigned warp, unsigned lanes) {
  pl_order_meeting(&self->order, warp, lanes);
}

void pl_check_barrier(pl_checker *self) {
  pl_order_barrier(&self->order);
  if (self->analysis) pl_analysis_count(self->analysis, false);
}

// ---- Launches

pl_status pl_check_block(pl_checker *self) {
  const unsigned *size = self->geometry->block;
  if (self->analysis) pl_analysis_count(self->analysis, true);
  if (pl_order_block(&self->order, size[0] * size[1] * size[2])) return PL_OK;
  self->fault.kind = PL_NO_ROOM;
  return pl_check_report(self);
}

pl_status pl_check_begin(const pl_emu_entry *entry, const pl_geometry *geometry,
                         const pl_emu_options *options, pl_emu_block *block, pl_checker **out) {
  pl_checker *self = *out = calloc(1, sizeof *self);
  if (!self) return pl_out_of_memory();
  self->library = entry->library;
  self->geometry = geometry;
  self->options = options;
  pl_status status = pl_regions_gather(self);
  if (status == PL_OK && options->profile) status = pl_debug_open(entry->library);
  if (status == PL_OK && options->profile && !(self->analysis = pl_analysis_new(entry->library)))
    status = pl_out_of_memory();
  if (status != PL_OK) {
    pl_check_end(self, false);
    return status;
  }
  block->tell = hear;
  block->checker = self;
  block->branches = options->profile;
  block->silent = options->silent;
  return PL_OK;
}

pl_status pl_check_end(pl_checker *self, bool succeeded) {
  pl_status status = PL_OK;
  if (succeeded && self->analysis)
    status = pl_analysis_finish(self->analysis, self->options->profile);
  self->library->reset();
  pl_analysis_free(self->analysis);
  pl_regions_free(self);
  pl_order_free(&self->order);
  free(self);
  return status;
}
