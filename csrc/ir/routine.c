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
  for (pl_value at = 1; moved && at < from->count; at++) {
    pl_instruction instruction = from->code[at];
    for (int i = 0; i < pl_ir_arity(&instruction); i++)
      instruction.operand[i] = moved[instruction.operand[i]];
    switch (instruction.op) {
    case PL_OP_INPUT:
      moved[at] = pl_ir_cast(to, arguments[instruction.number], instruction.type);
      continue;
    case PL_OP_RESULT: results[instruction.number] = instruction.operand[0]; continue;
    case PL_OP_TAP: instruction.number = arguments[instruction.number]; break;
    case PL_OP_SCALAR:
    case PL_OP_ARRAY:
    case PL_OP_ARRAY_ALONE: instruction.number += guest.first_scalar; break;
    case PL_OP_LABEL:
    case PL_OP_JUMP:
    case PL_OP_JUMP_IF: instruction.number += to->labels; break;
    case PL_OP_CHECK:
    case PL_OP_FAIL: instruction.number += guest.first_message; break;
    default: break;
    }
    moved[at] = pl_ir_append(to, instruction);
  }
  to->labels += from->labels;
  free(moved);
}

pl_value pl_routine_splice(pl_job *job, pl_guest guest, const pl_value *arguments, int result) {
  pl_value results[PL_MAX_RESULTS];
  pl_routine_splice_all(job, guest, arguments, results);
  return results[result];
}
