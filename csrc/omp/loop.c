#include "omp/loop.h"

#include "core/util.h"
#include "omp/dealing.h"
#include "omp/schedule.h"
#include "omp/team.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

const char pl_loop_plan_text[] = {
#embed "omp/kernels/loop_plan.h" suffix(, 0)
};
const char pl_loop_text[] = {
#embed "omp/kernels/loop.c" suffix(, 0)
};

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
  return pl_min(pl_start_of_part(grains, part, parts) * self->grain, self->iterations);
}

// The blocks do not depend on the threads, so neither do a reduction's bits.
static void run_blocks(const void *context, long long first, long long last) {
  const loop *self = context;
  for (int64_t next; first < last; first = next) {
    next = self->fields ? first + 1 : last;
    self->kernel(&self->plan, start_of_part(self, first, self->parts),
                 start_of_part(self, next, self->parts), self->states + first * self->fields,
                 nullptr);
  }
}

// Leaves the thread's state in its place among all the threads'.
static void run_own_chunks(const loop *self, pl_dealer *dealer, pl_channel *channel) {
  pl_scalar own[PL_MAX_FIELDS], more[PL_MAX_FIELDS];
  self->kernel(&self->plan, 0, 0, own, nullptr);
  for (int64_t chunk[2];
       pl_next_chunk(dealer, chunk) && !channel->must_stop(channel, (uint64_t)chunk[0]);) {
    self->kernel(&self->plan, chunk[0], chunk[1], more, nullptr);
    if (self->fields) self->kernel(&self->plan, 0, 0, own, more);
  }
  memcpy(self->states + (size_t)dealer->thread * self->fields, own,
         (size_t)self->fields * sizeof *own);
}

static void run_chunks(loop *self, pl_dealing dealing, pl_channel *channel) {
  _Atomic int64_t dealt = 0;
#pragma omp parallel num_threads(dealing.threads)
  {
    pl_dealer dealer = {dealing, omp_get_thread_num(), self->iterations, &dealt, 0};
    dealer.dealing.threads = omp_get_num_threads();
    run_own_chunks(self, &dealer, channel);
#pragma omp masked
    self->parts = omp_get_num_threads();
  }
}

static void merge_parts(const loop *self, pl_scalar *total) {
  memcpy(total, self->states, (size_t)self->fields * sizeof *total);
  for (int64_t i = 1; i < self->parts; i++)
    self->kernel(&self->plan, 0, 0, total, self->states + i * self->fields);
}

// Each thread merges all the states, in the same order, and so gets the same bits.
static pl_status run_in_team(loop *self, const pl_job *job, pl_listener *listener) {
  const struct pl_loop_team *team = job->dealing.team;
  self->states = team->states;
  self->parts = job->dealing.threads;
  run_own_chunks(self, &(pl_dealer){job->dealing, team->thread, self->iterations, team->dealt, 0},
                 &listener->channel);
  PL_TRY(pl_listener_status(listener));
  if (self->fields == 0) return PL_OK;
  PL_TRY(team->meet(team->context));
  merge_parts(self, job->data[PL_OUTPUT]);
  return PL_OK;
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
  if (job->dealing.team) return run_in_team(&self, job, &listener);

  double work = (double)self.iterations * (job->cost + 1);
  pl_dealing dealing = job->dealing;
  bool is_free = dealing.way == PL_DEAL_FREELY && !dealing.threads && !(job->traits & PL_ASKS);
  if (is_free) {
    cut_into_blocks(&self, job, work);
  } else {
    dealing = pl_settle_dealing(dealing);
    self.parts = dealing.threads;
  }
  bool gathers = self.fields > 0 && self.parts > 1;
  pl_scalar nothing;
  self.states = gathers       ? malloc((size_t)(self.parts * self.fields) * sizeof(pl_scalar))
                : self.fields ? job->data[PL_OUTPUT]
                              : &nothing;
  if (!self.states) return pl_out_of_memory();

  if (is_free)
    pl_spread(run_blocks, &self, self.parts, work, uneven, nullptr);
  else
    run_chunks(&self, dealing, &listener.channel);
  if (gathers) {
    merge_parts(&self, job->data[PL_OUTPUT]);
    free(self.states);
  }
  return pl_listener_status(&listener);
}
