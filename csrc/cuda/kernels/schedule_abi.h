// What the host and the GPU's schedules both see.

// Shared memory has room for the states of a whole block only up to a size, in bytes.
enum { PL_THREADS = 256, PL_FEW_THREADS = 64, PL_LARGE_STATE = 176 };

// A scan across the last axis also totals its splits in groups of so many.
enum { PL_SCAN_GROUP = 32 };

// How a thread reaches an operand's part of a pack.
enum {
  PL_SCATTERED, // an element at a time
  PL_REPEATED,  // one element serves for all
  PL_IN_ROW,    // with one access, wherever its row lies
  PL_FLAT,      // with one access, at the flat index
  PL_UNALIGNED, // its elements are neighbours, but one access cannot take them
};

// How packs lie in rows: never across two, seldom, or often.
enum { PL_WHOLE_ROWS, PL_LONG_ROWS, PL_SHORT_ROWS };
