// How the host describes a warp to its script. Positions count from 1, as the user's matrix does.

// Brings a position back inside a border that repeats: into [low, low + period), and from beyond
// `turn` backwards. The period is 0 for other borders.
typedef struct {
  double low, period, inverse, turn;
} pl_fold;

typedef struct {
  const void *in;
  void *out;
  long long pitch;    // of the input
  long long elements; // from its first to its last
  double matrix[3][3];
  pl_fold fold[2];
  double fill;
  unsigned long long filled; // the fill as an element
  int extent[2];             // of the input
  int rows, columns;
  int tile_rows, column_tiles;
  int border, is_affine;
} pl_warp_plan;

enum { PL_CPU_WARP_COLUMNS = 64, PL_GPU_WARP_COLUMNS = 16, PL_NARROW_SIDE = 1 << 18 };
