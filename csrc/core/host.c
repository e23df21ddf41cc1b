#include "core/host.h"

#include "core/util.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, PIECE = 256 << 10 };

int64_t pl_host_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

int pl_host_threads() { return omp_in_parallel() ? 1 : omp_get_max_threads(); }

pl_status pl_host_allocate(pl_device *device, size_t bytes, void **data) {
  bool huge = bytes >= HUGE_PAGE;
  if (posix_memalign(data, huge ? HUGE_PAGE : CACHE_LINE, bytes)) return pl_out_of_memory();
  // Each new end of such advice would cut the heap into one more mapping.
  if (huge) madvise(*data, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  return PL_OK;
}

void pl_host_release(pl_device *device, void *data) { free(data); }

// Copies, or zeroes where `from` is nullptr.
static void move(char *to, const char *from, size_t bytes) {
  if (from)
    memcpy(to, from, bytes);
  else
    memset(to, 0, bytes);
}

// One core cannot fill the memory bus.
static pl_status move_in_pieces(char *to, const char *from, size_t bytes) {
  if (bytes <= PIECE) {
    move(to, from, bytes);
    return PL_OK;
  }
#pragma omp parallel for schedule(static)
  for (size_t at = 0; at < bytes; at += PIECE)
    move(to + at, from ? from + at : nullptr, (size_t)pl_min(PIECE, (int64_t)(bytes - at)));
  return PL_OK;
}

pl_status pl_host_zero(pl_device *device, void *data, size_t bytes) {
  return move_in_pieces(data, nullptr, bytes);
}

pl_status pl_host_copy(pl_device *device, void *to, const void *from, size_t bytes,
                       pl_direction direction) {
  return move_in_pieces(to, from, bytes);
}

pl_status pl_host_sync(pl_device *device) { return PL_OK; }
