// How the host describes a look-up of bytes to its kernel.

// A work item has whole vectors, and whole pixels of any number of channels.
enum { PL_LEVELS = 256, PL_ITEM_BYTES = 3 * 4096 };

typedef struct {
  const unsigned char *from, *table;
  unsigned char *to;
  long long size;
} pl_arguments;
