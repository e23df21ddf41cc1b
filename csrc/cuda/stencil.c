#include "cuda/stencil.h"

#include "core/util.h"

#include <math.h>

PL_EMBED(pl_gpu_lanes_text, "cuda/kernels/lanes.cuh");
PL_EMBED(pl_gpu_stencil_text, "cuda/kernels/stencil.cu");

static const char *const schedule[] = {PL_GPU_SHARED_TEXTS, pl_border_text,      pl_planes_text,
                                       pl_gpu_lanes_text,   pl_gpu_stencil_text, 0};

enum {
  PACK = 4,
  SHARED_BYTES = 48 << 10,
  SMALLEST_TILE = 256, // in elements
};

static int64_t width_of(const pl_job *job) {
  return job->axis[PL_PIXEL_AXIS].extent * job->stencil.interleave;
}

static int access_of(const pl_job *job, int k) {
  int64_t stride, size = pl_dtype_size(job->type[k]);
  if (k == PL_POSITION || !pl_column_stride(job, k, &stride) || stride != 1) return PL_SCATTERED;
  bool aligned = (uintptr_t)job->data[k] % (uintptr_t)(PACK * size) == 0 &&
                 (k != PL_OUTPUT || width_of(job) % PACK == 0);
  for (int i = 0; i < PL_GRID_AXES; i++) {
    bool is_column = i == PL_PIXEL_AXIS || (i == PL_CHANNEL_AXIS && job->stencil.interleave > 1);
    aligned &= is_column || job->axis[i].stride[k] % PACK == 0;
  }
  return aligned ? PL_IN_ROW : PL_UNALIGNED;
}

// Single elements of 4 bytes or more coalesce better than packs that must be picked together.
static pl_rectangle source_patch(const pl_job *job, int n) {
  for (int k = PL_FIRST_INPUT; k < job->operands; k++)
    if (job->stencil.source_of[k] == n && access_of(job, k) != PL_IN_ROW &&
        pl_dtype_size(job->type[k]) >= 4)
      return (pl_rectangle){1, 1};
  return (pl_rectangle){1, PACK};
}

static bool is_paired(const pl_plane *plane, pl_rectangle patch) {
  return plane->compares_only && patch.columns == PACK && patch.rows > 1;
}

// A taller patch loads less for each result, and takes more registers and a longer compile.
static pl_rectangle stage_patch(const pl_job *job, int n, bool is_small) {
  const pl_stencil *stencil = &job->stencil;
  const pl_plane *plane = &stencil->plane[n];
  if (plane->is_guarded) return (pl_rectangle){1, 1};
  int64_t reach = 0;
  for (int i = 0; i < stencil->reads; i++)
    if (stencil->read[i].reader == n) reach = pl_max(reach, stencil->read[i].rows);
  bool is_narrow = plane->wanders || (n == stencil->planes - 1 && stencil->results > 1);
  pl_rectangle patch = {reach == 0 && !is_narrow && !plane->loops ? 1
                        : reach > 3 && !is_small                  ? 8
                                                                  : 4,
                        is_narrow ? 1 : PACK};
  if (pl_dtype_size(plane->type) == 8 && patch.rows > 1) patch.rows /= 2;
  while (!plane->loops && patch.rows > 1 && patch.rows * patch.columns * plane->cost > 1500)
    patch.rows /= 2;
  if (plane->compares_only && !is_narrow) patch.rows = pl_min(2 * patch.rows, 8);
  if (job->axis[PL_ROW_AXIS].extent == 1) patch.rows = 1;
  return patch;
}

// The shape of so many elements that moves the least, counting the halo, whole sectors at both
// ends of each row, and what overhangs the array.
static pl_rectangle shape_tile(int64_t area, pl_rectangle halo, pl_rectangle array) {
  pl_rectangle best = {1, area};
  double least = INFINITY;
  for (pl_rectangle it = best; it.columns >= 32; it = (pl_rectangle){2 * it.rows, it.columns / 2}) {
    double used = (double)(pl_min(it.rows, array.rows) * pl_min(it.columns, array.columns));
    double moved = (double)(it.rows + 2 * halo.rows + (array.rows > 1)) *
                   (double)(it.columns + 2 * halo.columns + 32);
    if (moved / used >= least || (array.rows > 1 && it.rows < 8)) continue;
    best = it;
    least = moved / used;
  }
  return best;
}

// Returns whether the planes fit shared memory.
static bool choose_tiles(const pl_gpu *gpu, const pl_job *job, pl_tiles *tiles) {
  const pl_stencil *stencil = &job->stencil;
  pl_rectangle halo = pl_total_halo(stencil),
               array = {job->axis[PL_ROW_AXIS].extent, width_of(job)};
  int64_t points = job->axis[PL_SLICE_AXIS].extent * array.rows * array.columns;
  // Small arrays share one kernel, and are spread over all the multiprocessors.
  int64_t area = 16384 / pl_job_narrowest(job);
  while (area > 1024 && points < 4 * area * gpu->multiprocessors) area /= 2;
  if (points < 1 << 16) array = (pl_rectangle){array.rows == 1 ? 1 : INT32_MAX, INT32_MAX};
  for (int n = 0; n < stencil->planes; n++)
    tiles->patch[n] =
        n < stencil->sources ? source_patch(job, n) : stage_patch(job, n, area <= 2048);
  tiles->alignment = PACK;
  tiles->padded_bytes = 0;
  tiles->stores_last =
      tiles->patch[stencil->planes - 1].columns > 1 && access_of(job, PL_OUTPUT) != PL_IN_ROW;
  for (; area >= SMALLEST_TILE; area /= 2) {
    tiles->tile = shape_tile(area, halo, array);
    pl_lay_out_planes(stencil, tiles);
    if (tiles->bytes <= SHARED_BYTES) return true;
  }
  // The planner joins stages only where this fits.
  pl_lay_out_plainly(stencil, (pl_rectangle){gpu->device.tile.rows, gpu->device.tile.columns},
                     tiles);
  if (tiles->bytes <= gpu->shared_bytes) return true;
  pl_lay_out_plainly(stencil, shape_tile(PL_THREADS, (pl_rectangle){0}, array), tiles);
  tiles->bytes = 0;
  return false;
}

void pl_gpu_stencil_schedule(const pl_gpu *gpu, const pl_job *job, pl_gpu_plan *plan) {
  const pl_stencil *stencil = &job->stencil;
  pl_variant *variant = &plan->variant;
  pl_tiles tiles;
  bool is_stored = choose_tiles(gpu, job, &tiles);
  pl_gpu_start_plan(plan, job, schedule);
  pl_set_planes(variant, job, &tiles, is_stored);
  plan->threads = PL_THREADS;
  pl_variant_set(variant, "PL_BLOCK", (int)plan->threads);
  pl_variant_set(variant, "PL_RESIDENT", 1);
  pl_variant_set(variant, "PL_BATCH", 32);
  pl_variant_set(variant, "PL_TILE_ROWS", (int)tiles.tile.rows);
  pl_variant_set(variant, "PL_TILE_COLUMNS", (int)tiles.tile.columns);
  plan->shared_bytes = tiles.bytes > SHARED_BYTES ? tiles.bytes : 0;
  pl_variant_set(variant, "PL_BYTES", plan->shared_bytes ? 0 : (int)pl_max(tiles.bytes, 1));
  int32_t *access = pl_variant_list(variant, "PL_ACCESS", job);
  for (int k = 0; k < job->operands; k++) access[k] = access_of(job, k);
  int32_t *paired = pl_variant_table(variant, "PL_PAIRED", stencil->planes);
  for (int n = 0; n < stencil->planes; n++)
    paired[n] = is_paired(&stencil->plane[n], tiles.patch[n]);

  pl_axis across = {.extent = pl_ceil_div(width_of(job), tiles.tile.columns)},
          down = {.extent = pl_ceil_div(job->axis[PL_ROW_AXIS].extent, tiles.tile.rows)};
  for (int i = 0; i < PL_GRID_AXES; i++) pl_gpu_push_axis(plan, job, &job->axis[i], 1);
  pl_gpu_push_axis(plan, job, &across, 1);
  pl_gpu_push_axis(plan, job, &down, 1);
  plan->blocks = job->axis[PL_SLICE_AXIS].extent * down.extent * across.extent;
}
