// How the host describes a pass over a forest to its kernel.

typedef enum {
  PL_PLANT,
  PL_GRAFT,
  PL_FLATTEN,
  PL_LINK,
  PL_COUNT_ROOTS,
  PL_NUMBER_ROOTS,
  PL_PAINT
} pl_forest_pass;

typedef struct {
  const unsigned char *marks; // bit 0 sets a pixel, and bit 1 makes it a seed
  void *output;
  void *words;
  int *parents, *numbers; // of each node
  int *ends, *roots;      // of each band: the node after its last, and how many are roots
  long long pitch, width; // of the marks
  int across, total;      // the words in a row, and in all
  int band, bands;        // the words in a band, which are whole rows; and how many there are
  int corners;            // 1 if pixels touch at their corners
  int pass;
} pl_arguments;
