#include "omp/loop.h"

#include "core/util.h"
#include "omp/schedule.h"
#include "omp/team.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

PL_EMBED(pl_loop_plan_text, "omp/kernels/loop_plan.h");
PL_EMBED(pl_loop_text, "omp/kernels/loop.c");

static const char *const schedule[] = {pl_cpu_channel_text, pl_loop_plan_text, pl_cpu_states_text,
                                       pl_loop_text, 0};

void pl_cpu_loop_variant(const pl_job *job, pl_variant *variant) {
  pl_variant_start(variant, schedule);
  pl_variant_set(variant, "PL_AXES", job->axes);
  pl_variant_set(variant, "PL_WIDTH", job->traits & PL_SCALAR_ONLY ? 1 : job->fields > 4 ? 8 : 32);
  pl_variant_set(variant, "PL_TALLIES", (job->traits & PL_USES_TALLIES) != 0);
  pl_variant_set(variant, "PL_SPEAKS", (job->traits & PL_SPEAKS) != 0);
}

typedef struct {
  pl_loop_entry *kernel;
  pl_loop_plan plan;
  int fields;
  int64_t iterations;
  int64_t grain; // parts start at its multiples, so that vectors are full
  // The states of so many parts, each a block of iterations or a thread's chunks.
  int64_t parts;
  pl_scalar *states;
} loop;

static int64_t start_of_part(const loop *self, int64_t part, int64_t parts) {
  if (parts == 1) return part * self->iterations;
  int64_t grains = pl_ceil_div(self->iterations, self->grain);
  return pl_min((part * (grains / parts) + pl_min(part, grains % parts)) * self->grain,
                self->iterations);
}

// The blocks do not depend on the threads, so neither do a reduction's bits.
static void run_blocks(const void *context, long long first, long long last) {
  const loop *self = context;
  for (int64_t next; first < last; first = next) {
    next = self->fields ? first + 1 : last;
    self->kernel(&self->plan, start_of_part(self, first, self->parts),
                 start_of_part(self, next, self->parts), self->states + first * self->fields, NULL);
  }
}

static pl_dealing settled(pl_dealing dealing) {
  if (dealing.way == PL_DEAL_RUNTIME) {
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    kind &= ~omp_sched_monotonic;
    dealing.way = kind == omp_sched_dynamic  ? PL_DEAL_DYNAMIC
                  : kind == omp_sched_guided ? PL_DEAL_GUIDED
                                             : PL_DEAL_STATIC;
    dealing.chunk = chunk;
  }
  if (dealing.way == PL_DEAL_FREELY) dealing.way = PL_DEAL_STATIC;
  if (dealing.threads == 0) dealing.threads = omp_get_max_threads();
  return dealing;
}

// Finds the thread's chunk of the given round, as OpenMP would. False if none is left.
static bool next_chunk(const loop *self, pl_dealing dealing, _Atomic int64_t *dealt, int64_t round,
                       int64_t chunk[2]) {
  int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
  int64_t size = pl_min(pl_max(dealing.chunk, 1), self->iterations);
  if (dealing.way == PL_DEAL_STATIC && dealing.chunk == 0) {
    chunk[0] = round ? self->iterations : start_of_part(self, thread, threads);
    size = start_of_part(self, thread + 1, threads) - chunk[0];
  } else if (dealing.way == PL_DEAL_STATIC) {
    if (__builtin_mul_overflow(round * threads + thread, size, &chunk[0])) return false;
  } else {
    int64_t least = size;
    chunk[0] = *dealt;
    do
      size = dealing.way == PL_DEAL_GUIDED
                 ? pl_max(pl_ceil_div(self->iterations - chunk[0], threads), least)
                 : least;
    while (chunk[0] < self->iterations &&
           !atomic_compare_exchange_weak(dealt, &chunk[0], chunk[0] + size));
  }
  chunk[1] = chunk[0] + pl_min(size, self->iterations - chunk[0]);
  return chunk[0] < chunk[1];
}

static void run_chunks(loop *self, pl_dealing dealing, pl_channel *channel) {
  _Atomic int64_t dealt = 0;
#pragma omp parallel num_threads(dealing.threads)
  {
    pl_scalar own[PL_MAX_FIELDS], more[PL_MAX_FIELDS];
    self->kernel(&self->plan, 0, 0, own, NULL);
    for (int64_t round = 0, chunk[2]; next_chunk(self, dealing, &dealt, round, chunk) &&
                                      !channel->must_stop(channel, (uint64_t)chunk[0]);
         round++) {
      self->kernel(&self->plan, chunk[0], chunk[1], more, NULL);
      if (self->fields) self->kernel(&self->plan, 0, 0, own, more);
    }
    memcpy(self->states + (size_t)omp_get_thread_num() * self->fields, own,
           (size_t)self->fields * sizeof *own);
#pragma omp masked
    self->parts = omp_get_num_threads();
  }
}

static void cut_into_blocks(loop *self, const pl_job *job, double work) {
  enum { GRAIN = 32, WORK_PER_BLOCK = 1 << 14, USUAL_BLOCKS = 256, MOST_BLOCKS = 2048 };
  bool uneven = job->traits & PL_UNEVEN;
  if (!(job->traits & PL_SCALAR_ONLY) && self->iterations >= 64 * GRAIN && job->cost < PL_FUEL) {
    self->grain = GRAIN;
    self->plan.stretch = pl_ceil_div(self->plan.stretch, GRAIN) * GRAIN;
  }
  int64_t wanted =
      uneven || work > 1e9 ? MOST_BLOCKS : pl_min((int64_t)work / WORK_PER_BLOCK, USUAL_BLOCKS);
  self->parts = pl_may_need_team(work, uneven) ? pl_min(wanted, self->iterations / self->grain) : 1;
}

pl_status pl_cpu_run_loop(pl_loop_entry *kernel, const pl_job *job) {
  pl_listener listener;
  bool uneven = job->traits & PL_UNEVEN;
  loop self = {.kernel = kernel,
               .plan = {pl_listen(&listener, job), {1, 1, 1}, 0},
               .fields = job->fields,
               .iterations = pl_job_points(job, 0, job->axes),
               .grain = 1};
  for (int i = 0; i < job->axes; i++) self.plan.extent[3 - job->axes + i] = job->axis[i].extent;
  self.plan.stretch = pl_max(4 * PL_FUEL / pl_max(job->cost, uneven ? PL_FUEL / 8 : 1), 1);

  double work = (double)self.iterations * (job->cost + 1);
  pl_dealing dealing = job->dealing;
  bool is_free = dealing.way == PL_DEAL_FREELY && !dealing.threads && !(job->traits & PL_ASKS);
  if (is_free) {
    cut_into_blocks(&self, job, work);
  } else {
    dealing = settled(dealing);
    self.parts = dealing.threads;
  }
  bool gathers = self.fields > 0 && self.parts > 1;
  pl_scalar nothing;
  self.states = gathers       ? malloc((size_t)(self.parts * self.fields) * sizeof(pl_scalar))
                : self.fields ? job->data[PL_OUTPUT]
                              : &nothing;
  if (!self.states) return pl_out_of_memory();

  if (is_free)
    pl_spread(run_blocks, &self, self.parts, work, uneven, NULL);
  else
    run_chunks(&self, dealing, &listener.channel);
  if (gathers) {
    for (int64_t i = 1; i < self.parts; i++)
      kernel(&self.plan, 0, 0, self.states, self.states + i * self.fields);
    memcpy(job->data[PL_OUTPUT], self.states, (size_t)self.fields * sizeof(pl_scalar));
    free(self.states);
  }
  return pl_listener_status(&listener);
}
