// Works out what a GPU's warps would do. Threads run one by one here, so the Nth time that each
// lane of a warp comes to an instruction between two barriers is taken to be one request.
#include "emu/checker.h"

#include "core/util.h"

#include <stdlib.h>
#include <string.h>

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4, WIDEST_ACCESS = 16, BUCKETS = 1024 };

typedef const char *request[PL_WARP_SIZE]; // nullptr for a lane that takes no part

typedef struct {
  request *requests;
  size_t count, room;
  size_t made[PL_WARP_SIZE];
} warp_log;

typedef struct site {
  struct site *next, *next_in_bucket;
  const void *code;
  size_t size, piece; // of its accesses, and of each instruction of theirs; 0 for a branch
  bool shared;
  int line; // in the profile, or one of the two below
  warp_log warps[PL_MAX_WARPS];
} site;

enum { NOT_LOOKED_UP = -1, NOT_USERS = -2 };

typedef struct {
  pl_emu_line totals;
  unsigned came, diverged; // the warps of this block
} line;

struct pl_analysis {
  pl_emu_library *library;
  site *sites, *buckets[BUCKETS];
  line *lines; // there is room for one for each site
  int site_count, line_count;
};

pl_analysis *pl_analysis_new(pl_emu_library *library) {
  pl_analysis *self = calloc(1, sizeof *self);
  if (self) self->library = library;
  return self;
}

void pl_analysis_free(pl_analysis *self) {
  if (!self) return;
  for (site *at = self->sites, *next; at; at = next) {
    next = at->next;
    for (int warp = 0; warp < PL_MAX_WARPS; warp++) free(at->warps[warp].requests);
    free(at);
  }
  free(self->lines);
  free(self);
}

// ---- Noting

static site *find_site(pl_analysis *self, const void *code, bool shared, size_t size) {
  site **bucket = &self->buckets[(uintptr_t)code % BUCKETS], *at = *bucket;
  while (at && (at->code != code || at->shared != shared || at->size != size))
    at = at->next_in_bucket;
  if (at) return at;
  line *lines = realloc(self->lines, ((size_t)self->site_count + 1) * sizeof *lines);
  if (lines) self->lines = lines;
  if (!lines || !(at = malloc(sizeof *at))) return nullptr;
  // A GPU moves a struct of another size in words, or in less.
  size_t piece = size <= WIDEST_ACCESS && !(size & (size - 1))
                     ? size
                     : (size_t)1 << __builtin_ctzl(size | BANK_BYTES);
  *at = (site){self->sites, *bucket, code, size, piece, shared, .line = NOT_LOOKED_UP};
  self->site_count++;
  return self->sites = *bucket = at;
}

bool pl_analysis_note(pl_analysis *self, pl_emu_event event, bool shared, unsigned thread,
                      const void *code, const char *address, size_t size) {
  site *at = find_site(self, code, shared, event == PL_EMU_BRANCH ? 0 : size);
  if (!at) return false;
  warp_log *log = &at->warps[thread / PL_WARP_SIZE];
  size_t number = log->made[thread % PL_WARP_SIZE]++;
  if (!log->requests || number == log->room) {
    request *requests = realloc(log->requests, (2 * log->room + 1) * sizeof *requests);
    if (!requests) return false;
    log->requests = requests;
    log->room = 2 * log->room + 1;
  }
  if (number == log->count) memset(log->requests[log->count++], 0, sizeof(request));
  log->requests[number][thread % PL_WARP_SIZE] = address;
  return true;
}

// ---- Counting

// The different units of memory in which the lanes' accesses begin, in order.
static int find_units(const request lanes, size_t offset, size_t unit, uintptr_t units[]) {
  int count = 0, shift = __builtin_ctzl(unit);
  for (int lane = 0; lane < PL_WARP_SIZE; lane++) {
    if (!lanes[lane]) continue;
    uintptr_t own = (uintptr_t)(lanes[lane] + offset) >> shift;
    int at = count;
    while (at > 0 && units[at - 1] > own) at--;
    if (at > 0 && units[at - 1] == own) continue;
    memmove(units + at + 1, units + at, (size_t)(count++ - at) * sizeof *units);
    units[at] = own;
  }
  return count;
}

static void count_sectors(pl_emu_line *totals, const request lanes, size_t offset, size_t size) {
  uintptr_t units[PL_WARP_SIZE];
  totals->requests++;
  totals->sectors += find_units(lanes, offset, SECTOR_BYTES, units);
  totals->fewest_sectors +=
      pl_ceil_div(find_units(lanes, offset, size, units) * (int64_t)size, SECTOR_BYTES);
}

// A bank gives one word at a time. Conflicts are the turns beyond those that the bytes need anyway.
static void count_conflicts(pl_emu_line *totals, const request lanes, size_t offset, size_t size) {
  uintptr_t units[PL_WARP_SIZE];
  size_t unit = size > BANK_BYTES ? size : BANK_BYTES, groups = (size_t)BANKS * BANK_BYTES / unit;
  int count = find_units(lanes, offset, unit, units);
  int64_t asked[BANKS] = {}, turns = 0;
  for (int i = 0; i < count; i++) turns = pl_max(turns, ++asked[units[i] % groups]);
  totals->shared_requests++;
  totals->bank_conflicts += turns - pl_ceil_div(count, (int64_t)groups);
}

static void count_warp(line *to, const site *at, unsigned warp) {
  const warp_log *log = &at->warps[warp];
  for (size_t i = 0; i < log->count; i++) {
    uintptr_t targets[PL_WARP_SIZE];
    if (at->size == 0) {
      to->came |= 1U << warp;
      if (find_units(log->requests[i], 0, 1, targets) > 1) to->diverged |= 1U << warp;
    }
    for (size_t offset = 0; offset < at->size; offset += at->piece)
      (at->shared ? count_conflicts : count_sectors)(&to->totals, log->requests[i], offset,
                                                     at->piece);
  }
}

static int find_line(pl_analysis *self, const void *code) {
  pl_place place = pl_debug_place(self->library, code);
  if (!place.file) return NOT_USERS;
  for (int i = 0; i < self->line_count; i++) {
    const pl_emu_line *known = &self->lines[i].totals;
    if (known->line == place.line && strcmp(known->file, place.file) == 0) return i;
  }
  self->lines[self->line_count] =
      (line){.totals = {.file = place.file, .text = place.text, .line = place.line}};
  return self->line_count++;
}

void pl_analysis_count(pl_analysis *self, bool block_ends) {
  for (site *at = self->sites; at; at = at->next) {
    if (at->line == NOT_LOOKED_UP) at->line = find_line(self, at->code);
    for (unsigned warp = 0; warp < PL_MAX_WARPS; warp++) {
      warp_log *log = &at->warps[warp];
      if (log->count == 0) continue;
      if (at->line != NOT_USERS) count_warp(&self->lines[at->line], at, warp);
      log->count = 0;
      memset(log->made, 0, sizeof log->made);
    }
  }
  for (int i = 0; block_ends && i < self->line_count; i++) {
    line *at = &self->lines[i];
    at->totals.warps += __builtin_popcount(at->came);
    at->totals.divergent_warps += __builtin_popcount(at->diverged);
    at->came = at->diverged = 0;
  }
}

static int compare_lines(const void *a, const void *b) {
  const pl_emu_line *x = a, *y = b;
  int by_file = strcmp(x->file, y->file);
  return by_file ? by_file : x->line - y->line;
}

pl_status pl_analysis_finish(pl_analysis *self, pl_emu_profile *profile) {
  pl_analysis_count(self, true);
  pl_emu_line *lines = calloc((size_t)self->line_count + 1, sizeof *lines);
  if (!lines) return pl_fail("out of memory for the analysis");
  for (int i = 0; i < self->line_count; i++) lines[i] = self->lines[i].totals;
  qsort(lines, (size_t)self->line_count, sizeof *lines, compare_lines);
  *profile = (pl_emu_profile){lines, self->line_count};
  return PL_OK;
}
