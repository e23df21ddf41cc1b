#include "array/graph.h"

#include "core/util.h"
#include "queue/trace.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

pl_node *pl_node_new(pl_op op, pl_dtype dtype, const pl_shape *shape, int edges) {
  pl_node *node = malloc(sizeof *node + (size_t)edges * sizeof *node->edge);
  if (!node) return nullptr;
  memset(node, 0, offsetof(pl_node, layout));
  node->references = 1;
  node->op = op;
  node->dtype = node->operand_type = dtype;
  node->edges = edges;
  if (pl_is_tracing() && op != PL_OP_INPUT)
    node->origin = pl_thread_tracer.locate(pl_thread_tracer.context);
  node->layout.shape = *shape;
  for (int i = 0; i < edges; i++) node->edge[i].node = nullptr;
  return node;
}

static void link_reader(pl_node *leaf) {
  pl_node **head = &leaf->buffer->readers;
  leaf->next_reader = *head;
  leaf->onward = pl_layout_span(&leaf->layout);
  if (*head) {
    (*head)->reader_link = &leaf->next_reader;
    leaf->onward.low = pl_min(leaf->onward.low, (*head)->onward.low);
    leaf->onward.high = pl_max(leaf->onward.high, (*head)->onward.high);
  }
  leaf->reader_link = head;
  *head = leaf;
}

static void unlink_reader(pl_node *leaf) {
  if (!leaf->reader_link) return;
  *leaf->reader_link = leaf->next_reader;
  if (leaf->next_reader) leaf->next_reader->reader_link = leaf->reader_link;
}

static void drop_sources(pl_node *node) {
  if (pl_is_leaf(node)) {
    unlink_reader(node);
    pl_buffer_release(node->buffer);
  }
  for (int i = 0; i < node->edges; i++) pl_node_release(node->edge[i].node);
  if (node->site) free(node->site);
  if (!node->call) return;
  for (int i = 0; i < node->call->routine->scalars; i++)
    pl_node_release(node->call->argument[i].node);
  pl_routine_release(node->call->routine);
  free(node->call);
}

void pl_node_release(pl_node *node) {
  if (!node || --node->references > 0) return;
  drop_sources(node);
  free(node);
}

// The caller gives the node a reference to the buffer.
static void make_leaf(pl_node *node, pl_buffer *buffer, const pl_layout *layout) {
  node->op = PL_OP_INPUT;
  node->edges = node->size = node->stencils = 0;
  node->inputs = 1;
  node->can_fault = node->is_result = false;
  node->holds_much = buffer->bytes >= 64 << 10;
  node->site = nullptr;
  node->origin = nullptr;
  node->call = nullptr;
  node->buffer = buffer;
  node->layout = *layout;
}

void pl_node_settle(pl_node *node, pl_buffer *buffer, const pl_layout *layout) {
  pl_buffer_retain(buffer);
  drop_sources(node);
  make_leaf(node, buffer, layout);
  link_reader(node);
}

// Sharing a recent leaf makes `a * a` read `a` once, and keeps a loop from growing the list.
static pl_node *recent_reader(const pl_array *array) {
  enum { RECENT = 16 };
  pl_node *leaf = array->storage->buffer->readers;
  for (int i = 0; leaf && i < RECENT; i++, leaf = leaf->next_reader)
    if (pl_layout_equal(&leaf->layout, &array->layout)) return leaf;
  return nullptr;
}

pl_node *pl_node_of(const pl_array *array) {
  pl_node *node = array->pending ? array->pending : recent_reader(array);
  if (node) {
    node->references++;
    return node;
  }
  node = pl_node_new(PL_OP_INPUT, array->dtype, &array->layout.shape, 0);
  if (!node) return nullptr;
  make_leaf(node, pl_buffer_retain(array->storage->buffer), &array->layout);
  // Other threads may be using fixed storage, and this leaf will be gone before the call ends.
  if (!pl_storage_is_fixed(array->storage)) link_reader(node);
  return node;
}

static void visit(pl_walk *walk, pl_node *node) {
  for (const pl_edge *edge = node->edge; edge < node->edge + node->edges; edge++)
    if (edge->node && !edge->node->mark) visit(walk, edge->node);
  assert(walk->count < PL_MAX_WALK);
  walk->node[walk->count++] = node;
  node->mark = walk->count;
}

void pl_walk_start(pl_walk *walk, pl_node *root) {
  walk->count = 0;
  visit(walk, root);
}

void pl_walk_end(const pl_walk *walk) {
  for (int i = 0; i < walk->count; i++) walk->node[i]->mark = 0;
}
