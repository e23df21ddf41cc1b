// What a compiled kernel and the emulator know of each other. Both C and C++ read this.
#ifndef PL_EMU_ABI
#define PL_EMU_ABI

typedef enum {
  PL_EMU_BARRIER, // waits for the block; gives the count of true values
  PL_EMU_SHUFFLE, // these three wait for the lanes in `mask`; gives the value of lane `source`
  PL_EMU_BALLOT,  // gives the lanes whose value is true
  PL_EMU_MATCH,   // gives the lanes whose value equals this one
  PL_EMU_ACTIVE,  // gives the lanes that came to the same line
  PL_EMU_YIELD,   // lets the other threads run
  PL_EMU_FAIL,    // ends the launch; the value points to the reason
} pl_emu_operation;

// A thread stops with a request, and goes on with the answer.
typedef struct {
  pl_emu_operation operation;
  unsigned mask, source;
  unsigned long long value;
  const char *file;
  int line;
} pl_emu_request;

// What a kernel that was built for the checks tells of itself.
typedef enum {
  PL_EMU_READ, // the accesses: `size` bytes at `address` are about to be reached
  PL_EMU_WRITE,
  PL_EMU_VOLATILE_READ,
  PL_EMU_VOLATILE_WRITE,
  PL_EMU_ATOMIC,
  PL_EMU_EXCHANGE,
  PL_EMU_CONDITIONAL, // an atomic that programs guess at with a plain read: CAS, min and max
  PL_EMU_FENCE,
  PL_EMU_START,  // of the thread whose number is `size`
  PL_EMU_BRANCH, // the last test led to `address`
  PL_EMU_ALLOCATE,
  PL_EMU_FREE,
  PL_EMU_BAD_INDEX, // the faults: `address` is a pl_emu_subscript, and `size` the index
  PL_EMU_BAD_POINTER,
  PL_EMU_BAD_DIVISION, // `size` is the divisor
  PL_EMU_NO_RESULT,
  PL_EMU_NO_STACK,
} pl_emu_event;

// As the compiler's bounds sanitizer lays it out.
typedef struct {
  const char *file;
  unsigned line, column;
  const struct pl_emu_type {
    unsigned short kind, width; // twice the logarithm of its bits, and one more if it is signed
    char name[1];
  } *array, *index;
} pl_emu_subscript;

typedef struct pl_emu_block {
  unsigned grid[3], size[3], index[3];
  void **arguments;
  // The first thread that has not started, as a number and as an index. It moves when one stops.
  unsigned next, next_index[3];
  unsigned long long (*wait)(struct pl_emu_block *block, unsigned thread,
                             const pl_emu_request *request);

  // The rest serves the checks. `tell` is null when they are off; `code` is where it happened.
  void (*tell)(struct pl_emu_block *block, pl_emu_event event, const void *address,
               unsigned long size, const void *code);
  void *checker;
  const char *stack_limit, *stack_top; // of the running thread
  int fuel;                            // the steps that it may take before others have a turn
  const void *test;                    // the code of its last comparison
  bool branches, silent;               // whether to tell of branches, and to drop what it prints
} pl_emu_block;

// Runs threads from `next` on, one after another, until one that had to wait ends.
typedef void pl_emu_kernel(pl_emu_block *block);

#endif
