// Reads and blends the taps that warp_places.h finds, and takes a tile through both.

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
        tap[k] = (row[k] | column) < 0
                     ? (pl_real)plan->fill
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
  PL_EACH(i)
    PL_REPEAT(s, PL_RUN) {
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
    if (batch->mark[i] == PL_FILLED)
      PL_REPEAT(s, PL_RUN) PL_BLENDED(i, s) = (pl_real)plan->fill;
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

PL_FUNCTION void pl_fill_batch(const pl_arguments *plan, i32 row, i32 column) {
  const union {
    u64 bits;
    pl_output element;
  } fill = {plan->filled};
  pl_output *out = pl_output_at(plan, row, column);
  for (i32 s = 0; s < pl_count_at(plan, column) * PL_CHANNELS; s++) out[s] = fill.element;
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
  i32 facts = corner[0] & corner[1] & corner[2] & corner[3], row = top + PL_MEMBER / PL_COLUMNS;
  if (!(facts & (PL_POSITIVE | PL_NEGATIVE))) facts = 0;
  for (; facts >= PL_BEYOND && plan->border == PL_CONSTANT && row < end; row += PL_STRIDE)
    pl_fill_batch(plan, row, column);
  for (; facts & PL_DEEP && row + (PL_DEPTH - 1) * PL_STRIDE < end; row += PL_DEPTH * PL_STRIDE) {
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
