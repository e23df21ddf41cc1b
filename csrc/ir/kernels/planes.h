// What the stencil schedules of all back ends share. ir/stencil.h explains planes. Columns count
// elements, PL_INTERLEAVE to a pixel, and `n` is a plane's number, which is always a constant.
//   PL_TILE_ROWS, PL_TILE_COLUMNS: the largest tile
//   PL_TOP(n), PL_HALO(n): the rows and columns that plane n needs on each side of the tile
//   PL_LEFT(n), PL_ROWS(n), PL_COLUMNS(n): the rectangle that it has
//   PL_STORED: the sources are in memory; otherwise there is one stage, and its taps read the
//   inputs

#ifdef __cplusplus
typedef pl_step_axis pl_grid_axis;
#else
typedef pl_axis pl_grid_axis;
typedef i64 pl_offset;
#endif

typedef struct {
  const pl_uniforms *uniforms;
  void *const *data;
  const pl_grid_axis *axis;
  char *memory;
  pl_offset z, y, x;             // where the tile starts
  pl_offset height, width;       // of the whole array
  int fewer_rows, fewer_columns; // by which this tile, and so each plane, is smaller than most
} pl_frame;

#define PL_SOURCE(n, T)                                                                            \
  PL_FUNCTION T pl_source##n(const pl_uniforms *uniforms PL_INPUTS(PL_PARAMETER))
// Computes the patch that starts so far into the tile.
#define PL_STAGE(n, T)                                                                             \
  PL_FUNCTION int pl_stage##n(const pl_frame *frame, int row, int column, T *PL_ALONE result)
#define PL_DECLARE_SOURCE(n, T) PL_SOURCE(n, T);
#define PL_DECLARE_STAGE(n, T) PL_STAGE(n, T);
#define PL_NAME_TYPE(n, T) typedef T pl_sample##n;
PL_SOURCES(PL_DECLARE_SOURCE)
PL_STAGES(PL_DECLARE_STAGE)
PL_SOURCES(PL_NAME_TYPE)
PL_STAGES(PL_NAME_TYPE)

#define PL_BEGIN_STAGE(n)                                                                          \
  enum { stage = n, lanes = PL_LANES(n) };                                                         \
  const pl_uniforms *const uniforms = frame->uniforms;                                             \
  const i64 position =                                                                             \
      ((i64)frame->z * frame->height + frame->y + row) * frame->width + frame->x + column;

PL_FUNCTION char *pl_cell(const pl_frame *frame, int n, int layer, int row, int column) {
  const int line = (layer + PL_DEPTH(n) * PL_CHANNELS(n)) * PL_ROWS(n) + row + PL_TOP(n);
  return frame->memory + PL_OFFSET(n) + (line * PL_PITCH(n) + column + PL_LEFT(n)) * PL_SIZE(n);
}

// Each sets element `at` of an array of the plane's type.
PL_FUNCTION void pl_put_source(const pl_frame *frame, int n, void *to,
                               int at PL_INPUTS(PL_PARAMETER)) {
#define PL_PASS(k, T) , input##k
#define PL_PUT_SOURCE(m, T)                                                                        \
  if (n == m) ((T *)to)[at] = pl_source##m(frame->uniforms PL_INPUTS(PL_PASS));
  PL_SOURCES(PL_PUT_SOURCE)
}

PL_FUNCTION void pl_put_constant(const pl_frame *frame, int n, void *to, int at) {
#define PL_PUT_CONSTANT(m, T)                                                                      \
  if (n == m) ((T *)to)[at] = frame->uniforms->scalar##m;
  PL_SOURCES(PL_PUT_CONSTANT)
  PL_STAGES(PL_PUT_CONSTANT)
}

// ---- Places in the arrays

typedef struct {
  pl_offset z, y, pixel, channel;
} pl_spot;

PL_FUNCTION pl_offset pl_floor_div(pl_offset a, int b) { return (a < 0 ? a - (b - 1) : a) / b; }

PL_FUNCTION pl_spot pl_spot_at(const pl_frame *frame, int n, int layer, pl_offset y, pl_offset x) {
  const pl_offset slice = pl_floor_div(layer, PL_CHANNELS(n));
  const pl_offset pixel = pl_floor_div(x, PL_INTERLEAVE);
  const pl_spot spot = {frame->z + slice, y, pixel,
                        x - pixel * PL_INTERLEAVE + layer - slice * PL_CHANNELS(n)};
  return spot;
}

PL_FUNCTION pl_offset pl_along(const pl_frame *frame, int axis, pl_offset index) {
  return (pl_offset)pl_border_index(PL_BORDER, index, frame->axis[axis].extent);
}

// Moves the spot to the one that stands for it. False where the constant does.
PL_FUNCTION int pl_bring_inside(const pl_frame *frame, int n, pl_spot *spot) {
  if (PL_DEPTH(n) > 0) spot->z = pl_along(frame, PL_SLICE_AXIS, spot->z);
  spot->y = pl_along(frame, PL_ROW_AXIS, spot->y);
  spot->pixel = pl_along(frame, PL_PIXEL_AXIS, spot->pixel);
  return PL_BORDER != PL_CONSTANT || (spot->z | spot->y | spot->pixel) >= 0;
}

PL_FUNCTION pl_offset pl_offset_of(const pl_frame *frame, int k, pl_spot spot) {
  const pl_grid_axis *axis = frame->axis;
  return spot.z * (pl_offset)axis[PL_SLICE_AXIS].stride[k] +
         spot.y * (pl_offset)axis[PL_ROW_AXIS].stride[k] +
         spot.pixel * (pl_offset)axis[PL_PIXEL_AXIS].stride[k] +
         spot.channel * (pl_offset)axis[PL_CHANNEL_AXIS].stride[k];
}

// A source's value anywhere, from the inputs.
PL_FUNCTION void pl_fetch(const pl_frame *frame, int n, void *to, pl_spot spot) {
#define PL_FETCH_INPUT(k, T)                                                                       \
  , PL_SOURCE_OF(k) == n ? ((const T *)frame->data[k])[pl_offset_of(frame, k, spot)] : (T)0
  if (pl_bring_inside(frame, n, &spot))
    pl_put_source(frame, n, to, 0 PL_INPUTS(PL_FETCH_INPUT));
  else
    pl_put_constant(frame, n, to, 0);
}

#define PL_DIRECT_TAP(n, T)                                                                        \
  PL_FUNCTION T pl_direct_tap##n(const pl_frame *frame, int layer, pl_offset row,                  \
                                 pl_offset column) {                                               \
    T value;                                                                                       \
    pl_fetch(frame, n, &value, pl_spot_at(frame, n, layer, frame->y + row, frame->x + column));    \
    return value;                                                                                  \
  }
#if !PL_STORED
PL_SOURCES(PL_DIRECT_TAP)
#endif

// ---- Borders. Planes are filled as if there were none, and only then mended along the edges.

// Rows [top, bottom) and columns [left, right), counted from the tile's start.
typedef struct {
  int top, bottom, left, right;
} pl_box;

PL_FUNCTION pl_box pl_box_of(const pl_frame *frame, int n) {
  const pl_box box = {-PL_TOP(n), PL_ROWS(n) - PL_TOP(n) - frame->fewer_rows, -PL_LEFT(n),
                      PL_COLUMNS(n) - PL_LEFT(n) - frame->fewer_columns};
  return box;
}

// The part of the plane that lies within so many rows and columns of the array.
PL_FUNCTION pl_box pl_box_near(const pl_frame *frame, int n, int rows, int columns) {
  pl_box box = pl_box_of(frame, n);
  box.top = (int)PL_CLAMP(-frame->y - rows, box.top, box.bottom);
  box.bottom = (int)PL_CLAMP(frame->height - frame->y + rows, box.top, box.bottom);
  box.left = (int)PL_CLAMP(-frame->x - columns, box.left, box.right);
  box.right = (int)PL_CLAMP(frame->width - frame->x + columns, box.left, box.right);
  return box;
}

PL_FUNCTION void pl_copy_cell(int n, void *to, const void *from) {
#define PL_COPY_CELL(m, T)                                                                         \
  if (n == m) *(T *)to = *(const T *)from;
  PL_SOURCES(PL_COPY_CELL)
  PL_STAGES(PL_COPY_CELL)
}

// A stage cannot be computed elsewhere, but what its border repeats is near, and so in the plane.
// A wrapped stage is right as computed, because its sources wrap too.
#define PL_NEEDS_MENDING(n) (PL_BORDER != PL_WRAP && PL_TOP(n) + PL_HALO(n) > 0)
