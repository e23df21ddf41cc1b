#include "omp/schedule.h"

#include "core/util.h"

const char pl_cpu_channel_text[] = {
#embed "omp/kernels/channel.h" suffix(, 0)
};
const char pl_cpu_states_text[] = {
#embed "omp/kernels/states.h" suffix(, 0)
};
const char pl_cpu_plan_text[] = {
#embed "omp/kernels/plan.h" suffix(, 0)
};
const char pl_cpu_tiles_text[] = {
#embed "omp/kernels/tiles.h" suffix(, 0)
};
const char pl_cpu_stream_text[] = {
#embed "omp/kernels/stream.h" suffix(, 0)
};
const char pl_cpu_map_text[] = {
#embed "omp/kernels/map.c" suffix(, 0)
};
const char pl_cpu_reduce_text[] = {
#embed "omp/kernels/reduce.c" suffix(, 0)
};

static const char *const map_schedule[] = {PL_CPU_SHARED_TEXTS, pl_cpu_stream_text, pl_cpu_map_text,
                                           0};
static const char *const reduce_schedule[] = {PL_CPU_SHARED_TEXTS, pl_cpu_states_text,
                                              pl_cpu_reduce_text, 0};

enum {
  // Smaller jobs take the most general kernel, as a compile would cost more than it saves.
  WORTH_TUNING = 4096,
  TILE_POINTS = 4096,
  MAX_LANES = 8,
  SHORT_RUN = 16,   // too short to fill vectors
  MAX_SPLITS = 256, // work for many cores, from few enough states that merging them is quick
  POINTS_PER_SPLIT = 8192,
  ROWS_PER_SPLIT = 128,
  STATE_ROW = 2048,
  STREAM_BYTES = 16 << 20,
};

#ifdef __x86_64__
enum { CAN_STREAM = true };
#else
enum { CAN_STREAM = false };
#endif

// Takes the last of axes [first, last) as the columns, and axis `rows` as the rows.
static void choose_axes(pl_tiling *tiling, const pl_job *job, int first, int last, int rows) {
  tiling->columns = last > first ? &job->axis[last - 1] : &pl_no_axis;
  tiling->rows = rows >= first ? &job->axis[rows] : &pl_no_axis;
  tiling->outer_axes = 0;
  for (int i = first; i < last - 1; i++)
    if (i != rows) tiling->outer[tiling->outer_axes++] = &job->axis[i];
}

// Runs the vectors along the rows where the columns are too few. The tile stays in the cache.
static void prefer_long_columns(pl_tiling *tiling) {
  const pl_axis *columns = tiling->columns;
  if (columns->extent >= SHORT_RUN || tiling->rows->extent < 4 * (int64_t)SHORT_RUN) return;
  tiling->columns = tiling->rows;
  tiling->rows = columns;
}

static int64_t pieces(int64_t extent, int64_t piece) {
  return extent <= piece ? 1 : pl_ceil_div(extent, piece);
}

static void cut(pl_tiling *tiling, int64_t rows, int64_t columns) {
  tiling->tile_rows = rows;
  tiling->tile_columns = columns;
  tiling->row_tiles = pieces(tiling->rows->extent, rows);
  tiling->column_tiles = pieces(tiling->columns->extent, columns);
  tiling->tiles = tiling->row_tiles * tiling->column_tiles;
  for (int i = 0; i < tiling->outer_axes; i++) tiling->tiles *= tiling->outer[i]->extent;
}

// Cuts tiles of about `points`, as wide as they can be. A few rows are never parted.
static void cut_evenly(pl_tiling *tiling, int64_t points) {
  int64_t columns = pl_min(tiling->columns->extent, points), rows = tiling->rows->extent;
  if (rows >= SHORT_RUN || points < SHORT_RUN) rows = points / columns;
  cut(tiling, rows, columns);
}

// Costly elements make smaller tiles, so that a short job spreads over the cores and can be
// stopped.
static int64_t points_per_tile(const pl_job *job) {
  return job->cost <= 32        ? TILE_POINTS
         : job->cost <= 4096    ? TILE_POINTS / 16
         : job->cost <= 1 << 20 ? 16
                                : 1;
}

void pl_compile_strides(pl_variant *variant, const char *name, const pl_job *job,
                        const pl_axis *axis, bool tuned) {
  int32_t *known = pl_variant_list(variant, name, job);
  for (int k = 0; k < job->operands; k++) {
    int64_t stride = axis->stride[k];
    bool small = tuned ? pl_abs(stride) <= MAX_LANES : stride == 1 || axis == &pl_no_axis;
    known[k] = small ? (int32_t)stride : PL_ANY_STRIDE;
  }
}

bool pl_should_stream(const pl_job *job, int64_t outputs, int64_t in_a_row) {
  int size = pl_dtype_size(job->type[PL_OUTPUT]);
  for (int k = PL_FIRST_INPUT; k < job->operands; k++)
    if (job->data[k] == job->data[PL_OUTPUT]) return false; // its lines are in the cache anyway
  return CAN_STREAM && outputs * size >= STREAM_BYTES && in_a_row * size >= 1024;
}

static bool should_stream(const pl_job *job, const pl_plan *plan) {
  int64_t lanes = job->fields ? 1 : plan->lanes->extent;
  const pl_axis *columns = plan->kept.columns;
  return pl_should_stream(job, plan->outputs, columns->extent) &&
         columns->stride[PL_OUTPUT] == lanes && (lanes == 1 || plan->lanes->stride[PL_OUTPUT] == 1);
}

// With `has_lanes`, the job's last axis becomes the lanes.
static void schedule_map(const pl_job *job, pl_plan *plan, pl_variant *variant, bool tuned,
                         bool has_lanes) {
  int axes = job->axes - has_lanes, turning = tuned && !has_lanes ? pl_job_turning_axis(job) : -1;
  plan->lanes = has_lanes ? &job->axis[axes] : &pl_no_axis;
  choose_axes(&plan->kept, job, 0, axes, turning >= 0 ? turning : axes - 2);
  if (turning >= 0) {
    // Runs of 1 KiB out and 512 bytes in are long enough for the memory; more inputs share the
    // room.
    int64_t rows = pl_max(128 / (job->operands - PL_FIRST_INPUT), 16);
    cut(&plan->kept, rows, 1024 / pl_job_widest(job));
  } else {
    prefer_long_columns(&plan->kept);
    cut_evenly(&plan->kept, points_per_tile(job));
  }

  pl_variant_start(variant, map_schedule);
  pl_compile_strides(variant, "PL_STEP", job, plan->kept.columns, tuned);
  pl_compile_strides(variant, "PL_LANE_STEP", job, plan->lanes, tuned);
  pl_variant_set(variant, "PL_LANES", (int)plan->lanes->extent);
  pl_variant_set(variant, "PL_STREAM", should_stream(job, plan));
  pl_variant_set(variant, "PL_TURNED_ROWS", turning >= 0 ? (int)plan->kept.tile_rows : 1);
  pl_variant_set(variant, "PL_TURNED_COLUMNS", turning >= 0 ? (int)plan->kept.tile_columns : 1);
  int32_t *turned = pl_variant_list(variant, "PL_TURNED", job);
  for (int k = 0; k < job->operands; k++) {
    bool turns = turning >= 0 && k >= PL_FIRST_INPUT && pl_job_transposed_axis(job, k) == turning;
    turned[k] = turns ? (int32_t)plan->kept.rows->stride[k] : 0;
  }
}

static void schedule_reduction(const pl_job *job, pl_plan *plan, pl_variant *variant, bool tuned) {
  pl_tiling *kept = &plan->kept, *reduced = &plan->reduced;
  choose_axes(kept, job, 0, job->kept, job->kept - 2);
  choose_axes(reduced, job, job->kept, job->axes, job->axes - 2);
  if (!job->ordered) prefer_long_columns(reduced);

  // Vectors follow the memory, unless that axis is short and the other is longer.
  bool along = pl_job_reduces_rows(job);
  const pl_axis *fast = along ? reduced->columns : kept->columns;
  const pl_axis *other = along ? kept->columns : reduced->columns;
  if (fast->extent < (along ? 2 * SHORT_RUN : SHORT_RUN) && other->extent > 2 * fast->extent)
    along = !along;

  int64_t depth = pl_job_points(job, job->kept, job->axes);
  if (along) {
    cut_evenly(kept, pl_max(points_per_tile(job) / depth, 1));
    cut_evenly(reduced, points_per_tile(job));
    if (job->in_turn && reduced->column_tiles > 1) cut(reduced, 1, points_per_tile(job));
  } else {
    // Where the inputs lie along the reduced axis, the lines of a whole tile must stay cached.
    cut(kept, 1, pl_job_reduces_rows(job) ? STATE_ROW / 8 : STATE_ROW);
    cut_evenly(reduced, ROWS_PER_SPLIT);
  }
  int64_t per_split = along ? 2 * points_per_tile(job)
                            : pl_max(ROWS_PER_SPLIT, POINTS_PER_SPLIT / kept->columns->extent);
  // Interleaved outputs, such as channels, go through one split together while it is cached.
  bool interleaved = along && !pl_job_reduces_rows(job) && plan->outputs < MAX_SPLITS;
  int64_t wanted = interleaved ? 16 * (int64_t)MAX_SPLITS : MAX_SPLITS / kept->tiles;
  plan->splits = pl_max(pl_min(pl_min(wanted, reduced->tiles), depth / per_split), 1);

  pl_variant_start(variant, reduce_schedule);
  pl_variant_set(variant, "PL_ALONG", along);
  pl_variant_set(variant, "PL_WATCHED", job->watch.look != nullptr);
  pl_variant_set(variant, "PL_WIDTH",
                 job->in_turn                 ? 1
                 : !along                     ? STATE_ROW
                 : pl_job_narrowest(job) == 1 ? 64
                                              : 32);
  pl_compile_strides(variant, "PL_STEP", job, along ? reduced->columns : kept->columns, tuned);
}

void pl_cpu_tile_inputs(const pl_job *job, pl_tiling *tiling, pl_variant *variant) {
  choose_axes(tiling, job, 0, job->axes, job->axes - 2);
  prefer_long_columns(tiling);
  cut_evenly(tiling, points_per_tile(job));
  pl_compile_strides(variant, "PL_STEP", job, tiling->columns,
                     pl_job_points(job, 0, job->axes) >= WORTH_TUNING);
}

void pl_cpu_tile_in_order(pl_tiling *tiling, const pl_job *job, int first, int last,
                          int64_t points) {
  choose_axes(tiling, job, first, last, last - 2);
  int64_t columns = pl_min(tiling->columns->extent, points);
  cut(tiling, pl_min(points / columns, tiling->rows->extent), columns);
}

void pl_cpu_schedule(const pl_job *job, pl_plan *plan, pl_variant *variant) {
  plan->outputs = pl_job_points(job, 0, job->kept);
  plan->splits = 1;
  bool tuned = plan->outputs * pl_job_points(job, job->kept, job->axes) >= WORTH_TUNING;
  bool has_lanes = tuned && job->cost < 256 && job->axis[job->axes - 1].extent <= MAX_LANES;
  if (!job->fields || (has_lanes && job->axes == job->kept + 1))
    schedule_map(job, plan, variant, tuned, has_lanes);
  else
    schedule_reduction(job, plan, variant, tuned);
}
