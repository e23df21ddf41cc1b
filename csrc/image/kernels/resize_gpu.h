// The GPU's schedule for resize.h. A tile goes in bands. Half a warp blends each row of a band, and
// then a thread blends one column of samples, whose taps it keeps for the whole tile.

#if PL_GPU
// Left to itself, the compiler saves registers by waiting for one load of singles after another.
#if PL_FROM == 9 && PL_ROW_TAPS <= 8 && PL_COLUMN_TAPS <= 8 && defined __CUDACC_RTC__
#define PL_BOUNDS                                                                                  \
  __launch_bounds__(PL_TEAM, PL_ROW_TAPS + PL_COLUMN_TAPS <= 4 && __CUDA_ARCH__ >= 800 ? 6 : 4)
#endif

enum {
  PL_CREW = PL_TEAM / PL_BAND_ROWS,    // the threads for a row
  PL_AT_ONCE = 4,                      // the samples that each takes at a time
  PL_GAP = PL_SIZE == 1 ? 1 : PL_CREW, // between them; bytes come in one word
  PL_LINE = PL_SPAN + PL_CREW,         // so that a warp's two rows use different banks
};

// `room` counts the samples to the end of the image's row, and is tested only if `may_end`.
PL_FUNCTION void pl_blend_some(pl_real *line, const pl_sample *const *row, const pl_row_taps &taps,
                               i32 s, i32 room, bool may_end) {
  pl_real tap[PL_ROW_TAPS][PL_AT_ONCE];
  const pl_sample *in[PL_ROW_TAPS];
  PL_REPEAT(k, PL_ROW_TAPS) in[k] = row[k] + s;
  if (PL_GAP == 1 && !may_end) {
    pl_widen_runs(tap, in);
  } else {
    PL_REPEAT(k, PL_ROW_TAPS)
      PL_REPEAT(i, PL_AT_ONCE)
        tap[k][i] = pl_widen(may_end && s + i * PL_GAP >= room ? 0 : in[k][i * PL_GAP]);
  }
  PL_REPEAT(i, PL_AT_ONCE) {
    PL_BLEND(sum, PL_ROW_TAPS, taps, tap[k][i]);
    line[s + i * PL_GAP] = sum;
  }
}

PL_FUNCTION void pl_blend_row(pl_real *line, const pl_arguments *plan, const pl_strip &strip,
                              const pl_row_taps taps) {
  const pl_sample *row[PL_ROW_TAPS];
  pl_find_rows(row, plan, &strip, &taps);
  const i32 room = ((i32)plan->columns.from - strip.origin) * PL_CHANNELS;
  const i32 end = PL_LEAST(strip.span, room - (PL_AT_ONCE - 1) * PL_GAP);
  i32 s = PL_MEMBER % PL_CREW * (PL_GAP == 1 ? PL_AT_ONCE : 1);
#pragma unroll 1
  for (; s < end; s += PL_CREW * PL_AT_ONCE) pl_blend_some(line, row, taps, s, room, false);
  if (s < strip.span) pl_blend_some(line, row, taps, s, room, true);
}

// Takes rows [first, end) of the band.
PL_FUNCTION void pl_blend_column(pl_output *out, i64 pitch, const pl_real (*line)[PL_LINE],
                                 const pl_column_taps &taps, i32 first, i32 end) {
  if (end - first == PL_BAND_ROWS) {
    PL_REPEAT(r, PL_BAND_ROWS) {
      PL_BLEND(sum, PL_COLUMN_TAPS, taps, line[r][taps.at[k]]);
      *out = pl_finish(sum), out += pitch;
    }
    return;
  }
  out += first * pitch;
#pragma unroll 1
  for (i32 r = first; r < end; r++, out += pitch) {
    PL_BLEND(sum, PL_COLUMN_TAPS, taps, line[r][taps.at[k]]);
    *out = pl_finish(sum);
  }
}

PL_FUNCTION void pl_work(const pl_arguments *plan, i64 item, i64) {
  alignas(16) PL_TEAMS pl_real line[PL_BAND_ROWS][PL_LINE];
  PL_TEAMS pl_row_taps row_taps[PL_TILE_ROWS_FOR(PL_ROW_TAPS)];
  PL_TEAMS pl_strip found;
  const i32 top = (u32)item / plan->column_tiles * plan->tile_rows;
  const i32 rows = PL_LEAST(plan->tile_rows, (i32)plan->rows.to - top);
  if (PL_MEMBER < rows) pl_row_taps_at(&row_taps[PL_MEMBER], &plan->rows, top + PL_MEMBER, 0, 1);
  if (PL_MEMBER == PL_TEAM - 1) found = pl_strip_at(plan, (u32)item % plan->column_tiles);
  PL_MEET();

  // Several threads share each column of a narrow tile.
  const pl_strip strip = found;
  const i32 width = strip.columns * PL_CHANNELS;
  const i32 halvings = PL_LEAST(7 - PL_LOG2((u64)(width - 1 | 1)), 4);
  const u32 s = PL_MEMBER & (PL_TEAM >> halvings) - 1, own_rows = PL_BAND_ROWS >> halvings;
  const i32 first = (PL_MEMBER >> 8 - halvings) * own_rows;
  pl_column_taps taps;
  if (s < width) {
    pl_column_taps_at(&taps, &plan->columns, strip.column + s / PL_CHANNELS, strip.origin,
                      PL_CHANNELS);
    PL_REPEAT(k, PL_COLUMN_TAPS) taps.at[k] += s % PL_CHANNELS;
  }
  for (i32 band = 0; band < rows; band += PL_BAND_ROWS) {
    const i32 r = PL_MEMBER / PL_CREW;
    if (band) PL_MEET();
    if (band + r < rows) pl_blend_row(line[r], plan, strip, row_taps[band + r]);
    PL_MEET();
    if (s < width)
      pl_blend_column(pl_output_at(plan, top + band, strip.column) + s,
                      plan->columns.to * PL_CHANNELS, line, taps, first,
                      PL_LEAST(first + (i32)own_rows, rows - band));
  }
}
#endif
