// What the host and its kernels both see. Kernels have no headers, hence the plain types.
#ifndef PL_ABI_H
#define PL_ABI_H

// The operands of a job. The position is no array: it only has strides, and kernels read its
// offset.
enum { PL_OUTPUT, PL_POSITION, PL_FIRST_INPUT, PL_MAX_INPUTS = 16 };
enum { PL_MAX_OPERANDS = PL_FIRST_INPUT + PL_MAX_INPUTS };

typedef struct {
  long long extent;
  long long stride[PL_MAX_OPERANDS]; // in elements
} pl_axis;

// A stencil job always has these axes.
enum { PL_SLICE_AXIS, PL_ROW_AXIS, PL_PIXEL_AXIS, PL_CHANNEL_AXIS, PL_GRID_AXES };

// What a kernel tells the host when it fails or prints: which message, and the values for it.
enum { PL_MAX_NOTES = 8 };
typedef struct {
  unsigned long long position;
  long long message;
  unsigned long long note[PL_MAX_NOTES];
} pl_report;

// On a GPU, blocks share so many copies of an array that is tallied.
enum { PL_GPU_WORKERS = 64 };

typedef enum { PL_THREAD_NUM, PL_NUM_THREADS, PL_WTIME } pl_question;

// The units of work, about a cycle each, that a loop may do before it asks whether to stop.
enum { PL_FUEL = 1 << 22 };
#endif
