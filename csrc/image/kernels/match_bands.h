// Scores a large pattern. Down the columns the correlation is a product of transforms, and along
// the rows a plain sum, so that every step runs along the memory. The image goes in bands of rows,
// whose left and right halves are the real and the imaginary part of one transform.
//   PL_STAGE: a pl_band_stage

typedef pl_band_plan pl_arguments;

PL_LIBM(f64 cos(f64))
PL_LIBM(f64 sin(f64))

PL_FUNCTION void pl_make_twiddles(const pl_arguments *plan) {
  PL_SHARE(i, plan->length) {
    const f64 angle = -6.283185307179586477 * i / plan->length;
    plan->twiddles[2 * i] = cos(angle), plan->twiddles[2 * i + 1] = sin(angle);
  }
}

PL_FUNCTION f64 *pl_row_in(const pl_spectra *spectra, i64 row) {
  return spectra->data + 2 * row * spectra->pitch;
}

PL_FUNCTION pl_column pl_column_in(const pl_spectra *spectra, i64 row, i32 column) {
  f64 *re = pl_row_in(spectra, row) + column;
  const pl_column made = {re, re + spectra->pitch, 2 * spectra->pitch};
  return made;
}

// ---- There

// A sample that is not finite would spoil the whole band. Its windows' variances have the NaN.
PL_FUNCTION void pl_load_row(f64 *to, const pl_arguments *plan, i64 row, i32 column, i32 channel) {
  const pl_search *search = &plan->search;
  const i32 count = row < search->rows ? PL_LEAST(search->columns - column, PL_OWN) : 0;
  const pl_sample *in =
      (const pl_sample *)search->in + row * search->pitch + (i64)column * PL_CHANNELS + channel;
  PL_EACH(i) to[i] = 0;
  PL_VECTOR for (i32 i = 0; i < count; i++) {
    const f64 value = (f64)in[i * PL_CHANNELS];
    to[i] = !PL_IS_FLOAT(pl_sample) || fabs(value) <= PL_LARGEST_f64 ? value : 0;
  }
}

// The strips of each band come first, and then, in the first slab, the pattern's.
PL_FUNCTION void pl_forward(const pl_arguments *plan, u32 item) {
  const pl_search *search = &plan->search;
  const u32 channel = item % PL_CHANNELS, strips = plan->image.columns / PL_STRIP;
  const u32 band = PL_LEAST(item / PL_CHANNELS / strips, (u32)plan->bands);
  const i32 left = (item / PL_CHANNELS - band * strips) * PL_STRIP + PL_FIRST_LANE;
  const pl_column column =
      band < plan->bands
          ? pl_column_in(&plan->image, ((i64)band * PL_CHANNELS + channel) * plan->length, left)
          : pl_column_in(&plan->pattern, (i64)channel * plan->length, left);
  const i64 top = plan->top + band * plan->band_rows;
  PL_SHARE_ROWS(r, plan->length) {
    f64 *re = column.re + r * column.pitch, *im = column.im + r * column.pitch;
    if (band < plan->bands) {
      pl_load_row(re, plan, top + r, left, channel);
      pl_load_row(im, plan, top + r, left + plan->half, channel);
      continue;
    }
    const f64 *in = (const f64 *)search->pattern + r * search->pattern_pitch + channel;
    for (i32 i = 0; i < PL_OWN; i++) {
      re[i] = r < search->pattern_rows && left + i < search->pattern_columns
                  ? in[(left + i) * PL_CHANNELS]
                  : 0;
      im[i] = 0;
    }
  }
  PL_MEET();
  pl_transform(column, plan->twiddles, plan->length);
}

// ---- Along the rows

enum {
  PL_STRETCH = PL_GPU ? PL_GPU_STRETCH : PL_CPU_STRETCH,
  PL_HELD = 4,                                 // the vectors of sums
  PL_SLIDES = PL_GPU || PL_VECTOR_BYTES == 64, // registers hold as many of the image too
};

#define PL_DOUBLES(first, i) (*(pl_doubles *)((first) + (i) * pl_doubles_width))

// Takes the taps from `first` on that are a vector's width apart, each of which needs only one more
// vector of the image. The pattern's part is conjugated.
PL_FUNCTION void pl_add_taps(pl_doubles *re, pl_doubles *im, pl_column image, pl_column pattern,
                             i32 first, i32 end) {
  pl_doubles x[PL_HELD], y[PL_HELD];
  PL_REPEAT(i, PL_HELD - 1)
    x[i + 1] = PL_DOUBLES(image.re + first, i), y[i + 1] = PL_DOUBLES(image.im + first, i);
  PL_UNROLLED_BY_4 for (i32 j = first; j < end; j += pl_doubles_width) {
    const pl_doubles a = pl_doubles_of(pattern.re[j]), b = pl_doubles_of(pattern.im[j]);
    PL_REPEAT(i, PL_HELD) {
      x[i] = PL_SLIDES && i < PL_HELD - 1 ? x[i + 1] : PL_DOUBLES(image.re + j, i);
      y[i] = PL_SLIDES && i < PL_HELD - 1 ? y[i + 1] : PL_DOUBLES(image.im + j, i);
      re[i] = pl_doubles_mad(y[i], b, pl_doubles_mad(x[i], a, re[i]));
      im[i] = pl_doubles_mad(x[i], -b, pl_doubles_mad(y[i], a, im[i]));
    }
  }
}

PL_FUNCTION void pl_multiply_row(const pl_arguments *plan, i32 band, i32 frequency, i32 left) {
  pl_doubles re[PL_HELD] = {0}, im[PL_HELD] = {0};
  for (i64 c = 0; c < plan->channels; c++) {
    const pl_column image =
        pl_column_in(&plan->image, (band * plan->channels + c) * plan->length + frequency, left);
    const pl_column pattern = pl_column_in(&plan->pattern, c * plan->length + frequency, 0);
    const i32 taps = plan->search.pattern_columns;
    for (i32 j = 0; j < (PL_SLIDES ? PL_LEAST(taps, pl_doubles_width) : taps); j++)
      pl_add_taps(re, im, image, pattern, j, PL_SLIDES ? taps : j + 1);
  }
  const pl_column out = pl_column_in(&plan->products, (i64)band * plan->length + frequency, left);
  PL_REPEAT(i, PL_HELD) PL_DOUBLES(out.re, i) = re[i], PL_DOUBLES(out.im, i) = im[i];
}

PL_FUNCTION void pl_multiply(const pl_arguments *plan, i64 item) {
  const i64 across = plan->products.columns / PL_STRETCH;
  for (i32 n = PL_MEMBER / PL_WARP; n < PL_STRETCHES; n += PL_TEAM / PL_WARP) {
    const i64 stretch = item * PL_STRETCHES + n;
    const i32 row = (i32)(stretch / across), left = (i32)(stretch % across) * PL_STRETCH;
    if (row >= plan->bands * plan->length) break;
    for (i32 i = PL_MEMBER % PL_WARP; i < PL_STRETCH; i += PL_HELD * pl_doubles_width)
      pl_multiply_row(plan, row / plan->length, row % plan->length, left + i);
  }
}

// ---- And back

PL_FUNCTION f64 pl_sum_directly(const pl_search *search, i32 row, i32 column) {
  const pl_sample *in =
      (const pl_sample *)search->in + row * search->pitch + (i64)column * PL_CHANNELS;
  f64 sum = 0;
  for (i32 r = 0; r < search->pattern_rows; r++)
    for (i32 s = 0; s < search->pattern_columns * PL_CHANNELS; s += PL_CHANNELS)
      PL_REPEAT(c, PL_CHANNELS)
        sum += ((f64)in[r * search->pitch + s + c] - (f64)in[c]) *
               ((const f64 *)search->pattern)[r * search->pattern_pitch + s + c];
  return sum;
}

// `row` counts within the slab.
PL_FUNCTION void pl_score_row(const pl_arguments *plan, const f64 *sums, i32 row, i32 left,
                              i32 end) {
  const pl_search *search = &plan->search;
  const i32 count = PL_LEAST(end - left, PL_OWN);
  const f64 area = (f64)search->pattern_rows * search->pattern_columns, energy = *plan->energy;
  f64 variance[PL_OWN] = {0}, products[PL_OWN];
  for (i64 c = 0; c < PL_CHANNELS; c++)
    for (i32 i = 0; i < count; i++)
      variance[i] += (plan->variance + (c * plan->slab_rows + row) * search->out_columns + left)[i];
  PL_EACH(i) products[i] = sums[i] * (1.0 / plan->length);
  // A transform's errors go by its largest sample, and would drown a window that is this faint.
  const f64 faint = PL_SIZE > 2 ? 1e-10 * *plan->largest : 0;
  for (i32 i = 0; PL_SIZE > 2 && i < count; i++)
    if (variance[i] > 0 && variance[i] < faint * faint)
      products[i] = pl_sum_directly(search, plan->top + row, left + i);
  pl_output *out = (pl_output *)search->out + (i64)(plan->top + row) * search->out_columns + left;
  PL_SURELY_VECTOR for (i32 i = 0; i < count; i++) out[i] =
      pl_score(products[i], variance[i] * area, energy);
}

PL_FUNCTION void pl_backward(const pl_arguments *plan, u32 item) {
  const u32 strips = (plan->half + PL_STRIP - 1) / PL_STRIP, band = item / strips;
  const i32 left = item % strips * PL_STRIP + PL_FIRST_LANE, top = band * plan->band_rows;
  const pl_column column = pl_column_in(&plan->products, (i64)band * plan->length, left);
  pl_transform_back(column, plan->twiddles, plan->length);
  PL_SHARE_ROWS(r, PL_LEAST(plan->band_rows, plan->slab_rows - top)) {
    pl_score_row(plan, column.re + r * column.pitch, top + r, left, plan->half);
    pl_score_row(plan, column.im + r * column.pitch, top + r, plan->half + left,
                 plan->search.out_columns);
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  for (i64 item = first; item < last; item++) {
    if (PL_STAGE == PL_TWIDDLES) pl_make_twiddles(plan);
    if (PL_STAGE == PL_FORWARD) pl_forward(plan, (u32)item);
    if (PL_STAGE == PL_PRODUCT) pl_multiply(plan, item);
    if (PL_STAGE == PL_BACKWARD) pl_backward(plan, (u32)item);
  }
}
