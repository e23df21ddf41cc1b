#include "image/regions.h"

#include "core/util.h"
#include "image/raster.h"

#include "image/kernels/forest_plan.h"

const char pl_forest_plan_text[] = {
#embed "image/kernels/forest_plan.h" suffix(, 0)
};
const char pl_words_text[] = {
#embed "image/kernels/words.h" suffix(, 0)
};
const char pl_forest_text[] = {
#embed "image/kernels/forest.h" suffix(, 0)
};

static const pl_script script = {
    PL_SCRIPT_TEXTS(pl_forest_plan_text, pl_words_text, pl_forest_text),
    PL_SCRIPT_SETTINGS(nullptr)};

enum { SLACK = 64 }; // nodes: the ground, and what a vector reads past the last

// A GPU's band has a word for each thread, unless there would be so many that adding up their roots
// took long. On the CPU the rows between bands cost more than others.
static int64_t rows_in_band(const pl_device *device, int64_t rows, int64_t across) {
  if (device->addressable) return pl_max(pl_ceil_div(rows, 64), pl_ceil_div(128, across));
  return pl_max(pl_ceil_div(rows, 8192), pl_max(256 / across, 1));
}

// All that the passes keep lies in one array of i32.
static pl_status lay_out(pl_arguments *plan, pl_array *scratch, const pl_raster *marks) {
  pl_device *device = marks->array.device;
  int64_t bits = device->addressable ? 64 : 32, across = pl_ceil_div(marks->columns, bits);
  int64_t total = marks->rows * across, nodes = total * bits / 2 + SLACK;
  int64_t band = rows_in_band(device, marks->rows, across) * across;
  int64_t bands = pl_ceil_div(total, band), size = 2 * (nodes + total * bits / 32 + bands);
  PL_TRY(pl_array_new(scratch, device, PL_I32, &(pl_shape){1, {size}}));
  int *memory = pl_array_data(scratch);
  *plan = (pl_arguments){.marks = pl_array_data(&marks->array),
                         .numbers = memory,
                         .parents = memory + nodes,
                         .words = memory + 2 * nodes,
                         .ends = memory + size - 2 * bands,
                         .roots = memory + size - bands,
                         .pitch = marks->pitch,
                         .width = marks->columns,
                         .across = (int)across,
                         .total = (int)total,
                         .band = (int)band,
                         .bands = (int)bands};
  return PL_OK;
}

static pl_status run_passes(pl_array *out, const pl_raster *marks, pl_array *scratch,
                            bool corners) {
  // Noise costs several times what its bytes do, and some bands may have all of it.
  static const double work_per_pixel[] = {[PL_PLANT] = 8,
                                          [PL_LINK] = 0.125,
                                          [PL_COUNT_ROOTS] = 0.125,
                                          [PL_NUMBER_ROOTS] = 0.25,
                                          [PL_PAINT] = 8};
  pl_arguments plan;
  PL_TRY(lay_out(&plan, scratch, marks));
  plan.output = pl_array_data(out);
  plan.corners = corners;
  for (plan.pass = PL_PLANT; plan.pass <= PL_PAINT; plan.pass++) {
    if (out->device->addressable && plan.pass == PL_GRAFT) plan.pass = PL_LINK;
    if (out->dtype == PL_BOOL && plan.pass == PL_COUNT_ROOTS) plan.pass = PL_PAINT;
    pl_script_call call = {&script,
                           {PL_U8, out->dtype},
                           &plan,
                           sizeof plan,
                           plan.bands,
                           work_per_pixel[plan.pass] * (double)pl_array_size(out),
                           {plan.pass == PL_PLANT ? &marks->array : nullptr},
                           {scratch, plan.pass == PL_PAINT ? out : nullptr}};
    PL_TRY(pl_script_run(out->device, &call));
  }
  return PL_OK;
}

// Numbers the regions if `count` is given, and otherwise keeps those with a seed.
static pl_status find_regions(pl_array *out, pl_array *marks, bool corners, pl_scalar *count) {
  const pl_shape *shape = &marks->layout.shape;
  if (shape->extent[0] * pl_ceil_div(shape->extent[1], 64) >= 1 << 25)
    return pl_fail("image: expected under 2^31 pixels, with each row rounded up to 64, got %s",
                   pl_shape_format(shape).text);
  PL_TRY(pl_array_new(out, marks->device, count ? PL_I32 : PL_BOOL, shape));
  if (pl_array_size(out) == 0) return PL_OK;
  pl_raster raster;
  pl_array scratch = {};
  pl_status status = pl_raster_of(&raster, marks);
  if (status == PL_OK) status = run_passes(out, &raster, &scratch, corners);
  if (status == PL_OK && count) status = pl_array_get(&scratch, 0, count);
  pl_array_release(&scratch);
  pl_array_release(&raster.array);
  if (status != PL_OK) pl_array_release(out);
  return status;
}

pl_status pl_label(pl_array *out, pl_array *mask, bool corners_touch, int64_t *count) {
  pl_scalar found = {};
  PL_TRY(find_regions(out, mask, corners_touch, &found));
  *count = found.i32;
  return PL_OK;
}

pl_status pl_keep_seeded(pl_array *out, pl_array *marks) {
  return find_regions(out, marks, true, nullptr);
}
