#include "image/geometry.h"

#include "core/util.h"
#include "image/kernels/warp_plan.h"

#include <math.h>
#include <string.h>

const char pl_warp_plan_text[] = {
#embed "image/kernels/warp_plan.h" suffix(, 0)
};
const char pl_warp_places_text[] = {
#embed "image/kernels/warp_places.h" suffix(, 0)
};
const char pl_warp_text[] = {
#embed "image/kernels/warp.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_border_text, pl_methods_text, pl_runs_text,
                                                 pl_warp_plan_text, pl_warp_places_text,
                                                 pl_warp_text),
                                 PL_SCRIPT_SETTINGS("PL_CHANNELS", "PL_METHOD", "PL_WIDE")};

static pl_fold fold_of(pl_border border, int64_t extent) {
  double n = (double)extent;
  if (border == PL_REFLECT) return (pl_fold){0.5, 2 * n, 1 / (2 * n), n};
  if (border == PL_MIRROR && n > 1) return (pl_fold){1, 2 * (n - 1), 1 / (2 * (n - 1)), n - 1};
  if (border == PL_WRAP) return (pl_fold){0.5, n, 1 / n, INFINITY};
  return (pl_fold){.turn = INFINITY};
}

static uint64_t as_element(double fill, pl_dtype type) {
  double rounded = type == PL_BOOL ? fill >= 0.5 : pl_is_float(type) ? fill : rint(fill);
  return pl_scalar_cast((pl_scalar){.f64 = rounded}, PL_F64, type).u64;
}

static pl_status run(pl_array *out, const pl_raster *in, const pl_warp *warp) {
  enum { FEW_ROWS = 16, CPU_ROWS = 32, GPU_ROWS = 128, ENOUGH_TILES = 512 };
  bool on_cpu = out->device->addressable;
  const double *last = warp->matrix[2];
  int64_t across = pl_ceil_div(warp->columns, on_cpu ? PL_CPU_WARP_COLUMNS : PL_GPU_WARP_COLUMNS);
  int64_t rows = pl_min(across * warp->rows / ENOUGH_TILES, on_cpu ? CPU_ROWS : GPU_ROWS);
  pl_warp_plan plan = {
      pl_array_data(&in->array),
      pl_array_data(out),
      in->pitch,
      (in->rows - 1) * in->pitch + in->columns * in->channels,
      .fold = {fold_of(warp->border, in->rows), fold_of(warp->border, in->columns)},
      warp->fill,
      as_element(warp->fill, out->dtype),
      {(int)in->rows, (int)in->columns},
      (int)warp->rows,
      (int)warp->columns,
      (int)pl_max(rows / FEW_ROWS, 1) * FEW_ROWS,
      (int)across,
      warp->border,
      last[0] == 0 && last[1] == 0 && last[2] == 1};
  memcpy(plan.matrix, warp->matrix, sizeof plan.matrix);
  pl_dtype type = warp->method == PL_NEAREST_SAMPLE ? pl_bits_type(out->dtype) : out->dtype;
  bool is_wide = plan.elements > INT32_MAX || pl_max(in->rows, in->columns) > PL_NARROW_SIDE;
  double per_pixel = 32 + 4.0 * (double)(in->channels * PL_TAPS_OF(warp->method));
  return pl_script_run(out->device,
                       &(pl_script_call){&script,
                                         {type, type, (int)in->channels, warp->method, is_wide},
                                         &plan,
                                         sizeof plan,
                                         across * pl_ceil_div(warp->rows, plan.tile_rows),
                                         per_pixel * (double)(warp->rows * warp->columns),
                                         {&in->array},
                                         {out}});
}

pl_status pl_image_warp(pl_array *out, pl_array *image, const pl_warp *warp) {
  pl_raster in;
  PL_TRY(pl_raster_of(&in, image));
  pl_status status = pl_raster_like(out, &in, image->dtype, warp->rows, warp->columns);
  if (status == PL_OK) status = run(out, &in, warp);
  if (status != PL_OK) pl_array_release(out);
  pl_array_release(&in.array);
  return status;
}
