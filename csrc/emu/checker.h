// How the files of the checks meet.
#pragma once

#include "emu/check.h"
#include "emu/order.h"

// An access. `code` counts fours of bytes into the library, which is enough to tell calls apart.
typedef struct {
  uint64_t time : 31, thread : 10, event : 3, code : 20;
} pl_stamp;

// What is remembered of a few bytes: the last write, and the first read that nothing has followed.
typedef struct {
  pl_stamp write, read;
} pl_cell;

typedef enum { PL_ARRAYS, PL_VARIABLE, PL_SHARED, PL_DEVICE_MEMORY, PL_PRIVATE } pl_space;

// Memory that the kernel may reach. Arrays that overlap make one region.
typedef struct {
  char *start;
  size_t size;
  pl_space space;
  const char *name; // a variable's, as the linker has it
  bool writable;
  bool tracked;   // whether races in it are looked for
  unsigned shift; // a cell stands for 2^shift bytes: as few as the narrowest access so far
  pl_cell *cells; // nullptr before the first access
} pl_region;

// What can go wrong, besides the faults among pl_emu_event.
enum { PL_OUTSIDE = PL_EMU_NO_STACK + 1, PL_READ_ONLY, PL_RACE, PL_UNSET, PL_BAD_FREE, PL_NO_ROOM };

typedef struct {
  int kind; // 0 while there is none
  pl_emu_event event;
  const char *address;
  size_t size;
  const void *code;
  unsigned thread;
  pl_stamp other; // in a race
} pl_fault;

enum { PL_RECENT_REGIONS = 256, PL_MAX_REPEATED_BYTES = 32 };

struct pl_checker {
  pl_emu_library *library;
  const pl_geometry *geometry;
  const pl_emu_options *options;
  const void *kernel_code;
  int thread; // the one that is running

  pl_region *regions;
  int region_count;
  int recent[PL_RECENT_REGIONS]; // by code

  pl_fault fault;
  // A write that races with another is harmless if it changes nothing, which shows only afterwards.
  pl_fault suspect;
  char before[PL_MAX_REPEATED_BYTES];

  struct pl_analysis *analysis; // nullptr unless there is to be a profile
  pl_order order;
};

// ---- regions.c

pl_status pl_regions_gather(pl_checker *checker);
void pl_regions_free(pl_checker *checker);
// The region that holds all of an access, or nullptr. It may lie in `*spare`.
pl_region *pl_regions_find(pl_checker *checker, const char *address, size_t size, pl_region *spare);
// Gives the region cells of at most 2^shift bytes. False for want of memory.
bool pl_region_refine(pl_region *region, unsigned shift);

// What kernels get from malloc, which any later launch may use. Removing is false for other memory.
void pl_heap_add(const void *data, size_t bytes);
bool pl_heap_remove(const void *data);

// ---- analysis.c

typedef struct pl_analysis pl_analysis;
pl_analysis *pl_analysis_new(pl_emu_library *library);
void pl_analysis_free(pl_analysis *analysis);
// False for want of memory. A branch has the code that it led to as its address.
bool pl_analysis_note(pl_analysis *analysis, pl_emu_event event, bool shared, unsigned thread,
                      const void *code, const char *address, size_t size);
// Counts what has been noted, at a barrier or when a block ends.
void pl_analysis_count(pl_analysis *analysis, bool block_ends);
pl_status pl_analysis_finish(pl_analysis *analysis, pl_emu_profile *profile);
