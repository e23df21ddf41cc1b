// From the lazy graph to jobs.
#pragma once

#include "array/graph.h"

typedef struct {
  pl_job job;
  pl_device *device;
  const pl_shape *shape;  // what all operands broadcast to
  int order[PL_MAX_DIMS]; // the job's axis for each axis of the shape
  FILE *listing;          // if set, the job is printed there and not run
} pl_planner;

// Bit i of `reduced` says that axis i of the shape is reduced.
void pl_plan_start(pl_planner *planner, pl_device *device, const pl_shape *shape, unsigned reduced);

// Sets the output, or the position, from a layout that broadcasts to the shape.
void pl_plan_operand(pl_planner *planner, int operand, void *base, pl_dtype type,
                     const pl_layout *layout);

// These add to the current function of the IR.
pl_value pl_plan_scalar(pl_planner *planner, pl_dtype type, pl_scalar value);
pl_value pl_plan_graph(pl_planner *planner, pl_node *root);
// The values of both nodes of a pair; see pl_node_pair.
void pl_plan_pair(pl_planner *planner, pl_node *pair, pl_value values[2]);
// One operation, given a value for each edge that has a node. A call leaves all its `results`.
pl_value pl_plan_operation(pl_planner *planner, pl_node *node, const pl_value *given,
                           pl_value results[PL_MAX_RESULTS]);

// Runs the job, whose axes the caller has simplified, and releases it.
pl_status pl_plan_run(pl_planner *planner);

// Starts a map's ELEMENT function, and ends it with `value`, converted, and runs it.
void pl_map_start(pl_planner *planner, pl_buffer *buffer, pl_dtype type, const pl_layout *layout);
pl_status pl_map_finish(pl_planner *planner, pl_value value);

// Writes the node's values, broadcast and converted, to memory that it reads only in step.
pl_status pl_node_write(pl_node *node, pl_buffer *buffer, pl_dtype type, const pl_layout *layout);
// Prints the kernel that would compute the node.
pl_status pl_node_print(pl_node *node, pl_device *device, FILE *out);

// Makes the node a leaf with a dense buffer of its own.
pl_status pl_node_compute(pl_node *node, pl_device *device);

// A prepared node that only holds two arrays' values, so that one kernel can take both and read
// what they share once. They broadcast to the shape. The second may be nullptr.
pl_status pl_node_pair(pl_node **out, const pl_shape *shape, pl_array *first, pl_array *second);

// Gives a new operation its operands, of which nullptr stands for a constant, and makes it the
// array `out`. Takes over the node's reference.
pl_status pl_node_publish(pl_array *out, pl_node *node, pl_array *const *operands, bool can_wait);

// ---- bound.c

// Sets a new operation's size, and computes operands where the graph would be too large or would
// repeat work by broadcasting.
pl_status pl_node_bound(pl_node *node, pl_device *device);

// Call this before planning a graph. It computes what one kernel cannot take, and costly parts
// that kernels keep computing in passing.
pl_status pl_node_prepare(pl_node *root, pl_device *device);
// The same for pl_node_write, which alone can take stencils.
pl_status pl_node_prepare_write(pl_node *root, pl_device *device);
