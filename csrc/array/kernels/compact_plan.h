// How the host describes a compaction by a dense mask to the CPU's kernels. An item is a piece.

// The first counts each piece's chosen elements. The others write those, or their positions from 1.
enum { PL_COUNT_CHOSEN, PL_MOVE_CHOSEN, PL_LIST_CHOSEN };

typedef struct {
  const void *mask, *from;
  void *to;
  long long *starts; // of each piece in the result, and then its end; a count goes to the next
  long long size, piece;
} pl_arguments;
