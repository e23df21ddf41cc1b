#include "image/geometry.h"

#include "core/util.h"
#include "image/kernels/resize_plan.h"

#include <math.h>

const char pl_methods_text[] = {
#embed "image/kernels/methods.h" suffix(, 0)
};
const char pl_runs_text[] = {
#embed "image/kernels/runs.h" suffix(, 0)
};
const char pl_turn_text[] = {
#embed "image/kernels/turn.h" suffix(, 0)
};
const char pl_resize_plan_text[] = {
#embed "image/kernels/resize_plan.h" suffix(, 0)
};
const char pl_resize_text[] = {
#embed "image/kernels/resize.h" suffix(, 0)
};
const char pl_resize_cpu_text[] = {
#embed "image/kernels/resize_cpu.h" suffix(, 0)
};
const char pl_resize_gpu_text[] = {
#embed "image/kernels/resize_gpu.h" suffix(, 0)
};
const char pl_resize_axis_text[] = {
#embed "image/kernels/resize_axis.h" suffix(, 0)
};
const char pl_resize_nearest_text[] = {
#embed "image/kernels/resize_nearest.h" suffix(, 0)
};

static const pl_script by_picking = {
    PL_SCRIPT_TEXTS(pl_methods_text, pl_resize_plan_text, pl_resize_nearest_text),
    PL_SCRIPT_SETTINGS("PL_CHANNELS", "PL_METHOD")};
static const pl_script by_tiles = {
    PL_SCRIPT_TEXTS(pl_methods_text, pl_vectors_text, pl_runs_text, pl_turn_text,
                    pl_resize_plan_text, pl_resize_text, pl_resize_cpu_text, pl_resize_gpu_text),
    PL_SCRIPT_SETTINGS("PL_CHANNELS", "PL_METHOD", "PL_ROW_TAPS", "PL_COLUMN_TAPS", "PL_SPAN")};
static const pl_script by_axis = {
    PL_SCRIPT_TEXTS(pl_methods_text, pl_resize_plan_text, pl_resize_axis_text),
    PL_SCRIPT_SETTINGS("PL_CHANNELS", "PL_METHOD")};

enum { MOST_TAPS = 32, CPU_SPAN = 1024, THREADS = 256 };

static pl_resized_axis axis_of(int64_t from, int64_t to, pl_method method) {
  double scale = (double)from / (double)to, stretch = fmax(scale, 1);
  bool blends = from != to && from > 1;
  return (pl_resized_axis){from, to, scale, blends ? PL_TAPS_OF(method) * stretch / 2 : 0,
                           1 / stretch};
}

// Rounded up to 1, 2, 3, 4, 6, 8, 12 and so on, so that few kernels serve all scales.
static int taps_of(const pl_resized_axis *axis) {
  int needed = (int)ceil(2 * axis->support), taps = 1;
  while (taps < needed) taps += taps < 2 ? 1 : taps % 3 ? taps / 2 : taps / 3;
  return taps;
}

// A GPU gets lower tiles where it would otherwise have too few, and for wide samples, whose stores
// then keep more to the order of memory.
static void cut_tiles(pl_resize_plan *plan, const pl_raster *in, int64_t most_rows,
                      int64_t columns) {
  enum { ENOUGH_BLOCKS = 4096 };
  bool on_cpu = in->array.device->addressable;
  int64_t enough = ENOUGH_BLOCKS * pl_dtype_size(in->array.dtype);
  plan->tile_columns = (int)columns;
  plan->column_tiles = (int)pl_ceil_div(plan->columns.to, columns);
  int64_t rows = pl_min(plan->rows.to * plan->column_tiles / enough, most_rows);
  plan->tile_rows = (on_cpu ? 1 : (int)pl_max(rows / PL_BAND_ROWS, 1)) * PL_BAND_ROWS;
  plan->row_tiles = (int)pl_ceil_div(plan->rows.to, plan->tile_rows);
}

// The call has its script and settings. `work` is that of one channel of a row.
static pl_status run_tiles(pl_script_call call, pl_array *out, const pl_raster *in,
                           const pl_resize_plan *plan, int64_t work) {
  call.arguments = plan;
  call.size = sizeof *plan;
  call.items = (int64_t)plan->row_tiles * plan->column_tiles;
  call.work = (double)work * (double)(plan->rows.to * in->channels);
  call.reads[0] = &in->array;
  call.writes[0] = out;
  return pl_script_run(out->device, &call);
}

static pl_status resize_nearest(pl_array *out, const pl_raster *in, pl_resize_plan *plan) {
  bool on_cpu = out->device->addressable;
  pl_dtype type = pl_bits_type(out->dtype);
  cut_tiles(plan, in, PL_NEAREST_ROWS, on_cpu ? PL_NEAREST_COLUMNS : THREADS / in->channels);
  return run_tiles((pl_script_call){&by_picking, .setting = {type, type, (int)in->channels}}, out,
                   in, plan, 4 * plan->columns.to);
}

// The columns of a tile whose rows have room for `span` samples.
static int64_t columns_within(int span, const pl_resize_plan *plan, const pl_raster *in) {
  int64_t spare = span / in->channels - taps_of(&plan->columns) - 1;
  return (int64_t)((double)spare / plan->columns.scale) + 1;
}

// These two return the span. The CPU's strips are of one width, in whole vectors.
static int cut_for_cpu(pl_resize_plan *plan, const pl_raster *in) {
  enum { LANES = 16 };
  int64_t most = pl_min(columns_within(CPU_SPAN, plan, in), PL_CPU_TILE_COLUMNS);
  int64_t step = most > LANES ? LANES : 1, steps = pl_ceil_div(plan->columns.to, step);
  cut_tiles(plan, in, 0, pl_ceil_div(steps, pl_ceil_div(steps, most / step)) * step);
  return CPU_SPAN;
}

// A GPU's thread takes one column of samples. A small image is spread over narrower tiles.
static int cut_for_gpu(pl_resize_plan *plan, const pl_raster *in) {
  enum { SHORT_SPAN = 256, FEW_TILES = 96, NARROW = 16 };
  int64_t columns = THREADS / in->channels, bands = pl_ceil_div(plan->rows.to, PL_BAND_ROWS);
  bool is_short = pl_real_type(in->array.dtype) == PL_F64 || plan->columns.scale < 1;
  int span = is_short ? SHORT_SPAN : 2 * SHORT_SPAN;
  columns = pl_min(columns, columns_within(span, plan, in));
  while (columns >= 2 * NARROW && bands * plan->columns.to < FEW_TILES * columns) columns /= 2;
  cut_tiles(plan, in, PL_TILE_ROWS_FOR(taps_of(&plan->rows)), columns);
  return span;
}

static pl_status resize_tiles(pl_array *out, const pl_raster *in, pl_resize_plan *plan,
                              pl_method method) {
  int row_taps = taps_of(&plan->rows), column_taps = taps_of(&plan->columns);
  int span = (out->device->addressable ? cut_for_cpu : cut_for_gpu)(plan, in);
  pl_dtype type = out->dtype;
  pl_script_call call = {
      &by_tiles, .setting = {type, type, (int)in->channels, method, row_taps, column_taps, span}};
  return run_tiles(call, out, in, plan,
                   in->columns * (row_taps + 2) + plan->columns.to * (column_taps + 2));
}

static pl_status resize_axis(pl_array *out, const pl_array *in, pl_resize_plan *plan, int channels,
                             pl_method method) {
  plan->out = pl_array_data(out);
  int64_t length = plan->columns.from * channels;
  return pl_script_run(out->device, &(pl_script_call){&by_axis,
                                                      {in->dtype, out->dtype, channels, method},
                                                      plan,
                                                      sizeof *plan,
                                                      plan->rows.to * pl_ceil_div(length, PL_STRIP),
                                                      (double)(plan->rows.to * length) *
                                                          (2 * plan->rows.support + 16),
                                                      {in},
                                                      {out}});
}

// For windows that no tile has room for.
static pl_status resize_axes(pl_array *out, const pl_raster *in, pl_resize_plan *plan,
                             pl_method method) {
  pl_array turned = {};
  pl_dtype type = pl_real_type(out->dtype);
  PL_TRY(pl_raster_like(&turned, in, type, in->columns, plan->rows.to));
  pl_resize_plan second = {pl_array_data(&turned), .pitch = plan->rows.to * in->channels,
                           .rows = plan->columns, .columns.from = plan->rows.to};
  pl_status status = resize_axis(&turned, &in->array, plan, (int)in->channels, method);
  if (status == PL_OK) status = resize_axis(out, &turned, &second, (int)in->channels, method);
  pl_array_release(&turned);
  return status;
}

static pl_status resize(pl_array *out, const pl_raster *in, pl_method method) {
  const int64_t *extent = out->layout.shape.extent;
  pl_resize_plan plan = {pl_array_data(&in->array), pl_array_data(out), in->pitch,
                         axis_of(in->rows, extent[0], method),
                         .columns = axis_of(in->columns, extent[1], method)};
  double taps = 2 * fmax(plan.rows.support, plan.columns.support);
  if (method == PL_NEAREST_SAMPLE || taps == 0) return resize_nearest(out, in, &plan);
  return (taps <= MOST_TAPS ? resize_tiles : resize_axes)(out, in, &plan, method);
}

pl_status pl_image_resize(pl_array *out, pl_array *image, int64_t rows, int64_t columns,
                          pl_method method) {
  pl_raster in;
  PL_TRY(pl_raster_of(&in, image));
  pl_status status = pl_raster_like(out, &in, image->dtype, rows, columns);
  if (status == PL_OK) status = resize(out, &in, method);
  if (status != PL_OK) pl_array_release(out);
  pl_array_release(&in.array);
  return status;
}
