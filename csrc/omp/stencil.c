#include "omp/stencil.h"

#include "core/util.h"
#include "omp/cpu.h"
#include "omp/schedule.h"

#include <omp.h>

const char pl_cpu_stencil_plan_text[] = {
#embed "omp/kernels/stencil_plan.h" suffix(, 0)
};
const char pl_cpu_stencil_text[] = {
#embed "omp/kernels/stencil.c" suffix(, 0)
};

static const char *const schedule[] = {PL_CPU_SHARED_TEXTS,
                                       pl_cpu_stream_text,
                                       pl_cpu_stencil_plan_text,
                                       pl_border_text,
                                       pl_planes_text,
                                       pl_cpu_stencil_text,
                                       0};

enum {
  VECTOR_BYTES = 64,
  MOST_BYTES = 16 << 20, // of planes; a wider window reads the inputs at each tap
  TILE_COST = 1 << 30,   // Ctrl-C is seen between tiles
  FIRST_CACHE = 36 << 10,
};

// A patch fills a vector with the stage's narrowest type. One with a loop takes several vectors, as
// each round must wait for the last.
static int patch_columns(const pl_stencil *stencil, int n) {
  const pl_plane *plane = &stencil->plane[n];
  if (n < stencil->sources || plane->is_guarded) return 1;
  int lanes = VECTOR_BYTES / pl_reading_of(stencil, n).narrowest;
  return plane->loops ? PL_WIDEST_PATCH : lanes;
}

// The rows that one patch taps should stay in the first cache, and a halo be a small part.
static pl_rectangle choose_tile(const pl_stencil *stencil) {
  pl_rectangle halo = pl_total_halo(stencil), tile = {32, 4096};
  int size = 1;
  for (int n = 0; n < stencil->planes - 1; n++)
    size = (int)pl_max(size, pl_dtype_size(stencil->plane[n].type));
  while (tile.columns > 1024 && tile.columns * (2 * halo.rows + 1) > FIRST_CACHE) tile.columns /= 2;
  tile.columns /= size;
  while (tile.columns < pl_min(8 * halo.columns, 4096)) tile.columns *= 2;
  while (tile.rows < pl_min(8 * halo.rows, 256)) tile.rows *= 2;
  return tile;
}

// Copying a tile costs as much as a light stage. It pays only where it converts or gathers, keeps
// many rows from evicting each other, or spares short rows the extra work at their ends.
static bool should_read_in_place(const pl_job *job) {
  enum { LONG_ROW = 4096 }; // bytes
  const pl_stencil *stencil = &job->stencil;
  int sources = stencil->sources;
  const pl_plane *stage = &stencil->plane[sources];
  int64_t width = job->axis[PL_PIXEL_AXIS].extent * stencil->interleave;
  if (stencil->planes != sources + 1 || job->operands != PL_FIRST_INPUT + sources ||
      stencil->results > 1 || stage->wanders || stage->is_guarded ||
      width * pl_reading_of(stencil, sources).widest < LONG_ROW)
    return false;
  for (const pl_plane *source = stencil->plane; source < stage; source++)
    if (!source->is_input || source->channels > 1 || source->depth > 0) return false;
  for (int k = 0; k < job->operands; k++) {
    int64_t stride;
    if (k != PL_POSITION && !(pl_column_stride(job, k, &stride) && stride == 1)) return false;
  }
  pl_rectangle halo = pl_total_halo(stencil);
  return sources > 0 && halo.rows <= PL_REACH_IN_PLACE && halo.columns <= PL_WIDEST_PATCH;
}

static void set_strides(pl_variant *variant, const pl_job *job) {
  pl_axis columns = {};
  bool is_even = true;
  for (int k = 0; k < job->operands; k++) {
    int64_t stride;
    is_even &= pl_column_stride(job, k, &stride);
    columns.stride[k] = stride;
  }
  pl_variant_set(variant, "PL_GROUP", is_even ? 1 : (int)job->stencil.interleave);
  pl_compile_strides(variant, "PL_STEP", job, is_even ? &columns : &job->axis[PL_PIXEL_AXIS], true);
  pl_compile_strides(variant, "PL_CHANNEL_STEP", job,
                     is_even ? &pl_no_axis : &job->axis[PL_CHANNEL_AXIS], true);
}

static void set_output(pl_variant *variant, const pl_job *job) {
  int64_t stride, results = job->stencil.results;
  bool is_dense = pl_column_stride(job, PL_OUTPUT, &stride) && stride == results &&
                  (results == 1 || job->axis[PL_CHANNEL_AXIS].stride[PL_OUTPUT] == 1);
  pl_variant_set(variant, "PL_DENSE", is_dense);
  pl_variant_set(variant, "PL_STREAM",
                 is_dense && pl_should_stream(job, pl_job_points(job, 0, PL_GRID_AXES),
                                              pl_job_points(job, PL_PIXEL_AXIS, PL_GRID_AXES)));
}

// Pieces of about equal size, each a multiple of `unit` and at most `most`.
static int64_t even_piece(int64_t extent, int64_t most, int64_t unit) {
  return pl_ceil_div(pl_ceil_div(extent, pl_ceil_div(extent, most)), unit) * unit;
}

static double work_of(const pl_job *job) {
  return (double)pl_job_traffic(job) + (double)pl_job_points(job, 0, PL_GRID_AXES) * job->cost / 2;
}

static void cut_tiles(const pl_job *job, pl_rectangle most, pl_stencil_plan *plan) {
  int64_t height = job->axis[PL_ROW_AXIS].extent;
  int64_t width = job->axis[PL_PIXEL_AXIS].extent * job->stencil.interleave;
  plan->tile_columns = even_piece(width, most.columns, PL_WIDEST_PATCH);
  plan->column_tiles = pl_ceil_div(width, plan->tile_columns);
  int64_t across = plan->column_tiles * job->axis[PL_SLICE_AXIS].extent, rows = most.rows;
  if (pl_may_need_team(work_of(job), job->traits & PL_UNEVEN))
    rows = pl_min(rows, pl_ceil_div(height, pl_ceil_div(pl_cpu_threads(), across)));
  rows = pl_min(rows, pl_ceil_div(TILE_COST, plan->tile_columns * pl_max(job->cost, 1)));
  plan->tile_rows = even_piece(height, rows, 1);
  plan->row_tiles = pl_ceil_div(height, plan->tile_rows);
}

void pl_cpu_schedule_stencil(const pl_job *job, pl_cpu_stencil *self, pl_variant *variant) {
  const pl_stencil *stencil = &job->stencil;
  pl_tiles tiles;
  bool in_place = should_read_in_place(job);
  pl_rectangle tile = in_place ? (pl_rectangle){32, 8192} : choose_tile(stencil);
  // In place, planes hold only what one row needs of the border.
  tiles.tile = (pl_rectangle){in_place ? 1 : tile.rows, tile.columns};
  tiles.alignment = 16;
  tiles.padded_bytes = VECTOR_BYTES; // rows that are a power of two apart would evict each other
  tiles.stores_last = false;
  for (int n = 0; n < stencil->planes; n++)
    tiles.patch[n] = (pl_rectangle){1, patch_columns(stencil, n)};
  pl_lay_out_planes(stencil, &tiles);
  bool is_stored = tiles.bytes <= MOST_BYTES || stencil->planes > stencil->sources + 1;
  self->bytes = is_stored ? tiles.bytes : 0;
  cut_tiles(job, tile, &self->plan);

  pl_variant_start(variant, schedule);
  pl_set_planes(variant, job, &tiles, is_stored);
  pl_variant_set(variant, "PL_IN_PLACE", in_place);
  set_strides(variant, job);
  set_output(variant, job);
}

typedef struct {
  pl_worker *kernel;
  const pl_cpu_stencil *stencil;
  int level; // of the caller's OpenMP region, in which it works alone
} crew;

static void run_tiles(const void *context, long long first, long long last) {
  const crew *self = context;
  pl_stencil_plan plan = self->stencil->plan;
  if (omp_get_level() > self->level) plan.memory += omp_get_thread_num() * self->stencil->bytes;
  self->kernel(&plan, first, last);
}

pl_status pl_cpu_run_stencil(pl_device *device, pl_worker *kernel, const pl_job *job,
                             pl_cpu_stencil *self) {
  pl_stencil_plan *plan = &self->plan;
  int64_t tiles = job->axis[PL_SLICE_AXIS].extent * plan->row_tiles * plan->column_tiles;
  bool uneven = job->traits & PL_UNEVEN;
  int threads = tiles > 1 && pl_may_need_team(work_of(job), uneven) ? omp_get_max_threads() : 1;
  pl_buffer *memory;
  PL_TRY(pl_buffer_new(device, threads * self->bytes, &memory));
  pl_listener listener;
  plan->uniforms = pl_listen(&listener, job);
  plan->data = job->data;
  plan->axis = job->axis;
  plan->memory = memory->data;
  pl_spread(run_tiles, &(crew){kernel, self, omp_get_level()}, tiles, work_of(job), uneven,
            &listener.channel);
  pl_buffer_release(memory);
  return pl_listener_status(&listener);
}
