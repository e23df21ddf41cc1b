// Where a stencil's planes lie, for any back end.
#include "core/util.h"
#include "ir/job.h"

const char pl_planes_text[] = {
#embed "ir/kernels/planes.h" suffix(, 0)
};

static int64_t round_up(int64_t number, int64_t unit) { return pl_ceil_div(number, unit) * unit; }

static int64_t layers_of(const pl_plane *plane) {
  return (2 * (int64_t)plane->depth + 1) * plane->channels;
}

// A plane covers what its readers cover, and their reach.
static void find_regions(const pl_stencil *stencil, pl_tiles *tiles) {
  pl_rectangle end[PL_MAX_PLANES];
  for (int n = 0; n < PL_MAX_PLANES; n++) end[n] = tiles->tile;
  for (int n = 0; n < stencil->planes; n++) tiles->region[n] = (pl_region){};
  for (int n = stencil->planes - 1, next = stencil->reads - 1; n >= 0; n--) {
    pl_region *own = &tiles->region[n];
    own->left = round_up(own->left, tiles->alignment);
    own->size = (pl_rectangle){
        round_up(own->halo.rows + end[n].rows, tiles->patch[n].rows),
        round_up(own->left + end[n].columns, pl_max(tiles->patch[n].columns, tiles->alignment))};
    for (; next >= 0 && stencil->read[next].reader == n; next--) {
      const struct pl_read *read = &stencil->read[next];
      pl_region *its = &tiles->region[read->plane];
      pl_rectangle *its_end = &end[read->plane];
      int64_t columns = read->pixels * stencil->interleave;
      its->halo.rows = pl_max(its->halo.rows, own->halo.rows + read->rows);
      its->halo.columns = pl_max(its->halo.columns, own->halo.columns + columns);
      its->left = pl_max(its->left, own->left + columns);
      its_end->rows = pl_max(its_end->rows, own->size.rows - own->halo.rows + read->rows);
      its_end->columns = pl_max(its_end->columns, own->size.columns - own->left + columns);
    }
  }
}

void pl_lay_out_planes(const pl_stencil *stencil, pl_tiles *tiles) {
  enum { LINE = 64 };
  find_regions(stencil, tiles);
  int last_reader[PL_MAX_PLANES] = {};
  for (int i = 0; i < stencil->reads; i++)
    last_reader[stencil->read[i].plane] = stencil->read[i].reader;
  int64_t end[PL_MAX_PLANES];
  tiles->bytes = 0;
  for (int n = 0; n < stencil->planes - !tiles->stores_last; n++) {
    pl_region *own = &tiles->region[n];
    int size = pl_dtype_size(stencil->plane[n].type), unit = tiles->padded_bytes / size;
    own->pitch = unit ? (pl_ceil_div(own->size.columns, unit) | 1) * unit : own->size.columns;
    double exact =
        (double)own->pitch * (double)own->size.rows * size * (double)layers_of(&stencil->plane[n]);
    int64_t bytes = round_up(exact < 0x1p50 ? (int64_t)exact : 1LL << 50, LINE);
    // The lowest place that no plane still in use overlaps.
    for (int other = 0; other < n; other++) {
      if (last_reader[other] < n || own->offset >= end[other] ||
          own->offset + bytes <= tiles->region[other].offset)
        continue;
      own->offset = end[other];
      other = -1;
    }
    end[n] = own->offset + bytes;
    tiles->bytes = pl_max(tiles->bytes, end[n]);
  }
}

void pl_lay_out_plainly(const pl_stencil *stencil, pl_rectangle tile, pl_tiles *tiles) {
  tiles->tile = tile;
  tiles->alignment = 1;
  tiles->padded_bytes = 0;
  tiles->stores_last = false;
  for (int n = 0; n < stencil->planes; n++) tiles->patch[n] = (pl_rectangle){1, 1};
  pl_lay_out_planes(stencil, tiles);
}

pl_rectangle pl_total_halo(const pl_stencil *stencil) {
  pl_tiles tiles;
  pl_lay_out_plainly(stencil, (pl_rectangle){1, 1}, &tiles);
  pl_rectangle halo = {};
  for (int n = 0; n < stencil->sources; n++) {
    halo.rows = pl_max(halo.rows, tiles.region[n].halo.rows);
    halo.columns = pl_max(halo.columns, tiles.region[n].halo.columns);
  }
  return halo;
}

bool pl_is_worth_joining(const pl_stencil *stencil, pl_rectangle tile, int64_t bytes) {
  enum { COST_OF_A_BYTE = 20 }; // to write to memory and read back, in additions
  pl_tiles tiles;
  pl_lay_out_plainly(stencil, tile, &tiles);
  double gain = 0;
  for (int n = stencil->sources; n < stencil->planes - 1; n++) {
    pl_rectangle size = tiles.region[n].size;
    double excess = (double)size.rows * (double)size.columns / (double)(tile.rows * tile.columns);
    gain += COST_OF_A_BYTE * pl_dtype_size(stencil->plane[n].type) -
            (excess - 1) * stencil->plane[n].cost;
  }
  return tiles.bytes <= bytes && gain >= 0;
}

pl_reading pl_reading_of(const pl_stencil *stencil, int stage) {
  int own = pl_dtype_size(stencil->plane[stage].type);
  pl_reading reading = {0, own, own};
  for (const struct pl_read *it = stencil->read; it < stencil->read + stencil->reads; it++) {
    if (it->reader != stage) continue;
    int size = pl_dtype_size(stencil->plane[it->plane].type);
    reading = (pl_reading){(int)pl_max(reading.rows, it->rows),
                           (int)pl_min(reading.narrowest, size), (int)pl_max(reading.widest, size)};
  }
  return reading;
}

bool pl_column_stride(const pl_job *job, int operand, int64_t *stride) {
  int64_t interleave = job->stencil.interleave, pixel = job->axis[PL_PIXEL_AXIS].stride[operand];
  *stride = interleave == 1 ? pixel : job->axis[PL_CHANNEL_AXIS].stride[operand];
  return pixel == *stride * interleave || job->axis[PL_PIXEL_AXIS].extent == 1;
}

void pl_set_planes(pl_variant *variant, const pl_job *job, const pl_tiles *tiles, bool is_stored) {
  static const char *const names[] = {
      "PL_SIZE", "PL_CHANNELS", "PL_DEPTH", "PL_PATCH_ROWS", "PL_PATCH_COLUMNS", "PL_TOP",
      "PL_HALO", "PL_LEFT",     "PL_ROWS",  "PL_COLUMNS",    "PL_PITCH",         "PL_OFFSET"};
  enum { ALWAYS = 5 }; // the rest describe memory
  const pl_stencil *stencil = &job->stencil;
  pl_variant_set(variant, "PL_BORDER", (int)stencil->border);
  pl_variant_set(variant, "PL_INTERLEAVE", (int)stencil->interleave);
  pl_variant_set(variant, "PL_RESULTS", stencil->results);
  pl_variant_set(variant, "PL_LAST", stencil->planes - 1);
  pl_variant_set(variant, "PL_GUARDED", stencil->plane[stencil->planes - 1].is_guarded);
  pl_variant_set(variant, "PL_STORED", is_stored);
  pl_variant_set(variant, "PL_TILE_ROWS", (int)tiles->tile.rows);
  pl_variant_set(variant, "PL_TILE_COLUMNS", (int)tiles->tile.columns);
  int32_t *source = pl_variant_list(variant, "PL_SOURCE_OF", job);
  for (int k = 0; k < job->operands; k++)
    source[k] = k < PL_FIRST_INPUT ? -1 : stencil->source_of[k];
  int32_t *lists[PL_COUNT(names)];
  for (int i = 0; i < PL_COUNT(names); i++)
    lists[i] = pl_variant_table(variant, names[i], stencil->planes);
  for (int n = 0; n < stencil->planes; n++) {
    const pl_plane *plane = &stencil->plane[n];
    const pl_region *it = &tiles->region[n];
    int64_t numbers[] = {pl_dtype_size(plane->type),
                         plane->channels,
                         plane->depth,
                         tiles->patch[n].rows,
                         tiles->patch[n].columns,
                         it->halo.rows,
                         it->halo.columns,
                         it->left,
                         it->size.rows,
                         it->size.columns,
                         it->pitch,
                         it->offset};
    for (int i = 0; i < PL_COUNT(names); i++)
      lists[i][n] = is_stored || n >= stencil->sources || i < ALWAYS ? (int32_t)numbers[i] : 0;
  }
}
