// How the host describes writing or adding to rows, in the order of their keys, to the CPU's
// kernels.

// Rows are written or added to by the one item that owns them. Where they are few, each piece of
// the keys is tallied in a table of its own, and then the tables are merged.
enum {
  PL_WRITE_ROWS,
  PL_ADD_TO_ROWS,
  PL_ADD_TO_FEW_OF_THE_ROWS,
  PL_TALLY_PIECES,
  PL_MERGE_TALLIES
};

typedef struct {
  void *data;
  long long row_step, column_step;
} pl_matrix;

typedef struct {
  pl_matrix target, values; // the values have a row for each key
  const void *keys;         // dense, and counted from 1
  void *sums;               // a dense table like the target for each piece, in 64 bits
  long long rows, width, count;
  long long owners, pieces;
  long long pitch; // of the tables
} pl_arguments;
