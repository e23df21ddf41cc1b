#include "ir/routine.h"

#include "core/util.h"

#include <stdlib.h>
#include <string.h>

void pl_routine_release(pl_routine *routine) {
  if (!routine || --routine->references > 0) return;
  pl_ir_release(&routine->ir);
  free(routine);
}

pl_guest pl_job_admit(pl_job *job, const pl_routine *routine, const pl_scalar *scalars) {
  pl_guest guest = {routine, job->scalars, 0};
  if (routine->message_count > 0)
    guest.first_message =
        pl_catalogue_add(&job->messages, routine->messages, routine->message_count, true);
  memcpy(job->scalar + job->scalars, scalars, (size_t)routine->scalars * sizeof *scalars);
  job->scalars += routine->scalars;
  job->traits |= routine->traits;
  job->cost = (int)pl_min((int64_t)job->cost + routine->cost, INT32_MAX / 2);
  job->watch = routine->watch;
  return guest;
}

void pl_routine_splice_all(pl_job *job, pl_guest guest, const pl_value *arguments,
                           pl_value results[PL_MAX_RESULTS]) {
  const pl_ir *from = &guest.routine->ir;
  pl_ir *to = &job->ir;
  pl_value *moved = malloc((size_t)from->count * sizeof *moved);
  memset(results, 0, PL_MAX_RESULTS * sizeof *results);
  to->failed |= !moved;
  // Each is changed where it will stay, which is several times faster than appending a copy.
  int count = moved && pl_ir_reserve(to, from->count) ? from->count : 0;
  for (pl_value at = 1; at < count; at++) {
    pl_instruction *it = &to->code[to->count];
    *it = from->code[at];
    for (int i = 0; i < pl_ir_arity(it); i++) it->operand[i] = moved[from->code[at].operand[i]];
    switch (it->op) {
    case PL_OP_INPUT: moved[at] = pl_ir_cast(to, arguments[it->number], it->type); continue;
    case PL_OP_RESULT: results[it->number] = it->operand[0]; continue;
    case PL_OP_TAP: it->number = arguments[it->number]; break;
    case PL_OP_SCALAR:
    case PL_OP_ARRAY:
    case PL_OP_ARRAY_ALONE: it->number += guest.first_scalar; break;
    case PL_OP_LABEL:
    case PL_OP_JUMP:
    case PL_OP_JUMP_IF: it->number += to->labels; break;
    case PL_OP_CHECK:
    case PL_OP_FAIL: it->number += guest.first_message; break;
    default: break;
    }
    moved[at] = to->count++;
  }
  to->labels += from->labels;
  free(moved);
}

pl_value pl_routine_splice(pl_job *job, pl_guest guest, const pl_value *arguments, int result) {
  pl_value results[PL_MAX_RESULTS];
  pl_routine_splice_all(job, guest, arguments, results);
  return results[result];
}
