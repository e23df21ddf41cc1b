// Stencil jobs. A tile of the output is made through a few *planes*, each a rectangle in fast
// memory that covers the tile and a halo. A *source* plane is an expression of the inputs'
// elements. A *stage* is a function of taps on earlier planes, and the last stage is the output.
#pragma once

#include "ir/border.h"
#include "ir/ir.h"
#include "ir/kernels/abi.h"

enum { PL_MAX_PLANES = PL_MAX_OPERANDS, PL_MAX_READS = 48, PL_MAX_REACH = 1 << 20 };

// How a function reads around its pixel. Its TAP instructions number the inputs from 0.
typedef struct {
  int dims;     // 1 to 3
  int channels; // if not 0 it runs once a pixel, picks channels by layer, and gives so many
  bool wanders; // a tap's column is not known when the kernel is compiled
  bool loops;   // it has a loop that stays rolled
  struct {
    bool is_read;
    uint8_t type;                   // of its taps
    int32_t reach[PL_CHANNEL_AXIS]; // in each direction along the axis
  } input[PL_MAX_INPUTS];
} pl_window;

// Chooses the loops to unroll in a window's function, and sets `wanders` and `loops`. Returns the
// cost of what it does with samples, which is infinite where a loop's length is not known.
double pl_survey_window(pl_ir *ir, pl_window *window);

// The IR has a function for each plane, in order, and scalar n is plane n's constant border.
typedef struct {
  pl_dtype type;
  int cost;
  // A source has a layer for each of `channels` in each slice within `depth` of the tile's own.
  int channels, depth;
  bool is_input; // a source that is one operand's elements, as they are
  // A stage's functions together, as in pl_window.
  bool wanders, loops;
  bool is_guarded;    // it may fail, print or never end, so it must not run outside the array
  bool compares_only; // it only picks among narrow unsigned samples, so lanes can be packed
} pl_plane;

typedef struct {
  int planes, sources; // the sources come first
  pl_plane plane[PL_MAX_PLANES];
  int reads;
  struct pl_read {
    int reader, plane;
    int32_t rows, pixels; // the reach
  } read[PL_MAX_READS];   // by rising reader
  uint8_t source_of[PL_MAX_OPERANDS];
  pl_border border;
  int64_t interleave; // a pixel's columns: its channels, where those are filtered side by side
  int results;        // of the last stage; they lie along the output's channel axis
} pl_stencil;

// How many rows a stage reaches, and the sizes of the samples that it reads and writes.
typedef struct {
  int rows, narrowest, widest;
} pl_reading;
pl_reading pl_reading_of(const pl_stencil *stencil, int stage);

typedef struct {
  int64_t rows, columns;
} pl_rectangle;

// A plane's place around the tile, and in memory. Its size is rounded up, so that a stage can work
// in whole patches and still read nothing that was not written.
typedef struct {
  pl_rectangle halo; // what the tile really needs on each side
  int64_t left;      // the halo's columns, rounded up
  pl_rectangle size;
  int64_t pitch, offset; // in elements, and in bytes
} pl_region;

// How a back end lays planes out.
typedef struct {
  pl_rectangle tile;
  pl_rectangle patch[PL_MAX_PLANES]; // what one call computes, or one load brings
  int alignment;                     // of each plane's left edge, in elements
  int padded_bytes;                  // if not 0, a pitch is an odd multiple of this
  bool stores_last;                  // whether the last stage has memory too

  pl_region region[PL_MAX_PLANES];
  int64_t bytes; // a plane's memory is used again after its last reader
} pl_tiles;

// Fills in the regions and the bytes.
void pl_lay_out_planes(const pl_stencil *stencil, pl_tiles *tiles);
// The same with nothing rounded, which takes the least memory.
void pl_lay_out_plainly(const pl_stencil *stencil, pl_rectangle tile, pl_tiles *tiles);
// The halo that the sources need, through all stages.
pl_rectangle pl_total_halo(const pl_stencil *stencil);
// Whether one kernel with tiles of this size beats a kernel for each stage, and fits the memory.
bool pl_is_worth_joining(const pl_stencil *stencil, pl_rectangle tile, int64_t bytes);

// ir/kernels/planes.h, for a schedule to list, and the settings that it needs. Where the sources
// are not stored, each tap reads the inputs.
extern const char pl_planes_text[];
typedef struct pl_job pl_job;
typedef struct pl_variant pl_variant;
void pl_set_planes(pl_variant *variant, const pl_job *job, const pl_tiles *tiles, bool is_stored);
// Whether an operand's columns are evenly spaced, within pixels and between them.
bool pl_column_stride(const pl_job *job, int operand, int64_t *stride);
