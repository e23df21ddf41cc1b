#include "image/lookup.h"

#include "array/script.h"
#include "core/util.h"

#include "image/kernels/lookup_plan.h"

const char pl_lookup_plan_text[] = {
#embed "image/kernels/lookup_plan.h" suffix(, 0)
};
const char pl_lookup_text[] = {
#embed "image/kernels/lookup.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_lookup_plan_text, pl_lookup_text),
                                 PL_SCRIPT_SETTINGS("PL_COLUMNS")};

// Dense, and on a GPU aligned for its vectors.
static pl_status make_flat(pl_array *out, pl_array *array) {
  PL_TRY(pl_array_eval(array));
  bool serves = pl_layout_is_dense(&array->layout) &&
                (array->device->addressable || (uintptr_t)pl_array_data(array) % 16 == 0);
  return serves ? pl_array_view(out, array) : pl_array_copy(out, array, array->device);
}

// All three are computed and dense.
static pl_status look_up(pl_array *out, const pl_array *image, const pl_array *table) {
  pl_arguments plan = {pl_array_data(image), pl_array_data(table), pl_array_data(out),
                       pl_array_size(image)};
  pl_script_call call = {&script,
                         {PL_U8, PL_U8, (int32_t)(pl_array_size(table) / PL_LEVELS)},
                         &plan,
                         sizeof plan,
                         pl_ceil_div(plan.size, PL_ITEM_BYTES),
                         2 * (double)plan.size,
                         {image, table},
                         {out}};
  return pl_script_run(out->device, &call);
}

pl_status pl_look_up_bytes(pl_array *out, pl_array *image, pl_array *table) {
  PL_TRY(pl_same_device(image->device, table->device));
  pl_array levels = {}, entries = {};
  pl_status status = make_flat(&levels, image);
  if (status == PL_OK) status = make_flat(&entries, table);
  if (status == PL_OK) status = pl_array_new(out, image->device, PL_U8, &image->layout.shape);
  if (status == PL_OK) status = look_up(out, &levels, &entries);
  if (status != PL_OK) pl_array_release(out);
  pl_array_release(&levels);
  pl_array_release(&entries);
  return status;
}
