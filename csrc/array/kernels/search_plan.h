// How the host describes a search of a sorted list to its kernel.

enum { PL_ITEM_VALUES = 1024 };

typedef struct {
  const void *list, *values;
  long long *places;
  long long length, stride; // of the list, which is not empty
  long long count;          // of the values
} pl_arguments;
