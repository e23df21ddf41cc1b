// Stencils in the lazy graph. A chain of them, with the expressions before, between and after,
// runs as one kernel wherever that pays.
#pragma once

#include "array/plan.h"
#include "array/routines.h"

enum { PL_MAX_CHANNELS = 1024 };

// Refuses inputs that do not lie on one grid of `dims` axes, with or without channels after those.
// Gives the shape of the result where each channel is filtered alone.
pl_status pl_stencil_shape(pl_array *const *inputs, int count, int dims, bool mixes,
                           pl_shape *shape);

// One of the results of a window's routine at each pixel, or all of them if they are channels. It
// is pending, like any expression. Inputs are converted to the types of their taps.
pl_status pl_array_stencil(pl_array *out, const pl_bound_routine *bound, pl_outlet outlet,
                           pl_array *const *inputs, int count);

// ---- stencil_plan.c

// As pl_node_write, for a graph that may have stencils; or prints the kernel to `listing`. Parts
// that one kernel cannot take are computed first. If no stencil is then left, `*is_done` is false.
pl_status pl_write_stencils(pl_node *root, pl_buffer *buffer, pl_dtype type,
                            const pl_layout *layout, FILE *listing, bool *is_done);
