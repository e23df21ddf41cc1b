#include "array/sort.h"

#include "array/script.h"
#include "core/util.h"

#include "array/kernels/firsts_plan.h"

const char pl_firsts_plan_text[] = {
#embed "array/kernels/firsts_plan.h" suffix(, 0)
};
const char pl_firsts_text[] = {
#embed "array/kernels/firsts.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_keys_text, pl_firsts_plan_text, pl_firsts_text),
                                 PL_SCRIPT_SETTINGS(nullptr)};

static pl_status mark(pl_array *out, const pl_array *sorted) {
  PL_TRY(pl_array_new(out, sorted->device, PL_BOOL, &sorted->layout.shape));
  pl_arguments plan = {pl_array_data(sorted), pl_array_data(out), pl_array_size(sorted)};
  pl_script_call call = {&script,
                         {sorted->dtype, sorted->dtype},
                         &plan,
                         sizeof plan,
                         pl_ceil_div(plan.size, PL_ITEM_MARKS),
                         (double)(pl_array_bytes(sorted) + plan.size),
                         {sorted},
                         {out}};
  return pl_script_run(out->device, &call);
}

pl_status pl_array_mark_firsts(pl_array *out, pl_array *sorted) {
  pl_array dense = {};
  pl_status status = pl_dense_as(&dense, sorted, sorted->dtype);
  if (status == PL_OK) status = mark(out, &dense);
  if (status != PL_OK) pl_array_release(out);
  pl_array_release(&dense);
  return status;
}
