#include "image/geometry.h"

#include "core/util.h"
#include "image/kernels/match_plan.h"

#include <math.h>

const char pl_match_plan_text[] = {
#embed "image/kernels/match_plan.h" suffix(, 0)
};
const char pl_match_direct_text[] = {
#embed "image/kernels/match_direct.h" suffix(, 0)
};
const char pl_moments_text[] = {
#embed "image/kernels/moments.h" suffix(, 0)
};
const char pl_fourier_text[] = {
#embed "image/kernels/fourier.h" suffix(, 0)
};
const char pl_match_bands_text[] = {
#embed "image/kernels/match_bands.h" suffix(, 0)
};

static const pl_script direct_script = {
    PL_SCRIPT_TEXTS(pl_vectors_text, pl_match_plan_text, pl_match_direct_text),
    PL_SCRIPT_SETTINGS("PL_CHANNELS")};
static const pl_script moment_script = {
    PL_SCRIPT_TEXTS(pl_vectors_text, pl_match_plan_text, pl_moments_text),
    PL_SCRIPT_SETTINGS("PL_OF_MEANS")};
static const pl_script band_script = {
    PL_SCRIPT_TEXTS(pl_vectors_text, pl_match_plan_text, pl_fourier_text, pl_match_bands_text),
    PL_SCRIPT_SETTINGS("PL_CHANNELS", "PL_STAGE")};

typedef struct {
  pl_raster image, pattern;
  pl_array *out;
  pl_search search;
} matching;

static pl_status match_directly(matching *self) {
  const pl_search *search = &self->search;
  pl_array *out = self->out;
  return pl_script_run(
      out->device,
      &(pl_script_call){&direct_script,
                        {self->image.array.dtype, out->dtype, (int)self->image.channels},
                        search,
                        sizeof *search,
                        pl_ceil_div(search->out_rows, PL_DIRECT_ROWS) *
                            pl_ceil_div(search->out_columns, PL_DIRECT_COLUMNS),
                        (double)pl_array_size(out) *
                            (double)(pl_array_size(&self->pattern.array) + 16),
                        {&self->image.array, &self->pattern.array},
                        {out}});
}

// ---- Large patterns. The result is made a slab of rows at a time, which bounds the memory.

typedef struct {
  matching *of;
  pl_band_plan plan;
  const pl_array *energy, *largest;
  pl_array scratch; // all that the plan points to
  double *column_means, *column_variances, *variances;
} banding;

// The quickest, by a count of its arithmetic and its trips through memory. Long transforms of a
// small image have too few strips to keep a device busy.
static int transform_length(const pl_search *search, int64_t strips, int64_t enough) {
  int best = 0;
  double least = INFINITY;
  for (int bits = 2; bits < 30; bits++) {
    int64_t length = (int64_t)1 << bits, band = length - search->pattern_rows + 1;
    if (band < 1) continue;
    int64_t items = pl_ceil_div(search->out_rows, band) * strips;
    double cost = (double)length * ((double)items * search->pattern_columns +
                                    8.0 * bits * (double)pl_max(items, enough));
    if (cost < least) least = cost, best = (int)length;
  }
  return best;
}

static int round_up(int64_t count, int step) { return (int)pl_ceil_div(count, step) * step; }

// Rows are an odd number of cache lines apart, so that a strip does not crowd a few sets.
static pl_spectra spectra_of(int columns) { return (pl_spectra){nullptr, columns | 8, columns}; }

// Returns how many bands a slab has.
static int plan_bands(banding *self, int strip) {
  enum { CPU_SLAB = 1 << 20, GPU_SLAB = 8 << 20, CPU_TEAMS = 12, GPU_TEAMS = 256 };
  pl_band_plan *plan = &self->plan;
  const pl_search *search = &plan->search;
  bool on_cpu = self->of->out->device->addressable;
  plan->half = (search->out_columns + 1) / 2;
  plan->length =
      transform_length(search, pl_ceil_div(plan->half, strip), on_cpu ? CPU_TEAMS : GPU_TEAMS);
  plan->band_rows = plan->length - search->pattern_rows + 1;
  plan->products = spectra_of(round_up(plan->half, on_cpu ? PL_CPU_STRETCH : PL_GPU_STRETCH));
  plan->pattern = spectra_of(round_up(search->pattern_columns, strip));
  plan->image = spectra_of(plan->products.columns + plan->pattern.columns);
  int64_t bands =
      (on_cpu ? CPU_SLAB : GPU_SLAB) / (2 * plan->image.pitch * plan->channels * plan->length);
  return (int)pl_min(pl_max(bands, 1), pl_ceil_div(search->out_rows, plan->band_rows));
}

static pl_status make_scratch(banding *self, int64_t bands) {
  enum { LINE = 8 };
  pl_band_plan *plan = &self->plan;
  int64_t parts = 2 * (int64_t)plan->length;
  int64_t rows = pl_min(bands * plan->band_rows, plan->search.out_rows) * plan->channels;
  const struct {
    double **place;
    int64_t size;
  } pieces[] = {{&plan->twiddles, parts},
                {&plan->pattern.data, parts * plan->channels * plan->pattern.pitch},
                {&plan->image.data, parts * bands * plan->channels * plan->image.pitch},
                {&plan->products.data, parts * bands * plan->products.pitch},
                {&self->column_means, rows * plan->search.columns},
                {&self->column_variances, rows * plan->search.columns},
                {&self->variances, rows * plan->search.out_columns}};
  int64_t start[PL_COUNT(pieces) + 1] = {};
  for (int i = 0; i < PL_COUNT(pieces); i++)
    start[i + 1] = start[i] + pl_ceil_div(pieces[i].size, LINE) * LINE;
  PL_TRY(pl_array_new(&self->scratch, self->of->out->device, PL_F64,
                      &(pl_shape){1, {start[PL_COUNT(pieces)]}}));
  for (int i = 0; i < PL_COUNT(pieces); i++)
    *pieces[i].place = (double *)pl_array_data(&self->scratch) + start[i];
  plan->variance = self->variances;
  return PL_OK;
}

static pl_status run_moments(banding *self, pl_moment_plan plan, pl_dtype type) {
  plan.block = (int)pl_min(plan.window, PL_MOMENT_ROWS);
  return pl_script_run(
      self->scratch.device,
      &(pl_script_call){&moment_script,
                        {type, PL_F64, plan.in_variance != nullptr},
                        &plan,
                        sizeof plan,
                        pl_ceil_div(plan.outputs, plan.block) *
                            pl_ceil_div(plan.columns, PL_MOMENT_COLUMNS),
                        (double)plan.columns * plan.outputs * (32 + plan.window / 4.0),
                        {&self->of->image.array},
                        {&self->scratch}});
}

static pl_status find_variances(banding *self) {
  const pl_band_plan *plan = &self->plan;
  const pl_search *search = &plan->search;
  pl_dtype type = self->of->image.array.dtype;
  const char *top = (const char *)search->in + plan->top * search->pitch * pl_dtype_size(type);
  int64_t rows = (int64_t)plan->slab_rows * plan->channels;
  PL_TRY(run_moments(self,
                     (pl_moment_plan){top, nullptr, self->column_means, self->column_variances,
                                      search->pitch, plan->slab_rows,
                                      (int64_t)search->columns * plan->channels, plan->slab_rows,
                                      .window = search->pattern_rows},
                     type));
  return run_moments(self,
                     (pl_moment_plan){self->column_means, self->column_variances, nullptr,
                                      self->variances, rows, search->out_columns, rows,
                                      search->out_columns, .window = search->pattern_columns},
                     PL_F64);
}

// `work` is that of an item.
static pl_status run_stage(banding *self, pl_band_stage stage, int64_t items, double work) {
  matching *of = self->of;
  bool sees_image = stage == PL_FORWARD || stage == PL_BACKWARD; // else one kernel serves all
  return pl_script_run(
      of->out->device,
      &(pl_script_call){&band_script,
                        {sees_image ? of->image.array.dtype : PL_F64,
                         sees_image ? of->out->dtype : PL_F64, sees_image ? self->plan.channels : 1,
                         stage},
                        &self->plan,
                        sizeof self->plan,
                        items,
                        work * (double)items,
                        {&of->image.array, &of->pattern.array, self->energy, self->largest},
                        {&self->scratch, of->out}});
}

static pl_status match_slab(banding *self, int strip) {
  const pl_band_plan *plan = &self->plan;
  int stretch = self->scratch.device->addressable ? PL_CPU_STRETCH : PL_GPU_STRETCH;
  int64_t bands = plan->bands;
  int64_t columns = bands * plan->image.columns + (plan->top ? 0 : plan->pattern.columns);
  int64_t stretches = bands * plan->length * (plan->products.columns / stretch);
  double transform = 128.0 * strip * plan->length;
  PL_TRY(run_stage(self, PL_FORWARD, columns / strip * plan->channels, transform));
  PL_TRY(run_stage(self, PL_PRODUCT, pl_ceil_div(stretches, PL_STRETCHES),
                   2.0 * PL_STRETCHES * stretch * plan->channels *
                       (plan->search.pattern_columns + 8)));
  PL_TRY(find_variances(self));
  return run_stage(self, PL_BACKWARD, bands * pl_ceil_div(plan->half, strip), transform);
}

static pl_status match_in_bands(matching *of, pl_array *energy, pl_array *largest) {
  PL_TRY(pl_array_eval(energy));
  if (largest) PL_TRY(pl_array_eval(largest));
  banding self = {of,
                  {of->search, pl_array_data(energy), largest ? pl_array_data(largest) : nullptr,
                   .channels = (int)of->image.channels},
                  .energy = energy,
                  .largest = largest};
  pl_band_plan *plan = &self.plan;
  int strip = of->out->device->addressable ? PL_CPU_STRIP : PL_GPU_STRIP;
  int64_t bands = plan_bands(&self, strip);
  PL_TRY(make_scratch(&self, bands));
  pl_status status = run_stage(&self, PL_TWIDDLES, 1, 0);
  for (; status == PL_OK && plan->top < plan->search.out_rows; plan->top += plan->slab_rows) {
    plan->slab_rows = (int)pl_min(bands * plan->band_rows, plan->search.out_rows - plan->top);
    plan->bands = (int)pl_ceil_div(plan->slab_rows, plan->band_rows);
    status = match_slab(&self, strip);
  }
  pl_array_release(&self.scratch);
  return status;
}

// ---- Both

static pl_status start(matching *self, pl_array *image, pl_array *pattern) {
  PL_TRY(pl_raster_of(&self->image, image));
  PL_TRY(pl_raster_of(&self->pattern, pattern));
  const pl_raster *in = &self->image, *own = &self->pattern;
  pl_shape shape = {2, {in->rows - own->rows + 1, in->columns - own->columns + 1}};
  PL_TRY(pl_array_new(self->out, image->device, image->dtype == PL_F64 ? PL_F64 : PL_F32, &shape));
  self->search = (pl_search){pl_array_data(&in->array),
                             pl_array_data(&own->array),
                             pl_array_data(self->out),
                             in->pitch,
                             own->pitch,
                             (int)in->rows,
                             (int)in->columns,
                             (int)own->rows,
                             (int)own->columns,
                             (int)shape.extent[0],
                             (int)shape.extent[1]};
  return PL_OK;
}

bool pl_is_small_pattern(const pl_array *pattern) {
  enum { AREA_IN_DOUBLES = 144 };
  const int64_t *extent = pattern->layout.shape.extent;
  return pl_max(extent[0], extent[1]) <= PL_DIRECT_SIDE &&
         (pl_dtype_size(pattern->dtype) == 1 || extent[0] * extent[1] <= AREA_IN_DOUBLES);
}

pl_status pl_image_match(pl_array *out, pl_array *image, pl_array *pattern, pl_array *energy,
                         pl_array *largest) {
  matching self = {.out = out};
  pl_status status = start(&self, image, pattern);
  if (status == PL_OK)
    status = energy ? match_in_bands(&self, energy, largest) : match_directly(&self);
  if (status != PL_OK) pl_array_release(out);
  pl_array_release(&self.pattern.array);
  pl_array_release(&self.image.array);
  return status;
}
