// How the host describes the steps of a top-k to their kernels.

enum { PL_FIND_BESTS, PL_GATHER_RUNS, PL_FIND_INDICES };
enum { PL_STRANDS = 32 }; // and the greatest k, of top_few.h

typedef struct {
  const void *from;        // dense rows; for PL_FIND_INDICES, the order of the gathered elements
  const long long *chosen; // each row's k runs, counted from 1
  void *to;
  long long outputs, per_item; // in all rows together, and in one work item
  long long length, runs, k;   // of a row
  int shift, descending;       // a run has 1 << shift elements
  long long *indices;          // that top_few.h gives
} pl_arguments;
