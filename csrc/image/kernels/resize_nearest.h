// Resizes a tile by taking the nearest pixels.

enum { PL_PIXEL = PL_CHANNELS * PL_SIZE };

PL_FUNCTION const pl_sample *pl_row_for(const pl_arguments *plan, i32 row) {
  return (const pl_sample *)plan->in + pl_nearest(&plan->rows, row) * plan->pitch;
}

#if PL_GPU
// A thread takes a column of samples.
PL_FUNCTION void pl_work(const pl_arguments *plan, i64 item, i64) {
  PL_TEAMS i64 offset[PL_NEAREST_ROWS];
  const i32 top = (u32)item / plan->column_tiles * plan->tile_rows;
  const i32 rows = PL_LEAST(plan->tile_rows, (i32)plan->rows.to - top);
  const i32 s = (u32)item % plan->column_tiles * plan->tile_columns * PL_CHANNELS + threadIdx.x;
  const i64 length = plan->columns.to * PL_CHANNELS;
  PL_SHARE(r, PL_NEAREST_ROWS)
    offset[r] = pl_nearest(&plan->rows, top + PL_LEAST(r, rows - 1)) * plan->pitch;
  PL_MEET();
  if (s >= length || threadIdx.x >= plan->tile_columns * PL_CHANNELS) return;
  const pl_sample *in = (const pl_sample *)plan->in +
                        pl_nearest(&plan->columns, s / PL_CHANNELS) * PL_CHANNELS + s % PL_CHANNELS;
  pl_output *out = (pl_output *)plan->out + top * length + s;
  for (i32 r = 0; r < rows; r += 8) {
    pl_sample value[8];
    PL_REPEAT(i, 8) value[i] = in[offset[r + i]];
    PL_REPEAT(i, 8)
      if (r + i < rows) out[(r + i) * length] = value[i];
  }
}
#else
// Three channels move as four, except where that would pass the end of either row.
PL_FUNCTION void pl_pick_row(char *restrict out, const char *restrict in, const u32 *column,
                             i32 roomy, i32 count) {
  enum { WIDE = PL_CHANNELS == 3 ? 4 * PL_SIZE : PL_PIXEL };
  PL_UNROLLED_BY_4 for (i64 x = 0; x < roomy; x++)
      __builtin_memcpy(out + x * PL_PIXEL, (const pl_sample *)in + column[x], WIDE);
  for (i64 x = roomy; x < count; x++)
    __builtin_memcpy(out + x * PL_PIXEL, (const pl_sample *)in + column[x], PL_PIXEL);
}

// Items go down a strip, so that its columns are found once.
PL_FUNCTION void pl_work(const pl_arguments *plan, i64 first, i64 last) {
  u32 column[PL_NEAREST_COLUMNS];
  i32 left, count, roomy;
  for (i64 item = first; item < last; item++) {
    const i32 top = (i32)(item % plan->row_tiles) * plan->tile_rows;
    if (item == first || top == 0) {
      left = (i32)(item / plan->row_tiles) * plan->tile_columns;
      count = PL_LEAST(plan->tile_columns, (i32)plan->columns.to - left);
      for (i32 x = 0; x < count; x++)
        column[x] = pl_nearest(&plan->columns, left + x) * PL_CHANNELS;
      for (roomy = count - 1; roomy > 0 && column[roomy - 1] == column[count - 1];) roomy--;
    }
    const i64 pitch = plan->columns.to * PL_PIXEL;
    const pl_sample *previous = 0;
    for (i32 row = top; row < PL_LEAST(top + plan->tile_rows, plan->rows.to); row++) {
      const pl_sample *in = pl_row_for(plan, row);
      char *out = (char *)plan->out + row * pitch + (i64)left * PL_PIXEL;
      if (in == previous)
        __builtin_memcpy(out, out - pitch, count * PL_PIXEL);
      else
        pl_pick_row(out, (const char *)in, column, roomy, count);
      previous = in;
    }
  }
}
#endif
