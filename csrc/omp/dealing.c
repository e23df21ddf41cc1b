#include "omp/dealing.h"

#include "core/util.h"

#include <omp.h>
#include <stdckdint.h>

pl_dealing pl_settle_dealing(pl_dealing dealing) {
  if (dealing.way == PL_DEAL_RUNTIME) {
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    kind &= ~omp_sched_monotonic;
    dealing.way = kind == omp_sched_dynamic  ? PL_DEAL_DYNAMIC
                  : kind == omp_sched_guided ? PL_DEAL_GUIDED
                                             : PL_DEAL_STATIC;
    dealing.chunk = kind == omp_sched_auto ? 0 : pl_max(chunk, 0);
  }
  if (dealing.way == PL_DEAL_FREELY) dealing.way = PL_DEAL_STATIC;
  if (dealing.threads == 0) dealing.threads = omp_get_max_threads();
  return dealing;
}

bool pl_next_chunk(pl_dealer *dealer, int64_t chunk[2]) {
  pl_dealing dealing = dealer->dealing;
  int64_t thread = dealer->thread, threads = dealing.threads, all = dealer->iterations;
  int64_t round = dealer->round++, size = pl_min(pl_max(dealing.chunk, 1), all);
  if (dealing.way == PL_DEAL_STATIC && dealing.chunk == 0) {
    chunk[0] = round ? all : pl_start_of_part(all, thread, threads);
    size = pl_start_of_part(all, thread + 1, threads) - chunk[0];
  } else if (dealing.way == PL_DEAL_STATIC) {
    if (ckd_mul(&chunk[0], round * threads + thread, size)) return false;
  } else {
    int64_t least = size;
    chunk[0] = *dealer->dealt;
    do
      size = dealing.way == PL_DEAL_GUIDED ? pl_max(pl_ceil_div(all - chunk[0], threads), least)
                                           : least;
    while (chunk[0] < all &&
           !atomic_compare_exchange_weak(dealer->dealt, &chunk[0], chunk[0] + size));
  }
  chunk[1] = chunk[0] + pl_min(size, all - chunk[0]);
  return chunk[0] < chunk[1];
}
