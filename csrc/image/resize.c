#include "image/geometry.h"

#include "core/util.h"
#include "image/kernels/resize_plan.h"

#include <math.h>

PL_EMBED(pl_methods_text, "image/kernels/methods.h");
PL_EMBED(pl_runs_text, "image/kernels/runs.h");
PL_EMBED(pl_turn_text, "image/kernels/turn.h");
PL_EMBED(pl_resize_plan_text, "image/kernels/resize_plan.h");
PL_EMBED(pl_resize_text, "image/kernels/resize.h");
PL_EMBED(pl_resize_axis_text, "image/kernels/resize_axis.h");

static const pl_script by_tiles = {
    PL_SCRIPT_TEXTS(pl_methods_text, pl_runs_text, pl_turn_text, pl_resize_plan_text,
                    pl_resize_text),
    PL_SCRIPT_SETTINGS("PL_CHANNELS", "PL_METHOD", "PL_ROW_TAPS", "PL_COLUMN_TAPS", "PL_SPAN")};
static const pl_script by_axis = {
    PL_SCRIPT_TEXTS(pl_methods_text, pl_resize_plan_text, pl_resize_axis_text),
    PL_SCRIPT_SETTINGS("PL_CHANNELS", "PL_METHOD")};

enum { MOST_TAPS = 32 };

static pl_resized_axis axis_of(int64_t from, int64_t to, pl_method method) {
  double scale = (double)from / (double)to, stretch = fmax(scale, 1);
  bool blends = method != PL_NEAREST_SAMPLE && from != to && from > 1;
  return (pl_resized_axis){from, to, scale, blends ? PL_TAPS_OF(method) * stretch / 2 : 0,
                           1 / stretch};
}

// Rounded up to 1, 2, 3, 4, 6, 8, 12 and so on, so that few kernels serve all scales.
static int taps_of(const pl_resized_axis *axis) {
  int needed = (int)ceil(2 * axis->support), taps = 1;
  while (taps < needed) taps += taps < 2 ? 1 : taps % 3 ? taps / 2 : taps / 3;
  return taps;
}

// Returns the room for a row of the input. A GPU's thread takes one column of samples.
static int cut_tiles(pl_resize_plan *plan, const pl_raster *in, int taps) {
  enum { CPU_SPAN = 1024, CPU_ROWS = 16, THREADS = 256, FEW_ROWS = 8, ENOUGH_BLOCKS = 1024 };
  bool on_cpu = in->array.device->addressable;
  int64_t columns = on_cpu ? PL_CPU_TILE_COLUMNS : THREADS / in->channels;
  double needed = (double)in->channels * (double)columns * plan->columns.scale;
  int span = on_cpu ? CPU_SPAN : needed <= 144 ? 160 : needed <= 272 ? 288 : 512;
  int64_t spare = span / in->channels - taps - 1;
  columns = pl_min(columns, (int64_t)((double)spare / plan->columns.scale) + 1);
  if (on_cpu && columns > CPU_ROWS) columns -= columns % CPU_ROWS;
  plan->tile_columns = (int)columns;
  plan->column_tiles = (int)pl_ceil_div(plan->columns.to, columns);

  int64_t most = PL_GPU_TILE_BYTES / span / pl_dtype_size(pl_real_type(in->array.dtype));
  int64_t rows = plan->rows.to * plan->column_tiles / ENOUGH_BLOCKS;
  rows = pl_max(pl_min(rows, most) / FEW_ROWS, 1) * FEW_ROWS;
  plan->tile_rows = on_cpu ? CPU_ROWS : (int)rows;
  plan->row_tiles = (int)pl_ceil_div(plan->rows.to, plan->tile_rows);
  return span;
}

static pl_status resize_tiles(pl_array *out, const pl_raster *in, pl_resize_plan *plan,
                              pl_method method) {
  pl_dtype type = pl_moved_type(out->dtype, method);
  int row_taps = taps_of(&plan->rows), column_taps = taps_of(&plan->columns);
  int span = cut_tiles(plan, in, column_taps);
  plan->out = pl_array_data(out);
  int64_t per_row = in->columns * (row_taps + 2) + plan->columns.to * (column_taps + 2);
  return pl_script_run(
      out->device,
      &(pl_script_call){&by_tiles,
                        {type, type, (int)in->channels, method, row_taps, column_taps, span},
                        plan,
                        sizeof *plan,
                        (int64_t)plan->row_tiles * plan->column_tiles,
                        (double)per_row * (double)(plan->rows.to * in->channels),
                        {&in->array},
                        {out}});
}

static pl_status resize_axis(pl_array *out, const pl_array *in, pl_resize_plan *plan, int channels,
                             pl_method method) {
  plan->out = pl_array_data(out);
  int64_t length = plan->columns.from * channels;
  return pl_script_run(
      out->device,
      &(pl_script_call){
          &by_axis,
          {pl_moved_type(in->dtype, method), pl_moved_type(out->dtype, method), channels, method},
          plan,
          sizeof *plan,
          plan->rows.to * pl_ceil_div(length, PL_STRIP),
          (double)(plan->rows.to * length) * (2 * plan->rows.support + 16),
          {in},
          {out}});
}

// For windows that no tile has room for.
static pl_status resize_axes(pl_array *out, const pl_raster *in, pl_resize_plan *plan,
                             pl_method method) {
  pl_array turned = {0};
  pl_dtype type = method == PL_NEAREST_SAMPLE ? out->dtype : pl_real_type(out->dtype);
  PL_TRY(pl_raster_like(&turned, in, type, in->columns, plan->rows.to));
  pl_resize_plan second = {pl_array_data(&turned), .pitch = plan->rows.to * in->channels,
                           .rows = plan->columns, .columns.from = plan->rows.to};
  pl_status status = resize_axis(&turned, &in->array, plan, (int)in->channels, method);
  if (status == PL_OK) status = resize_axis(out, &turned, &second, (int)in->channels, method);
  pl_array_release(&turned);
  return status;
}

pl_status pl_image_resize(pl_array *out, pl_array *image, int64_t rows, int64_t columns,
                          pl_method method) {
  pl_raster in;
  PL_TRY(pl_raster_of(&in, image));
  pl_resize_plan plan = {pl_array_data(&in.array), .pitch = in.pitch,
                         .rows = axis_of(in.rows, rows, method),
                         .columns = axis_of(in.columns, columns, method)};
  bool fits = 2 * fmax(plan.rows.support, plan.columns.support) <= MOST_TAPS;
  pl_status status = pl_raster_like(out, &in, image->dtype, rows, columns);
  if (status == PL_OK) status = (fits ? resize_tiles : resize_axes)(out, &in, &plan, method);
  if (status != PL_OK) pl_array_release(out);
  pl_array_release(&in.array);
  return status;
}
