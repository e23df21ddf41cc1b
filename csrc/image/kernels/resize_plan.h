// How the host describes a change of size to the scripts.

typedef struct {
  long long from, to; // extents
  double scale;       // from / to
  double support;     // how far from its centre a window reaches; 0 if nothing is blended
  double squeeze;     // takes that distance to the method's own reach
} pl_resized_axis;

typedef struct {
  const void *in;
  void *out;
  long long pitch; // of the input
  pl_resized_axis rows, columns;
  int tile_rows, tile_columns; // of the output
  int row_tiles, column_tiles;
} pl_resize_plan;

enum {
  PL_CPU_TILE_COLUMNS = 512,
  PL_BAND_ROWS = 16,
  PL_NEAREST_ROWS = 32,
  PL_NEAREST_COLUMNS = 8192,
  PL_STRIP = 1024, // the samples in one item of resize_axis.h
};

// The most rows of a tile on a GPU, which keeps the taps of them all.
#define PL_TILE_ROWS_FOR(taps) ((taps) <= 4 ? 128 : (taps) <= 8 ? 64 : PL_BAND_ROWS)

#ifdef PL_FUNCTION
typedef pl_resize_plan pl_arguments;

// This is exact, so a tie always goes to the later sample.
PL_FUNCTION i32 pl_nearest(const pl_resized_axis *axis, i32 index) {
  return (i32)((index + 0.5) * (f64)axis->from / (f64)axis->to);
}

// The samples that make one of the result. Those beyond the edge are left out.
typedef struct {
  i32 first, count;
  pl_real start; // where the first lies, from the centre
} pl_window;

PL_FUNCTION pl_window pl_window_at(const pl_resized_axis *axis, i32 index) {
  pl_window window = {0, 1, 0};
  if (axis->support == 0) {
    window.first = pl_nearest(axis, index);
    return window;
  }
  const f64 centre = (index + 0.5) * axis->scale - 0.5, extent = (f64)axis->from;
  const f64 first = PL_MOST(floor(centre - axis->support) + 1, 0);
  window.first = (i32)first;
  window.count = (i32)(PL_LEAST(-floor(-centre - axis->support), extent) - first);
  window.start = (pl_real)(first - centre);
  return window;
}

// The caller divides by the sum over the window.
PL_FUNCTION pl_real pl_weight_in(const pl_resized_axis *axis, pl_window window, i32 tap) {
  const pl_real distance = (window.start + tap) * (pl_real)axis->squeeze;
  return pl_weight(distance < 0 ? -distance : distance);
}
#endif
