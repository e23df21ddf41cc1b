#include "omp/listener.h"

#include <omp.h>
#include <string.h>

static void tell(pl_channel *channel, const pl_report *report, int fails) {
  pl_listener *self = (pl_listener *)channel;
  if (!fails) {
    pl_report_print(&self->job->messages, report);
    return;
  }
#pragma omp critical(pl_failure)
  if (report->position < channel->first_failure) {
    self->failure = *report;
    __atomic_store_n(&channel->first_failure, report->position, __ATOMIC_RELAXED);
  }
}

static int must_stop(pl_channel *channel, unsigned long long position) {
  pl_listener *self = (pl_listener *)channel;
  const pl_watch *watch = &self->job->watch;
  if (watch->look && watch->look(watch->subject) != self->at_start) self->interrupted = true;
  return self->interrupted ||
         __atomic_load_n(&channel->first_failure, __ATOMIC_RELAXED) <= position;
}

static double ask(pl_question question) {
  if (question == PL_WTIME) return omp_get_wtime();
  return question == PL_THREAD_NUM ? omp_get_thread_num() : omp_get_num_threads();
}

const void *pl_listen(pl_listener *self, const pl_job *job) {
  self->channel = (pl_channel){tell, must_stop, ask, UINT64_MAX};
  self->job = job;
  self->at_start = pl_watch_look(&job->watch);
  atomic_init(&self->interrupted, false);
  self->own_channel = &self->channel;
  memcpy(self->scalar, job->scalar, (size_t)job->scalars * sizeof *job->scalar);
  return &self->own_channel;
}

pl_status pl_listener_status(const pl_listener *self) {
  if (self->interrupted) return PL_INTERRUPTED;
  if (self->channel.first_failure == UINT64_MAX) return PL_OK;
  return pl_report_failure(&self->job->messages, &self->failure);
}
