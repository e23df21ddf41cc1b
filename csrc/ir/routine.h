// A Lua function as IR, fitted to the values of one call: all that is needed to run it.
#pragma once

#include "ir/job.h"

#include <stdatomic.h>

enum { PL_MAX_ROUTINE_SCALARS = 160, PL_MAX_RESULTS = 16 };

// A small array that a long loop only adds to. Atomic additions would queue for its few elements,
// so each worker adds to a copy that starts at zero, and the caller sums those up.
typedef struct {
  int scalar; // that has the copies' address in place of the array's
  int stride; // from one copy to the next
  pl_dtype type;
} pl_tally;
enum { PL_MAX_TALLIES = 8 };

// A loop's routine is a whole kernel. Any other is one function, whose INPUT instructions are its
// parameters and whose RESULT instructions, which come last, are its results. Both count from 0.
typedef struct {
  atomic_int references; // a filter's serves all threads
  pl_ir ir;
  int cost;
  unsigned traits;
  int scalars, fields;
  int tallies;
  pl_tally tally[PL_MAX_TALLIES];
  pl_watch watch;
  pl_window window; // a stencil's; otherwise its `dims` is 0
  int message_count;
  char messages[];
} pl_routine;

void pl_routine_release(pl_routine *routine);

// Gives the job the routine's traits and messages and these scalars, for pl_routine_splice.
typedef struct {
  const pl_routine *routine;
  int first_scalar, first_message;
} pl_guest;
pl_guest pl_job_admit(pl_job *job, const pl_routine *routine, const pl_scalar *scalars);

// Copies the routine into the job's current function, and returns one of its results. A stencil's
// arguments are the numbers of the planes that it taps.
pl_value pl_routine_splice(pl_job *job, pl_guest guest, const pl_value *arguments, int result);
void pl_routine_splice_all(pl_job *job, pl_guest guest, const pl_value *arguments,
                           pl_value results[PL_MAX_RESULTS]);
