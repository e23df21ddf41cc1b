// Finds where a warp reads, a batch of pixels at a time: a row of a tile on the CPU, and on a GPU
// one for each thread. Each step is a loop of its own over the batch, so that it fills vectors.
//   PL_WIDE: an offset needs over 31 bits, or a side is longer than PL_NARROW_SIDE

typedef pl_warp_plan pl_arguments;
#if PL_WIDE
typedef u64 pl_unsigned;
typedef i64 pl_offset;
#else
typedef u32 pl_unsigned;
typedef i32 pl_offset;
#endif

enum {
  PL_TAPS = PL_TAPS_OF(PL_METHOD),
  PL_BEFORE = PL_METHOD == PL_CUBIC,                      // the taps before the one at the position
  PL_PIXEL = PL_CHANNELS + (PL_CHANNELS == 3 && !PL_GPU), // rounded up for vectors
  PL_RUN = PL_TAPS * PL_PIXEL,                            // the samples that are read of a row
  PL_COLUMNS = PL_GPU ? PL_GPU_WARP_COLUMNS : PL_CPU_WARP_COLUMNS,
  PL_BATCH = PL_GPU ? 1 : PL_COLUMNS,
  PL_STRIDE = PL_TEAM * PL_BATCH / PL_COLUMNS, // between a member's rows
  PL_DEPTH = PL_GPU ? 4 / PL_TAPS : 1,
  PL_MARGIN = 4, // further out than this, all taps are beyond the edge
};
// What is known of a batch's positions: nothing, that they are in the image, or that all their taps
// are.
enum { PL_ANYWHERE, PL_WITHIN, PL_DEEP_WITHIN };
// The marks of pixels whose taps cannot simply be read.
enum { PL_AT_EDGE = 1, PL_FILLED = 2 };

typedef struct {
  f64 position[2][PL_BATCH];
  i32 first[2][PL_BATCH]; // of the taps, from 0
  pl_real fraction[2][PL_BATCH], weight[2][PL_TAPS][PL_BATCH];
  i32 mark[PL_BATCH];
  pl_offset offset[PL_BATCH]; // of the first tap; 0 where there is a mark
  pl_real blended[(PL_BATCH + 1) * PL_RUN];
  pl_output picked[PL_CHANNELS]; // on a GPU
  pl_real made[PL_BATCH * PL_CHANNELS + 1];
} pl_batch;

// The CPU's vectors go across the pixels of a grey image, and otherwise along a pixel's taps.
#define PL_ACROSS (!PL_GPU && PL_CHANNELS == 1)
#define PL_BLENDED(i, s) batch->blended[PL_ACROSS ? (s) * PL_BATCH + (i) : (i) * PL_RUN + (s)]
#define PL_EACH(i) PL_VECTOR for (i32 i = 0; i < PL_BATCH; i++)

PL_FUNCTION f64 pl_apply(const f64 m[3], i32 row, i32 column, i32 i) {
  return PL_MAD(m[1], column + 1 + i, PL_MAD(m[0], row + 1, m[2]));
}

// The last at which all the taps can be read by whole vectors or words.
PL_FUNCTION i64 pl_last_offset(const pl_arguments *plan) {
  return plan->elements - (PL_TAPS - 1) * plan->pitch - PL_RUN - (PL_GPU ? 4 : 0);
}

PL_FUNCTION i32 pl_is_within(f64 position, i32 extent) {
  return (position >= 0.5) & (position < extent + 0.5);
}

PL_FUNCTION f64 pl_folded(const pl_fold *fold, f64 position, i32 extent) {
  f64 along = position - fold->low;
  along -= fold->period * floor(along * fold->inverse);
  along = fold->low + (along > fold->turn ? fold->period - along : along);
  return pl_is_within(position, extent) ? position : along;
}

// Returns whether all the positions are in the image. A line's image is a line, so that follows
// from its ends, unless it passes through infinity.
PL_FUNCTION i32 pl_locate(pl_batch *batch, const pl_arguments *plan, i32 row, i32 column) {
  f64 *y = batch->position[0], *x = batch->position[1];
  const f64(*m)[3] = plan->matrix;
  i32 within = 1;
  if (plan->is_affine) {
    PL_EACH(i) y[i] = pl_apply(m[0], row, column, i), x[i] = pl_apply(m[1], row, column, i);
  } else {
    PL_EACH(i) {
      const f64 scale = 1 / pl_apply(m[2], row, column, i);
      y[i] = pl_apply(m[0], row, column, i) * scale, x[i] = pl_apply(m[1], row, column, i) * scale;
    }
    within =
        PL_GPU || pl_apply(m[2], row, column, 0) * pl_apply(m[2], row, column, PL_BATCH - 1) > 0;
  }
  PL_REPEAT(axis, 2)
    PL_REPEAT(end, 2)
      within &= pl_is_within(batch->position[axis][end * (PL_BATCH - 1)], plan->extent[axis]);
  return within;
}

// What holds for the four corners of a tile holds for all of it, if their divisors have one sign.
enum {
  PL_POSITIVE = 1,
  PL_NEGATIVE = 2,
  PL_DEEP = 4,   // all its taps are in the image, with room to read past them
  PL_BEYOND = 8, // this and the next three bits: they are all beyond one of the edges
};

PL_FUNCTION i32 pl_test_corner(const pl_arguments *plan, i32 row, i32 column) {
  const f64 divisor = pl_apply(plan->matrix[2], row, column, 0);
  i32 facts = (divisor > 0) * PL_POSITIVE | (divisor < 0) * PL_NEGATIVE;
  i32 is_deep = pl_last_offset(plan) >= 0;
  PL_REPEAT(axis, 2) {
    const f64 position = pl_apply(plan->matrix[axis], row, column, 0) / divisor;
    is_deep &= (position >= 3) & (position <= plan->extent[axis] - 3);
    facts |= ((position < -1) | (position > plan->extent[axis] + 2) << 1) * PL_BEYOND << 2 * axis;
  }
  return facts | is_deep * PL_DEEP;
}

// Brings all the positions near the image, and marks those that have nothing but the fill.
PL_FUNCTION void pl_bring_back(pl_batch *batch, const pl_arguments *plan) {
  f64 *y = batch->position[0], *x = batch->position[1];
  const f64 reach = plan->border == PL_CONSTANT ? 2 : PL_INFINITY;
  PL_EACH(i) {
    const i32 is_near = (y[i] > 1 - reach) & (y[i] < plan->extent[0] + reach) & (x[i] > 1 - reach) &
                        (x[i] < plan->extent[1] + reach);
    y[i] = is_near ? y[i] : 1, x[i] = is_near ? x[i] : 1;
    batch->mark[i] = is_near ? 0 : PL_FILLED;
  }
  PL_REPEAT(axis, 2) {
    f64 *position = batch->position[axis];
    if (plan->fold[axis].period != 0)
      PL_EACH(i) position[i] = pl_folded(&plan->fold[axis], position[i], plan->extent[axis]);
    PL_EACH(i)
      position[i] = pl_confine_f64(position[i], -PL_MARGIN, plan->extent[axis] + PL_MARGIN);
  }
}

// Returns the whole part. In its sum with the constant, that is the high word and the fraction the
// low one, which spares two slow conversions.
PL_FUNCTION i32 pl_split(f64 position, pl_real *fraction) {
  if (PL_WIDE || (sizeof(pl_real) == 8 && PL_TAPS > 1)) {
    *fraction = (pl_real)(position - floor(position));
    return (i32)floor(position);
  }
  const u64 bits = pl_bits_of(position + 0x1.8p20);
  *fraction = (pl_real)(i32)((u32)bits >> 1) * 0x1p-31f;
  return (i32)((u32)(bits >> 32) - (u32)(pl_bits_of(0x1.8p20) >> 32));
}

// Returns whether any pixel has a mark. `known` is a constant.
PL_FUNCTION i32 pl_find_taps(pl_batch *batch, const pl_arguments *plan, i32 known) {
  const pl_offset last = (pl_offset)PL_MOST(pl_last_offset(plan), -1);
  PL_EACH(i) {
    i32 is_inside = 1, first[2];
    PL_REPEAT(axis, 2) {
      pl_real t;
      first[axis] =
          pl_split(PL_TAPS == 1 ? batch->position[axis][i] + 0.5 : batch->position[axis][i], &t) -
          1 - PL_BEFORE;
      if (known != PL_DEEP_WITHIN) batch->first[axis][i] = first[axis];
      is_inside &= (first[axis] >= 0) & (first[axis] <= plan->extent[axis] - PL_TAPS);
      if (PL_TAPS > 1) batch->fraction[axis][i] = t;
      if (PL_METHOD == PL_CUBIC)
        PL_REPEAT(k, PL_TAPS) {
          const pl_real distance = k < 2 ? t + (1 - k) : (k - 1) - t;
          batch->weight[axis][k][i] = k % 3 ? pl_cubic_near(distance) : pl_cubic_far(distance);
        }
    }
    pl_offset offset = (pl_offset)((pl_unsigned)first[0] * (pl_unsigned)plan->pitch +
                                   (pl_unsigned)first[1] * PL_CHANNELS);
    if (known == PL_DEEP_WITHIN) { // rounding could still defy that, with an absurd matrix
      batch->offset[i] = (pl_offset)PL_LEAST((pl_unsigned)offset, (pl_unsigned)last);
      continue;
    }
    const i32 is_filled = known == PL_ANYWHERE && batch->mark[i];
    const i32 mark = is_filled ? PL_FILLED : is_inside & (offset <= last) ? 0 : PL_AT_EDGE;
    batch->mark[i] = mark, batch->offset[i] = mark ? 0 : offset;
  }
  if (known == PL_DEEP_WITHIN) return 0;
  i32 marks = 0;
  PL_EACH(i) marks |= batch->mark[i];
  return marks;
}

// The offset of a tap's row or column, or a negative number for the fill.
PL_FUNCTION i64 pl_tap(const pl_batch *batch, const pl_arguments *plan, i32 axis, i32 i, i32 k) {
  return pl_border_index(plan->border, batch->first[axis][i] + k, plan->extent[axis]) *
         (axis ? PL_CHANNELS : plan->pitch);
}
