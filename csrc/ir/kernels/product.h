// A batch of matrix products, as the host describes it to a kernel or a library.

// Its strides count elements. A line is a row of the left factor or a column of the right one.
typedef struct {
  const void *data;
  long long batch, line, step; // to the next matrix, to the next line, and along a line
} pl_factor;

typedef struct {
  pl_factor a, b;
  void *out; // each of its matrices is dense
  long long out_batch;
  long long batches, rows, columns, depth; // none is 0
  int size;                                // of an element
} pl_products;

// The part of the result that is one work item of parlua's own kernel.
enum { PL_CPU_TILE_ROWS = 96, PL_CPU_TILE_COLUMNS = 128, PL_GPU_TILE = 64 };
