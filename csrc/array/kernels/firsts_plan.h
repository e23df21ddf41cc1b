// How the host describes marking the first of each run of equals to its kernel.

enum { PL_ITEM_MARKS = 4096 };

typedef struct {
  const void *sorted;
  unsigned char *marks;
  long long size;
} pl_arguments;
