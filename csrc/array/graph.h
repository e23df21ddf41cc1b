// The lazy graph. A node is a value that never changes, though it may turn from an operation into
// a leaf that reads the computed result. Nodes belong to one thread.
#pragma once

#include "array/array.h"
#include "ir/routine.h"

// A graph that would outgrow one kernel is computed in parts.
enum { PL_MAX_GRAPH = 64 };

typedef struct pl_node pl_node;

typedef struct {
  pl_node *node; // nullptr for a constant
  pl_scalar constant;
} pl_edge;

// A compiled function, with the values that it captured: for an array, a leaf that is dense.
typedef struct {
  pl_routine *routine;
  int result;
  pl_border border;   // of a stencil
  double fill;        // beyond a constant border; otherwise 0
  pl_edge argument[]; // for each of its scalars
} pl_application;

struct pl_node {
  int references;
  uint8_t op; // PL_OP_INPUT for a leaf, PL_OP_CAST, PL_OP_FUNCTION, or an operation of ops.def
  uint8_t dtype, operand_type;
  uint8_t edges;
  uint8_t size;       // no fewer than the operations that it reaches
  uint8_t inputs;     // no fewer than the leaves that it reached when it was built
  uint8_t stencils;   // no fewer than those in any chain that it reaches
  uint8_t uses;       // how many kernels have computed it in passing
  bool can_fault;     // whether it, or a node that it reaches, may fail on some data
  bool is_result;     // a leaf whose buffer was computed for it, and is no storage's yet
  bool holds_much;    // it reaches a large buffer
  int mark;           // for one traversal at a time; 0 between them
  char *site;         // the message, with the user's line, where this very operation may fail
  const char *origin; // the line that built it, if a profile was being taken
  pl_application *call;

  pl_buffer *buffer;
  pl_node *next_reader, **reader_link;
  pl_span onward; // covers this reader and those after it, so that a search can stop early

  pl_layout layout; // an operation has only the shape
  pl_edge edge[];
};

static inline bool pl_is_leaf(const pl_node *node) { return node->op == PL_OP_INPUT; }

static inline bool pl_is_stencil(const pl_node *node) {
  return node->call && node->call->routine->window.dims > 0;
}

static inline int64_t pl_node_bytes(const pl_node *node) {
  return pl_shape_size(&node->layout.shape) * pl_dtype_size(node->dtype);
}

// An operation whose edges are left for the caller to set; nullptr when memory has run out.
pl_node *pl_node_new(pl_op op, pl_dtype dtype, const pl_shape *shape, int edges);
void pl_node_release(pl_node *node);

// A new reference to the array's present value; nullptr when memory has run out.
pl_node *pl_node_of(const pl_array *array);

// Turns the node into a leaf that finds the same values in `buffer`.
void pl_node_settle(pl_node *node, pl_buffer *buffer, const pl_layout *layout);

// The distinct nodes that a root reaches, each after its operands. A node's mark is its place in
// the list plus 1, until pl_walk_end.
enum { PL_MAX_WALK = 4 * (5 * PL_MAX_GRAPH + PL_MAX_INPUTS) };
typedef struct {
  int count;
  pl_node *node[PL_MAX_WALK];
} pl_walk;
void pl_walk_start(pl_walk *walk, pl_node *root);
void pl_walk_end(const pl_walk *walk);
