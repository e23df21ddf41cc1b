// Resizes a tile: first its rows, into the team's memory, and then its columns.
//   PL_ROW_TAPS, PL_COLUMN_TAPS: the most samples in a window
//   PL_SPAN: the most samples of an input row that a tile reads

// Taps past the window's end repeat its last sample, so that no NaN beyond it is drawn in.
#define PL_DEFINE_TAPS(name, TAPS)                                                                 \
  typedef struct {                                                                                 \
    i32 at[TAPS];                                                                                  \
    pl_real weight[TAPS];                                                                          \
  } name;                                                                                          \
  PL_FUNCTION void name##_at(name *taps, const pl_resized_axis *axis, i32 index, i32 origin,       \
                             i32 step) {                                                           \
    const pl_window window = pl_window_at(axis, index);                                            \
    pl_real sum = 0;                                                                               \
    PL_REPEAT(k, TAPS) {                                                                           \
      taps->at[k] = (window.first - origin + PL_LEAST(k, window.count - 1)) * step;                \
      sum += taps->weight[k] = k < window.count ? pl_weight_in(axis, window, k) : 0;               \
    }                                                                                              \
    sum = 1 / sum;                                                                                 \
    PL_REPEAT(k, TAPS) taps->weight[k] *= sum;                                                     \
  }
PL_DEFINE_TAPS(pl_row_taps, PL_ROW_TAPS)
PL_DEFINE_TAPS(pl_column_taps, PL_COLUMN_TAPS)

// Declares the weighted sum of `value`, a vector that depends on k. Weights are numbers or vectors.
#define PL_BLEND(sum, TAPS, taps, value)                                                           \
  pl_reals sum = {0};                                                                              \
  PL_REPEAT(k, TAPS) {                                                                             \
    const pl_reals zero = {0}, weight = taps.weight[k] - zero;                                     \
    if (k == 0) sum = weight * (value);                                                            \
    if (k > 0) sum = pl_reals_mad(weight, value, sum);                                             \
  }

typedef struct {
  i32 column, columns; // of the output
  i32 origin, span;    // the first column that they read, and the samples from there on
} pl_strip;

PL_FUNCTION pl_strip pl_strip_at(const pl_arguments *plan, i32 tile) {
  pl_strip strip = {tile * plan->tile_columns};
  strip.columns = PL_LEAST(plan->tile_columns, (i32)plan->columns.to - strip.column);
  const pl_window last = pl_window_at(&plan->columns, strip.column + strip.columns - 1);
  strip.origin = pl_window_at(&plan->columns, strip.column).first;
  strip.span = (last.first + last.count - strip.origin) * PL_CHANNELS;
  return strip;
}

PL_FUNCTION void pl_find_rows(const pl_sample **row, const pl_arguments *plan,
                              const pl_strip *strip, const pl_row_taps *taps) {
  const pl_sample *in = (const pl_sample *)plan->in + (i64)strip->origin * PL_CHANNELS;
  PL_REPEAT(k, PL_ROW_TAPS) row[k] = in + (u32)taps->at[k] * (u64)(u32)plan->pitch;
}

PL_FUNCTION pl_output *pl_output_at(const pl_arguments *plan, i32 row, i32 column) {
  return (pl_output *)plan->out + (row * plan->columns.to + column) * PL_CHANNELS;
}
