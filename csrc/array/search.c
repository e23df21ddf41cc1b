#include "array/sort.h"

#include "array/script.h"
#include "core/util.h"

#include "array/kernels/search_plan.h"

#include <math.h>

const char pl_search_plan_text[] = {
#embed "array/kernels/search_plan.h" suffix(, 0)
};
const char pl_search_text[] = {
#embed "array/kernels/search.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_keys_text, pl_search_plan_text, pl_search_text),
                                 PL_SCRIPT_SETTINGS("PL_RIGHT")};

static pl_status search(pl_array *out, const pl_array *list, const pl_array *values, bool right) {
  pl_arguments plan = {pl_array_data(list), pl_array_data(values),  pl_array_data(out),
                       pl_array_size(list), list->layout.stride[0], pl_array_size(values)};
  if (plan.length == 0) return pl_array_fill(out, (pl_scalar){.i64 = 1});
  pl_script_call call = {&script,
                         {values->dtype, list->dtype, right},
                         &plan,
                         sizeof plan,
                         pl_ceil_div(plan.count, PL_ITEM_VALUES),
                         (double)plan.count * (12 + 8 * log2((double)plan.length)),
                         {list, values},
                         {out}};
  return pl_script_run(out->device, &call);
}

pl_status pl_array_search(pl_array *out, pl_array *list, pl_array *values, bool right) {
  PL_TRY(pl_same_device(list->device, values->device));
  PL_TRY(pl_array_eval(list));
  pl_array dense = {};
  pl_status status = pl_dense_as(&dense, values, pl_promote(list->dtype, values->dtype));
  if (status == PL_OK) status = pl_array_new(out, list->device, PL_I64, &values->layout.shape);
  if (status == PL_OK) status = search(out, list, &dense, right);
  if (status != PL_OK) pl_array_release(out);
  pl_array_release(&dense);
  return status;
}
