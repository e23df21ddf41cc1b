// How the host describes work on the rows that keys name to the CPU's kernels.

// Checks and reads deal pieces of the keys to the threads. A row is written or added to by the one
// item that owns it. Where rows are few, each piece is tallied in a table of its own instead, and
// then the tables are merged.
enum {
  PL_CHECK_KEYS,
  PL_READ_ROWS,
  PL_FILL_ROWS,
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
  unsigned long long fill; // an element's bytes
  int *has_strays;         // is set if a key is out of range
  long long pitch;         // of the tables, or of the pieces of keys in a check or a read
} pl_arguments;
