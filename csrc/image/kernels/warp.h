// Warps a tile, a batch of pixels at a time: a row of it on the CPU, and on a GPU one for each
// thread. Each step is a loop of its own over the batch, so that it fills vectors.

typedef pl_warp_plan pl_arguments;

enum {
  PL_TAPS = PL_TAPS_OF(PL_METHOD),
  PL_BEFORE = PL_METHOD == PL_CUBIC,                      // the taps before the one at the position
  PL_PIXEL = PL_CHANNELS + (PL_CHANNELS == 3 && !PL_GPU), // rounded up for vectors
  PL_RUN = PL_TAPS * PL_PIXEL,                            // the samples that are read of a row
  PL_COLUMNS = PL_GPU ? PL_GPU_WARP_COLUMNS : PL_CPU_WARP_COLUMNS,
  PL_BATCH = PL_GPU ? 1 : PL_COLUMNS,
  PL_MARGIN = 4, // further out than this, all taps are beyond the edge
};
enum { PL_AT_EDGE = -1, PL_FILLED = -2 };

typedef struct {
  f64 position[2][PL_BATCH];
  i32 first[2][PL_BATCH]; // of the taps, from 0
  pl_real fraction[2][PL_BATCH], weight[2][PL_TAPS][PL_BATCH];
  i64 offset[PL_BATCH]; // of the first tap, or one of the two marks above
  pl_real blended[PL_BATCH + 1][PL_RUN];
  pl_real made[PL_BATCH * PL_CHANNELS + 1];
} pl_batch;

#define PL_EACH(i) PL_VECTOR for (i32 i = 0; i < PL_BATCH; i++)

// ---- Positions

PL_FUNCTION f64 pl_apply(const f64 m[3], i32 row, i32 column) {
  return PL_MAD(m[1], column + 1, PL_MAD(m[0], row + 1, m[2]));
}

PL_FUNCTION i32 pl_is_within(f64 position, i32 extent) {
  return (position >= 0.5) & (position < extent + 0.5);
}

// The result is always near the image.
PL_FUNCTION f64 pl_folded(const pl_fold *fold, f64 position, i32 extent) {
  f64 along = position - fold->low;
  along -= fold->period * floor(along * fold->inverse);
  along = fold->low + (along > fold->turn ? fold->period - along : along);
  along = pl_confine_f64(along, -PL_MARGIN, extent + PL_MARGIN);
  return pl_is_within(position, extent) ? position : along;
}

PL_FUNCTION void pl_locate(pl_batch *batch, const pl_arguments *plan, i32 row, i32 column) {
  f64 *y = batch->position[0], *x = batch->position[1];
  PL_EACH(i) {
    y[i] = pl_apply(plan->matrix[0], row, column + i);
    x[i] = pl_apply(plan->matrix[1], row, column + i);
  }
  if (!plan->is_affine) PL_EACH(i) {
      const f64 scale = 1 / pl_apply(plan->matrix[2], row, column + i);
      y[i] *= scale, x[i] *= scale;
    }
  i32 within = 1;
  PL_EACH(i) {
    within &= pl_is_within(y[i], plan->extent[0]) & pl_is_within(x[i], plan->extent[1]);
    batch->offset[i] = 0;
  }
  if (!within) PL_EACH(i) {
      i32 is_filled = !((fabs(y[i]) <= PL_LARGEST_f64) & (fabs(x[i]) <= PL_LARGEST_f64));
      y[i] = pl_folded(&plan->fold[0], y[i], plan->extent[0]);
      x[i] = pl_folded(&plan->fold[1], x[i], plan->extent[1]);
      is_filled |= (plan->border == PL_CONSTANT) & ((y[i] <= -1) | (y[i] >= plan->extent[0] + 2) |
                                                    (x[i] <= -1) | (x[i] >= plan->extent[1] + 2));
      y[i] = is_filled ? 1 : y[i], x[i] = is_filled ? 1 : x[i];
      batch->offset[i] = is_filled ? PL_FILLED : 0;
    }
}

PL_FUNCTION void pl_find_taps(pl_batch *batch, const pl_arguments *plan) {
  PL_EACH(i) {
    i32 is_inside = 1;
    PL_REPEAT(axis, 2) {
      const f64 position = batch->position[axis][i] + (PL_TAPS == 1 ? 0.5 : 0);
      const f64 whole = floor(position);
      const pl_real t = batch->fraction[axis][i] = (pl_real)(position - whole);
      const i32 first = batch->first[axis][i] = (i32)whole - 1 - PL_BEFORE;
      is_inside &= (first >= 0) & (first <= plan->extent[axis] - PL_TAPS);
      if (PL_METHOD == PL_CUBIC) PL_REPEAT(k, PL_TAPS) {
          const pl_real distance = k < 2 ? t + (1 - k) : (k - 1) - t;
          batch->weight[axis][k][i] = k % 3 ? pl_cubic_near(distance) : pl_cubic_far(distance);
        }
    }
    const i64 offset =
        (u32)batch->first[0][i] * (u64)(u32)plan->pitch + batch->first[1][i] * PL_CHANNELS;
    is_inside &= offset + PL_RUN + (PL_GPU ? 4 : 0) <= plan->elements - (PL_TAPS - 1) * plan->pitch;
    batch->offset[i] = batch->offset[i] ? batch->offset[i] : is_inside ? offset : PL_AT_EDGE;
  }
}

// The offset of a tap's row or column, or a negative number for the fill.
PL_FUNCTION i64 pl_tap(const pl_batch *batch, const pl_arguments *plan, i32 axis, i32 i, i32 k) {
  return pl_border_index(plan->border, batch->first[axis][i] + k, plan->extent[axis]) *
         (axis ? PL_CHANNELS : plan->pitch);
}

// ---- Values

// Blends the taps, which are `step` apart. At a sample's own position no NaN is drawn in.
PL_FUNCTION pl_real pl_blend(const pl_batch *batch, i32 axis, i32 i, const pl_real *tap, i32 step) {
  const pl_real t = batch->fraction[axis][i];
  pl_real sum = PL_METHOD == PL_LINEAR ? pl_mad(t, tap[step] - tap[0], tap[0])
                                       : batch->weight[axis][0][i] * tap[0];
  if (PL_METHOD == PL_CUBIC)
    PL_REPEAT(k, PL_TAPS - 1) sum = pl_mad(batch->weight[axis][k + 1][i], tap[(k + 1) * step], sum);
  return PL_IS_FLOAT(pl_sample) && t == 0 ? tap[PL_BEFORE * step] : sum;
}

PL_FUNCTION void pl_blend_at_edge(pl_batch *batch, const pl_arguments *plan, i32 i) {
  i64 row[PL_TAPS];
  PL_REPEAT(k, PL_TAPS) row[k] = pl_tap(batch, plan, 0, i, k);
  PL_REPEAT(j, PL_TAPS) {
    const i64 column = pl_tap(batch, plan, 1, i, j);
    PL_REPEAT(c, PL_CHANNELS) {
      pl_real tap[PL_TAPS];
      PL_REPEAT(k, PL_TAPS)
      tap[k] = (row[k] | column) < 0 ? (pl_real)plan->fill
                                     : pl_widen(((const pl_sample *)plan->in)[row[k] + column + c]);
      batch->blended[i][j * PL_CHANNELS + c] = pl_blend(batch, 0, i, tap, 1);
    }
  }
}

PL_FUNCTION void pl_blend_rows(pl_batch *batch, const pl_arguments *plan, i32 i) {
  const i64 offset = batch->offset[i];
  if (__builtin_expect(offset >= 0, 1)) {
    pl_real tap[PL_TAPS][PL_RUN];
    PL_REPEAT(k, PL_TAPS)
    pl_widen_run(tap[k], (const pl_sample *)plan->in + offset + k * plan->pitch, PL_RUN);
    PL_REPEAT(s, PL_RUN) batch->blended[i][s] = pl_blend(batch, 0, i, &tap[0][s], PL_RUN);
  } else if (offset == PL_FILLED) {
    PL_REPEAT(s, PL_RUN) batch->blended[i][s] = (pl_real)plan->fill;
  } else {
    pl_blend_at_edge(batch, plan, i);
  }
}

PL_FUNCTION void pl_interpolate(pl_batch *batch, const pl_arguments *plan, pl_output *out,
                                i32 count) {
  for (i32 i = 0; i < count; i++) pl_blend_rows(batch, plan, i);
  for (i32 i = 0; i < PL_BATCH; i++) {
    pl_real pixel[PL_PIXEL]; // the next one overwrites any excess
    PL_REPEAT(c, PL_PIXEL) pixel[c] = pl_blend(batch, 1, i, &batch->blended[i][c], PL_CHANNELS);
    PL_REPEAT(c, PL_PIXEL) batch->made[i * PL_CHANNELS + c] = pixel[c];
  }
  pl_finish_row(out, batch->made, count * PL_CHANNELS);
}

PL_FUNCTION void pl_pick(pl_batch *batch, const pl_arguments *plan, pl_output *out, i32 count) {
  const union {
    u64 bits;
    pl_output element;
  } fill = {plan->filled};
  for (i32 i = 0; i < count; i++) {
    i64 offset = batch->offset[i];
    if (offset == PL_AT_EDGE) {
      const i64 row = pl_tap(batch, plan, 0, i, 0), column = pl_tap(batch, plan, 1, i, 0);
      offset = (row | column) < 0 ? PL_FILLED : row + column;
    }
    pl_output pixel[PL_CHANNELS];
    if (offset < 0)
      PL_REPEAT(c, PL_CHANNELS) pixel[c] = fill.element;
    else
      PL_REPEAT(c, PL_CHANNELS) pixel[c] = ((const pl_sample *)plan->in)[offset + c];
    PL_REPEAT(c, PL_CHANNELS) out[i * PL_CHANNELS + c] = pixel[c];
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  alignas(64) pl_batch batch = {0};
  for (i64 item = first; item < last; item++) {
    const i32 top = (u32)item / plan->column_tiles * plan->tile_rows;
    const i32 end = PL_LEAST(top + plan->tile_rows, plan->rows);
    const i32 column = (u32)item % plan->column_tiles * PL_COLUMNS + PL_MEMBER % PL_COLUMNS;
    if (column >= plan->columns) continue;
    const i32 count = PL_GPU ? 1 : PL_LEAST(PL_BATCH, plan->columns - column);
    for (i32 row = top + PL_MEMBER / PL_COLUMNS; row < end;
         row += PL_TEAM * PL_BATCH / PL_COLUMNS) {
      pl_output *out = (pl_output *)plan->out + ((i64)row * plan->columns + column) * PL_CHANNELS;
      pl_locate(&batch, plan, row, column);
      pl_find_taps(&batch, plan);
      if (PL_TAPS == 1)
        pl_pick(&batch, plan, out, count);
      else
        pl_interpolate(&batch, plan, out, count);
    }
  }
}
