#include "array/script.h"

#include "array/plan.h"
#include "array/queued.h"
#include "core/stats.h"
#include "core/util.h"

#include <math.h>
#include <string.h>

const char pl_team_text[] = {
#embed "array/kernels/team.h" suffix(, 0)
};
const char pl_samples_text[] = {
#embed "array/kernels/samples.h" suffix(, 0)
};
const char pl_vectors_text[] = {
#embed "array/kernels/vectors.h" suffix(, 0)
};
const char pl_entry_text[] = {
#embed "array/kernels/entry.h" suffix(, 0)
};

void pl_note_use(const pl_array *array, bool written) {
  if (!array) return;
  if (pl_uses_queues()) pl_array_will_use(array, written);
  pl_count(PL_BYTES_MOVED, pl_array_bytes(array));
}

pl_status pl_script_run(pl_device *device, const pl_script_call *call) {
  if (call->items == 0) return PL_OK;
  pl_planner planner;
  pl_job *job = &planner.job;
  pl_plan_start(&planner, device, &(pl_shape){1, {call->items}}, 0);
  pl_plan_operand(&planner, PL_OUTPUT, nullptr, call->setting[1], &(pl_layout){});
  job->ir.code = &(pl_instruction){}; // none, but it is hashed and copied
  job->script = call->script;
  memcpy(job->script_setting, call->setting, sizeof call->setting);
  job->scalars = (int)pl_ceil_div((int64_t)call->size, sizeof(pl_scalar));
  memcpy(job->scalar, call->arguments, call->size);
  job->cost = (int)fmin(call->work / (double)call->items, INT32_MAX);
  for (int i = 0; i < PL_COUNT(call->reads); i++) {
    pl_note_use(call->reads[i], false);
    pl_note_use(call->writes[i], true);
  }
  PL_TRY(device->backend->run(device, job));
  pl_count(PL_LAUNCHES, 1);
  return PL_OK;
}
