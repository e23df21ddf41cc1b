// Warps a tile, a batch of pixels at a time: a row of it on the CPU, and on a GPU one for each
// thread. Each step is a loop of its own over the batch, so that it fills vectors.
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
#define PL_BLENDED(i, s) batch->blended[PL_ACROSS ? (s)*PL_BATCH + (i) : (i)*PL_RUN + (s)]
#define PL_EACH(i) PL_VECTOR for (i32 i = 0; i < PL_BATCH; i++)

// ---- Positions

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

// Whether a corner of a tile has all its taps in the image, with room to read past them: 0 if not,
// and otherwise the sign of its divisor. If the four agree, that holds for the whole tile.
PL_FUNCTION i32 pl_test_corner(const pl_arguments *plan, i32 row, i32 column) {
  const f64 divisor = pl_apply(plan->matrix[2], row, column, 0);
  i32 is_deep = divisor != 0 && pl_last_offset(plan) >= 0;
  PL_REPEAT(axis, 2) {
    const f64 position = pl_apply(plan->matrix[axis], row, column, 0) / divisor;
    is_deep &= (position >= 3) & (position <= plan->extent[axis] - 3);
  }
  return !is_deep ? 0 : divisor > 0 ? 1 : -1;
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
      if (PL_METHOD == PL_CUBIC) PL_REPEAT(k, PL_TAPS) {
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
      PL_BLENDED(i, j * PL_CHANNELS + c) = pl_blend(batch, 0, i, tap, 1);
    }
  }
}

PL_FUNCTION void pl_blend_inside(pl_batch *batch, const pl_arguments *plan, i32 i) {
  alignas(PL_GPU ? 8 : 64) pl_real tap[PL_TAPS][PL_RUN];
  const pl_sample *in[PL_TAPS];
  PL_REPEAT(k, PL_TAPS)
  in[k] = (const pl_sample *)plan->in + (pl_unsigned)batch->offset[i] + k * plan->pitch;
  PL_WIDEN_RUNS(tap, in, PL_TAPS, PL_RUN);
  pl_real blended[PL_RUN];
  PL_REPEAT(s, PL_RUN) blended[s] = pl_blend(batch, 0, i, &tap[0][s], PL_RUN);
  PL_REPEAT(s, PL_RUN) PL_BLENDED(i, s) = blended[s];
}

#if PL_ACROSS
// Copies the taps as they are, and then takes them apart in vectors.
PL_FUNCTION void pl_blend_across(pl_batch *batch, const pl_arguments *plan) {
  enum { BYTES = PL_RUN * PL_SIZE, WORDS = (BYTES + 3) / 4 };
  alignas(64) union {
    u32 word[PL_BATCH][WORDS];
    pl_sample sample[PL_BATCH][PL_RUN];
  } taps[PL_TAPS];
  if (pl_last_offset(plan) < 0) return;
  PL_UNROLLED_BY_4 for (i32 i = 0; i < PL_BATCH; i++) PL_REPEAT(k, PL_TAPS) {
    const pl_sample *in = (const pl_sample *)plan->in + k * plan->pitch + batch->offset[i];
    u16 half;
    __builtin_memcpy(BYTES == 2 ? (void *)&half : taps[k].word[i], in, BYTES);
    if (BYTES == 2) taps[k].word[i][0] = half;
  }
  PL_EACH(i) PL_REPEAT(s, PL_RUN) {
    pl_real tap[PL_TAPS];
    PL_REPEAT(k, PL_TAPS) {
      const i32 bits = 8 * PL_SIZE % 32, is_signed = (pl_sample)-1 < 0;
      const u32 top = taps[k].word[i][s * PL_SIZE / 4] << (32 - bits - s * bits % 32) % 32;
      tap[k] = PL_SIZE > 2 ? (pl_real)taps[k].sample[i][s]
               : is_signed ? (i32)top >> (32 - bits)
                           : (i32)(top >> (32 - bits));
    }
    PL_BLENDED(i, s) = pl_blend(batch, 0, i, tap, 1);
  }
}
#endif

// Leaves the pixels in `made`.
PL_FUNCTION void pl_interpolate(pl_batch *batch, const pl_arguments *plan, i32 count,
                                i32 has_marks) {
#if PL_ACROSS
  pl_blend_across(batch, plan);
#else
  for (i32 i = 0; i < count; i++)
    if (!has_marks || __builtin_expect(!batch->mark[i], 1)) pl_blend_inside(batch, plan, i);
#endif
  for (i32 i = 0; has_marks && i < count; i++) {
    if (batch->mark[i] == PL_AT_EDGE) pl_blend_at_edge(batch, plan, i);
    if (batch->mark[i] == PL_FILLED) PL_REPEAT(s, PL_RUN) PL_BLENDED(i, s) = (pl_real)plan->fill;
  }
  for (i32 i = 0; i < PL_BATCH; i++) {
    pl_real pixel[PL_PIXEL]; // the next one overwrites any excess
    PL_REPEAT(c, PL_PIXEL)
    pixel[c] = pl_blend(batch, 1, i, &PL_BLENDED(i, c), PL_ACROSS ? PL_BATCH : PL_CHANNELS);
    PL_REPEAT(c, PL_PIXEL) batch->made[i * PL_CHANNELS + c] = pixel[c];
#if PL_CHANNELS == 3 && !PL_GPU
    __asm__("" ::: "memory"); // or gcc drops the fourth lane, and with it the vector
#endif
  }
}

PL_FUNCTION void pl_move_pixel(pl_output *to, const pl_sample *from, i32 samples) {
#if PL_GPU
  PL_REPEAT(c, PL_CHANNELS) to[c] = from[c];
#else
  __builtin_memcpy(to, from, samples * PL_SIZE);
#endif
}

PL_FUNCTION void pl_pick(pl_batch *batch, const pl_arguments *plan, pl_output *out, i32 count,
                         i32 has_marks) {
  const pl_sample *in = (const pl_sample *)plan->in;
  i32 i = 0;
  if (!has_marks)
    PL_UNROLLED_BY_4 for (; i < count - 1; i++)
        pl_move_pixel(out + i * PL_CHANNELS, in + batch->offset[i], PL_PIXEL);
  for (; i < count; i++) {
    const i32 mark = has_marks ? batch->mark[i] : 0;
    i64 offset = mark ? -1 : (i64)(pl_unsigned)batch->offset[i];
    if (__builtin_expect(mark == PL_AT_EDGE, 0)) {
      const i64 row = pl_tap(batch, plan, 0, i, 0), column = pl_tap(batch, plan, 1, i, 0);
      offset = (row | column) < 0 ? -1 : row + column;
    }
    if (offset < 0)
      PL_REPEAT(c, PL_CHANNELS) out[i * PL_CHANNELS + c] = (pl_output)plan->filled;
    else
      pl_move_pixel(out + i * PL_CHANNELS, in + offset, PL_CHANNELS);
  }
}

// ---- Tiles

PL_FUNCTION pl_output *pl_output_at(const pl_arguments *plan, i32 row, i32 column) {
  return (pl_output *)plan->out + ((u32)row * (u64)(u32)plan->columns + column) * PL_CHANNELS;
}

PL_FUNCTION i32 pl_count_at(const pl_arguments *plan, i32 column) {
  return PL_GPU ? 1 : PL_LEAST(PL_BATCH, plan->columns - column);
}

// The batch has been located.
PL_FUNCTION void pl_read_batch(pl_batch *batch, const pl_arguments *plan, i32 row, i32 column,
                               i32 known) {
  const i32 count = pl_count_at(plan, column);
  i32 has_marks;
  if (known == PL_DEEP_WITHIN) {
    has_marks = pl_find_taps(batch, plan, PL_DEEP_WITHIN);
  } else if (known == PL_WITHIN && !PL_GPU) {
    has_marks = pl_find_taps(batch, plan, PL_WITHIN);
  } else {
    batch->mark[0] = 0;
    if (known == PL_ANYWHERE) pl_bring_back(batch, plan);
    has_marks = pl_find_taps(batch, plan, PL_ANYWHERE);
  }
  if (PL_TAPS > 1)
    pl_interpolate(batch, plan, count, has_marks);
  else
    pl_pick(batch, plan, PL_GPU ? batch->picked : pl_output_at(plan, row, column), count,
            has_marks);
}

PL_FUNCTION void pl_write_batch(const pl_batch *batch, const pl_arguments *plan, i32 row,
                                i32 column) {
  pl_output *out = pl_output_at(plan, row, column);
  if (PL_TAPS > 1) pl_finish_row(out, batch->made, pl_count_at(plan, column) * PL_CHANNELS);
  if (PL_TAPS == 1 && PL_GPU) pl_move_pixel(out, batch->picked, PL_CHANNELS);
}

// Away from the edges, a GPU's thread reads for several rows before it waits for the first.
PL_FUNCTION void pl_warp_tile(pl_batch *batch, const pl_arguments *plan, i32 top, i32 left) {
  PL_TEAMS i32 corner[4];
  const i32 end = PL_LEAST(top + plan->tile_rows, plan->rows),
            column = left + PL_MEMBER % PL_COLUMNS;
  PL_SHARE(i, 4)
  corner[i] = pl_test_corner(plan, i / 2 ? end - 1 : top, left + i % 2 * (PL_COLUMNS - 1));
  PL_MEET();
  if (column >= plan->columns) return;
  const i32 agreeing = corner[0] + corner[1] + corner[2] + corner[3];
  i32 row = top + PL_MEMBER / PL_COLUMNS;
  for (; agreeing * agreeing == 16 && row + (PL_DEPTH - 1) * PL_STRIDE < end;
       row += PL_DEPTH * PL_STRIDE) {
    PL_REPEAT(k, PL_DEPTH) pl_locate(&batch[k], plan, row + k * PL_STRIDE, column);
    PL_REPEAT(k, PL_DEPTH)
    pl_read_batch(&batch[k], plan, row + k * PL_STRIDE, column, PL_DEEP_WITHIN);
    PL_REPEAT(k, PL_DEPTH) pl_write_batch(&batch[k], plan, row + k * PL_STRIDE, column);
  }
  for (; row < end; row += PL_STRIDE) {
    pl_read_batch(batch, plan, row, column,
                  pl_locate(batch, plan, row, column) ? PL_WITHIN : PL_ANYWHERE);
    pl_write_batch(batch, plan, row, column);
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  alignas(64) pl_batch batch[PL_DEPTH] = {0};
  for (i64 item = first; item < last; item++)
    pl_warp_tile(batch, plan, (u32)item / plan->column_tiles * plan->tile_rows,
                 (u32)item % plan->column_tiles * PL_COLUMNS);
}
