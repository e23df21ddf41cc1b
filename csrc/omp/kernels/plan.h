// How the host describes a job to the CPU's schedules.

// A group of axes, cut into tiles along the last two. Tiles are numbered in row-major order.
typedef struct {
  int outer_axes;
  const pl_axis *outer[8], *rows, *columns;
  long long tile_rows, tile_columns;
  long long row_tiles, column_tiles, tiles;
} pl_tiling;

typedef struct {
  const void *uniforms;
  void *const *data;
  pl_tiling kept, reduced;
  const pl_axis *lanes; // a very short axis that the loop over columns holds unrolled

  // A reduction's tiles are dealt into `splits` runs. With more than one, each leaves its states
  // in `partials`, and a second pass, `merging`, joins them in order. The shape alone decides the
  // runs, so the result has the same bits on any number of threads.
  long long outputs, splits;
  void *partials;
  int merging;

  // A scan is split in the same way, and has phases.
  enum { PL_FIND_TOTALS, PL_FIND_CARRIES, PL_FIND_RESULTS } phase;
  long long room; // of a compaction's output
} pl_plan;

// A stride that is not compiled in.
enum { PL_ANY_STRIDE = 99 };
