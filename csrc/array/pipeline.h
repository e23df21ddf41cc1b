// Divides a graph with stencils into the planes of one kernel. A stencil taps its operands' planes.
// Any other operation takes a plane's sample at its own pixel, for an operand that has no stencil
// under it or that several stages need.
#pragma once

#include "array/graph.h"

// What a plane holds.
typedef struct {
  pl_node *node;
  const pl_shape *frame; // what a source's leaves broadcast to
  double fill;
  bool in_layers; // a source's channels are layers
} pl_part;

typedef struct {
  pl_node *obstacle; // if set, this must be computed first, and the rest means nothing
  pl_stencil *stencil;
  int dims;
  pl_part part[PL_MAX_PLANES];
  pl_walk walk; // it has ended
  struct {
    bool is_filtered; // a stencil lies under it, or it is one
    bool is_plane, is_tapped;
    int16_t owner; // the place in the walk of the plane's node that it is computed for; or -1
    int8_t plane;
    double fill;
  } at[PL_MAX_WALK];
} pl_pipeline;

// Fills in the planes' types and layers, and the reads. With no stencil there are no planes.
void pl_find_pipeline(pl_pipeline *self, pl_stencil *stencil, pl_node *root,
                      const pl_device *device);

// The plane from which `user` takes an operand, or -1 if it is in the same stage. The walk's marks
// must be set.
int pl_plane_of(const pl_pipeline *self, const pl_node *user, int edge);

// Whether the pixels of a row lie further apart than the rows, as in a transposed view. Tiles are
// moved a row at a time, so a map turns such an array faster.
bool pl_lies_across(const pl_layout *layout, const pl_shape *frame, int dims);
