// How the host describes a stencil to the CPU's schedule.

typedef struct {
  const void *uniforms;
  void *const *data;
  const pl_axis *axis;
  char *memory;                      // this thread's, for the planes
  long long tile_rows, tile_columns; // no more than the kernel was compiled for
  long long row_tiles, column_tiles;
} pl_stencil_plan;

// Tiles are a multiple of this wide, and so is every patch a divisor of it.
enum { PL_WIDEST_PATCH = 128 };

// The most rows that a stage may reach each way, if it is to read its inputs where they lie.
enum { PL_REACH_IN_PLACE = 2 };
