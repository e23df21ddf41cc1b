// How the host describes a sort of dense rows to its kernels.

enum { PL_RADIX = 256 };

// The most elements that a team holds, of short rows.
enum { PL_CPU_BATCH = 8192, PL_GPU_BATCH = 1024 };

// The kernels. Short rows go in batches. Others are sorted whole by one team if that is best, and
// otherwise cut into pieces, which are counted and moved for each digit. The CPU would rather
// survey a long row, size its buckets, deal the pieces into them, and sort each.
enum {
  PL_SORT_SHORT,
  PL_SORT_WHOLE,
  PL_SORT_COUNT,
  PL_SORT_MOVE,
  PL_SORT_SURVEY,
  PL_SORT_SIZE,
  PL_SORT_DEAL,
  PL_SORT_BUCKETS
};

enum { PL_SAMPLES = 8192, PL_CELLS = 1 << 16, PL_MOST_BUCKETS = 1024, PL_CPU_PIECES = 128 };
typedef struct {
  unsigned long long least; // of the sample's keys
  int bits;                 // in which those differ
  int shift;                // from a key's distance to its cell
  int fullest;              // the most samples in one cell
  int buckets;
  unsigned short bucket_of[PL_CELLS];
  long long starts[PL_MOST_BUCKETS + 1];
  long long places[PL_CPU_PIECES * PL_MOST_BUCKETS]; // for each piece, one in each bucket
} pl_buckets;

// What the pieces tell each other starts with this, as zeros. Counts follow it.
typedef struct {
  unsigned long long varying; // the bits in which a row's keys differ
  unsigned tickets[8];        // for each digit, the GPU's blocks that have started
} pl_ledger;

typedef struct {
  const void *from;
  void *sorted, *spare, *spare_indices;
  long long *order;
  pl_ledger *ledger;
  long long rows, length;
  long long piece, pieces; // the elements in one, and how many a row has; or rows in a batch
  long long tiles;         // the pieces that a GPU moves, in a row
  int digit, descending;
  pl_buckets *dealing;
} pl_arguments;
