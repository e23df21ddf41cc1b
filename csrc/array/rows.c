// Some rows of an expression, without the others.
#include "array/rows.h"

#include "array/graph.h"

#include <stdlib.h>
#include <string.h>

static pl_node *retain(pl_node *node) {
  if (node) node->references++;
  return node;
}

static pl_application *copy_call(const pl_application *call) {
  size_t size = sizeof *call + (size_t)call->routine->scalars * sizeof *call->argument;
  pl_application *copy = malloc(size);
  if (!copy) return nullptr;
  memcpy(copy, call, size);
  call->routine->references++;
  for (int i = 0; i < call->routine->scalars; i++) retain(call->argument[i].node);
  return copy;
}

// `cut` has the rows of the operands, by their marks. nullptr when memory has run out.
static pl_node *cut_node(const pl_node *node, pl_node *const *cut, int64_t first, int64_t count) {
  pl_shape shape = node->layout.shape;
  shape.extent[0] = count;
  pl_node *part =
      pl_node_new(pl_is_leaf(node) ? PL_OP_CAST : node->op, node->dtype, &shape, node->edges);
  if (!part) return nullptr;
  if (pl_is_leaf(node)) {
    pl_layout layout = node->layout;
    pl_layout_slice(&layout, 0, first, count, 1);
    pl_node_settle(part, node->buffer, &layout);
    return part;
  }
  part->operand_type = node->operand_type;
  part->size = node->size;
  part->inputs = node->inputs;
  part->holds_much = node->holds_much;
  for (int i = 0; i < node->edges; i++) {
    part->edge[i] = node->edge[i];
    if (node->edge[i].node) part->edge[i].node = retain(cut[node->edge[i].node->mark - 1]);
  }
  if (node->call) part->call = copy_call(node->call);
  if (!node->call || part->call) return part;
  pl_node_release(part);
  return nullptr;
}

static pl_node *cut_graph(pl_node *root, int64_t first, int64_t count) {
  const pl_shape *whole = &root->layout.shape;
  pl_walk walk;
  pl_node *cut[PL_MAX_WALK], *latest = root;
  pl_walk_start(&walk, root);
  int done = 0;
  for (; latest && done < walk.count; done++) {
    pl_node *node = walk.node[done];
    const pl_shape *shape = &node->layout.shape;
    bool is_broadcast = shape->ndim < whole->ndim || shape->extent[0] != whole->extent[0];
    latest = cut[done] = is_broadcast ? retain(node) : cut_node(node, cut, first, count);
  }
  pl_walk_end(&walk);
  for (int i = 0; i < done - 1; i++) pl_node_release(cut[i]);
  return latest;
}

pl_status pl_array_rows(pl_array *out, pl_array *array, int64_t first, int64_t count) {
  pl_node *root = array->pending;
  if (!root || root->stencils || root->can_fault) {
    PL_TRY(pl_array_view(out, array));
    pl_layout_slice(&out->layout, 0, first, count, 1);
    return PL_OK;
  }
  pl_node *part = cut_graph(root, first, count);
  if (!part) return pl_out_of_memory();
  *out = (pl_array){nullptr, part, array->device, array->dtype, {.offset = 0}};
  pl_layout_dense(&out->layout, &part->layout.shape);
  return PL_OK;
}
