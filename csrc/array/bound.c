// When a pending expression is computed before anyone asks for it.
#include "array/plan.h"

#include "core/keeper.h"
#include "core/util.h"

enum { LARGE = 1 << 16 }; // elements

typedef struct {
  int size, inputs, cost;
  int64_t input_bytes; // that it reads
  int64_t held_bytes;  // of buffers that only expressions keep alive
  pl_key structure;
} measure;

static int own_size(const pl_node *node) {
  if (!node->call) return !pl_is_leaf(node);
  return (int)pl_min(1 + (node->call->routine->scalars + node->edges) / 2, PL_MAX_GRAPH);
}

static int64_t held_by(const pl_node *leaf) {
  return leaf && leaf->buffer->is_abandoned ? leaf->buffer->bytes : 0;
}

static measure measure_graph(pl_node *root) {
  measure total = {};
  pl_walk walk;
  pl_walk_start(&walk, root);
  for (int i = 0; i < walk.count; i++) {
    const pl_node *node = walk.node[i];
    int essence[] = {node->op, node->dtype,
                     node->edges > 0 && node->edge[0].node ? node->edge[0].node->mark : 0,
                     node->edges > 1 && node->edge[1].node ? node->edge[1].node->mark : 0};
    pl_key_add(&total.structure, essence, sizeof essence);
    total.size += own_size(node);
    if (pl_is_leaf(node)) {
      total.inputs++;
      total.input_bytes += pl_min(pl_node_bytes(node), node->buffer->bytes);
      total.held_bytes += held_by(node);
    } else if (node->call) {
      total.cost += (int)pl_min(node->call->routine->cost, 1000);
      for (int k = 0; k < node->call->routine->scalars; k++)
        total.held_bytes += held_by(node->call->argument[k].node);
    } else if (node->op != PL_OP_CAST) {
      total.cost += pl_ops[node->op].cost;
    }
  }
  pl_walk_end(&walk);
  return total;
}

// ---- Graphs that outgrow a kernel

static bool was_seen(pl_key structure, const pl_device *device) {
  pl_key_add_text(&structure, device->name);
  enum { TAKEN_ON_TRUST = 8 };
  static _Atomic uint64_t seen[1024];
  static atomic_int strangers;
  if (atomic_exchange(&seen[structure.high % PL_COUNT(seen)], structure.low) == structure.low)
    return true;
  return strangers < TAKEN_ON_TRUST && ++strangers;
}

// A loop that branches makes another graph every time, and a compile for each would take far longer
// than running small arrays an operation at a time. So a graph gets a kernel when it comes again.
static pl_status compute_part(pl_node *root, pl_device *device) {
  if (pl_node_bytes(root) > 1 << 20 || was_seen(measure_graph(root).structure, device))
    return pl_node_compute(root, device);
  pl_walk walk;
  pl_walk_start(&walk, root);
  pl_walk_end(&walk);
  int count = 0;
  for (int i = 0; i < walk.count; i++)
    if (!pl_is_leaf(walk.node[i])) walk.node[count++] = walk.node[i];
  for (int i = 0; i < count; i++) PL_TRY(pl_node_compute(walk.node[i], device));
  return PL_OK;
}

static pl_node *largest_operand(const pl_node *node) {
  pl_node *largest = nullptr;
  for (int i = 0; i < node->edges; i++) {
    pl_node *operand = node->edge[i].node;
    if (operand && operand->size > (largest ? largest->size : 0)) largest = operand;
  }
  return largest;
}

static pl_status cut_to_fit(pl_node *node, pl_device *device) {
  for (;;) {
    measure total = measure_graph(node);
    if (total.size <= PL_MAX_GRAPH && total.inputs <= PL_MAX_INPUTS) {
      node->size = total.size;
      node->inputs = total.inputs;
      return PL_OK;
    }
    PL_TRY(compute_part(largest_operand(node), device));
  }
}

pl_status pl_node_bound(pl_node *node, pl_device *device) {
  int64_t points = pl_shape_size(&node->layout.shape);
  int size = own_size(node), inputs = 0;
  for (int i = 0; i < node->edges; i++) {
    pl_node *operand = node->edge[i].node;
    if (!operand) continue;
    bool is_spread = points >= LARGE && pl_shape_size(&operand->layout.shape) <= points / 4;
    if (!pl_is_leaf(operand) && (is_spread || size > 3 * PL_MAX_GRAPH))
      PL_TRY(pl_node_compute(operand, device));
    size += operand->size;
    inputs += operand->inputs;
    node->can_fault |= operand->can_fault;
    node->holds_much |= operand->holds_much;
    node->stencils = pl_max(node->stencils, operand->stencils + pl_is_stencil(node));
  }
  for (int k = 0; node->call && k < node->call->routine->scalars; k++)
    node->holds_much |= node->call->argument[k].node && node->call->argument[k].node->holds_much;
  // Those sums count shared nodes twice, so only an exact count may cause a kernel.
  if (size > PL_MAX_GRAPH || inputs > PL_MAX_INPUTS) return cut_to_fit(node, device);
  node->size = size;
  node->inputs = inputs;
  return PL_OK;
}

// ---- Before a kernel

// Storing pays for a costly expression, unless broadcasting makes it far larger than its inputs.
static bool worth_keeping(pl_node *root) {
  enum { COSTLY = 8 };
  measure total = measure_graph(root);
  return total.cost >= COSTLY && pl_node_bytes(root) / 8 <= total.input_bytes;
}

// Computes the highest costly node that two kernels have already computed in passing.
static pl_status keep_one_reused(pl_node *root, pl_device *device, bool *found) {
  pl_walk walk;
  pl_walk_start(&walk, root);
  pl_walk_end(&walk);
  *found = false;
  for (int i = walk.count - 1; i >= 0 && !*found; i--) {
    pl_node *node = walk.node[i];
    *found = !pl_is_leaf(node) && node->uses >= 2 && worth_keeping(node);
    if (!*found) continue;
    // All that it reaches is as used as it is, and need not be kept as well.
    pl_walk_start(&walk, node);
    pl_walk_end(&walk);
    for (int j = 0; j < walk.count; j++) walk.node[j]->uses = 0;
    return pl_node_compute(node, device);
  }
  return PL_OK;
}

// A quick look that counts a shared node each time it meets it, until `*leaves` runs out.
static bool is_plainly_ready(const pl_node *node, int *leaves) {
  if (pl_is_leaf(node)) return --*leaves >= 0;
  bool ready = node->uses < 2;
  for (int i = 0; ready && i < node->edges; i++)
    ready = !node->edge[i].node || is_plainly_ready(node->edge[i].node, leaves);
  return ready;
}

pl_status pl_node_prepare_write(pl_node *root, pl_device *device) {
  if (is_plainly_ready(root, &(int){PL_MAX_INPUTS})) return PL_OK;
  for (bool found = true; found;) PL_TRY(keep_one_reused(root, device, &found));
  // Each inner node that has been computed since the root was built is now another input.
  return pl_is_leaf(root) ? PL_OK : cut_to_fit(root, device);
}

// A mask of a filter's result takes less memory than that result.
static bool narrows_stencil(const pl_node *node) {
  for (int i = 0; i < node->edges; i++) {
    const pl_node *operand = node->edge[i].node;
    if (operand && operand->stencils && pl_node_bytes(operand) > pl_node_bytes(node)) return true;
  }
  return false;
}

// The highest first, so that each takes the chain under it along.
static pl_status compute_stencils(pl_node *node, pl_device *device) {
  if (pl_is_stencil(node) || narrows_stencil(node)) return pl_node_compute(node, device);
  for (int i = 0; node->stencils && i < node->edges; i++)
    if (node->edge[i].node) PL_TRY(compute_stencils(node->edge[i].node, device));
  node->stencils = 0;
  return PL_OK;
}

pl_status pl_node_prepare(pl_node *root, pl_device *device) {
  if (root->stencils) PL_TRY(compute_stencils(root, device));
  return pl_node_prepare_write(root, device);
}

// ---- Memory

bool pl_array_may_hoard(const pl_array *array) {
  return array->pending && array->pending->holds_much;
}

void pl_array_stop_hoarding(pl_array *array) {
  if (pl_is_recording()) return; // it would become part of the graph
  // Whatever goes wrong here goes wrong again when the result is asked for.
  if (array->pending && measure_graph(array->pending).held_bytes / 2 > pl_array_bytes(array))
    pl_array_eval(array);
}
