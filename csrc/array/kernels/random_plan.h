// How the host describes random numbers to their kernel.

typedef enum { PL_UNIFORM, PL_NORMAL, PL_INTEGERS } pl_distribution;

// The generator gives a block of four 32-bit words for each position.
enum { PL_BLOCK_WORDS = 4, PL_ITEM_BLOCKS = 1024 };

typedef struct {
  void *to;
  long long size; // in elements
  unsigned long long seed, stream, position;
  unsigned long long low, span; // of integers: the greatest less the least
} pl_arguments;
