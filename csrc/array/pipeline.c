#include "array/pipeline.h"

#include "core/util.h"

#include <string.h>

static const pl_window *window_of(const pl_node *node) {
  return pl_is_stencil(node) ? &node->call->routine->window : nullptr;
}

static bool uses_edge(const pl_node *user, int edge) {
  return user->edge[edge].node && (!pl_is_stencil(user) || window_of(user)->input[edge].is_read);
}

static pl_node *root_of(const pl_pipeline *self) { return self->walk.node[self->walk.count - 1]; }

static bool same_bits(double a, double b) {
  return (pl_scalar){.f64 = a}.u64 == (pl_scalar){.f64 = b}.u64;
}

// ---- Sources

static pl_part source_for(const pl_node *user, int edge) {
  pl_node *node = user->edge[edge].node;
  if (!pl_is_stencil(user)) return (pl_part){node, .frame = &user->layout.shape};
  return (pl_part){node, &node->layout.shape, user->call->fill, window_of(user)->channels > 0};
}

static int find_source(const pl_pipeline *self, pl_part wanted) {
  for (int n = 0; n < self->stencil->sources; n++) {
    const pl_part *it = &self->part[n];
    if (it->node == wanted.node && pl_shape_equal(it->frame, wanted.frame) &&
        same_bits(it->fill, wanted.fill) && it->in_layers == wanted.in_layers)
      return n;
  }
  return -1;
}

int pl_plane_of(const pl_pipeline *self, const pl_node *user, int edge) {
  int place = user->edge[edge].node->mark - 1;
  if (!self->at[place].is_filtered) return find_source(self, source_for(user, edge));
  return self->at[place].is_plane ? self->at[place].plane : -1;
}

// False if there is no room.
static bool add_plane(pl_pipeline *self, pl_part part) {
  pl_stencil *stencil = self->stencil;
  if (stencil->planes == PL_MAX_PLANES) return false;
  bool has_layers = part.in_layers && part.frame->ndim > self->dims;
  stencil->plane[stencil->planes] = (pl_plane){
      part.node->dtype, .channels = has_layers ? (int)part.frame->extent[self->dims] : 1};
  self->part[stencil->planes++] = part;
  return true;
}

bool pl_lies_across(const pl_layout *layout, const pl_shape *frame, int dims) {
  enum { SHORTEST = 64 };
  int pixels = layout->shape.ndim - frame->ndim + dims - 1, rows = pixels - 1;
  return dims > 1 && rows >= 0 && layout->stride[rows] != 0 &&
         pl_abs(layout->stride[pixels]) > pl_abs(layout->stride[rows]) &&
         pl_min(layout->shape.extent[rows], layout->shape.extent[pixels]) >= SHORTEST;
}

// ---- Obstacles

// Whether the node can be computed on the root's grid, under the border of the stencils so far.
static bool fits_grid(pl_pipeline *self, const pl_node *node) {
  const pl_window *window = window_of(node);
  if (!pl_shape_equal(&node->layout.shape, &root_of(self)->layout.shape)) return false;
  if (!window) return true;
  if (window->channels > 1 && node != root_of(self)) return false;
  if (self->dims == 0) {
    self->dims = window->dims;
    self->stencil->border = node->call->border;
  }
  return window->dims == self->dims && node->call->border == self->stencil->border;
}

// For a kernel that is too large: the middle stage; or else any stencil but the root; or else the
// largest source.
static pl_node *choose_cut(const pl_pipeline *self) {
  pl_node *stages[PL_MAX_WALK], *other = nullptr;
  int count = 0;
  for (int i = 0; i < self->walk.count - 1; i++) {
    pl_node *node = self->walk.node[i];
    if (self->at[i].is_plane) stages[count++] = node;
    if (!other || pl_is_stencil(node) || (!pl_is_stencil(other) && node->size > other->size))
      other = node;
  }
  return count > 0 ? stages[count / 2] : other;
}

// Each source reads its own operands and has its own scalars, even where sources share nodes.
static pl_node *check_sources(const pl_pipeline *self) {
  int inputs = 0, size = 0;
  for (const pl_part *it = self->part; it < self->part + self->stencil->sources; it++) {
    pl_walk walk;
    pl_walk_start(&walk, it->node);
    pl_walk_end(&walk);
    size += it->node->size;
    for (int i = 0; i < walk.count; i++) {
      const pl_node *node = walk.node[i];
      inputs += pl_is_leaf(node);
      if (pl_is_leaf(node) && pl_lies_across(&node->layout, it->frame, self->dims)) return it->node;
    }
    if (it->node->can_fault) return it->node;
  }
  return inputs > PL_MAX_INPUTS || size > 2 * PL_MAX_GRAPH ? choose_cut(self) : nullptr;
}

// ---- Stages

// False if the operand must be computed first.
static bool claim_operand(pl_pipeline *self, int user_place, int edge) {
  const pl_node *user = self->walk.node[user_place];
  const pl_window *window = window_of(user);
  typeof(&self->at[0]) its = &self->at[user->edge[edge].node->mark - 1];
  int16_t owner = self->at[user_place].owner;
  its->is_plane |= window || (its->owner >= 0 && its->owner != owner);
  its->owner = owner;
  if (!window) return true;
  bool agrees = !its->is_tapped || same_bits(its->fill, user->call->fill);
  its->is_tapped = true;
  its->fill = user->call->fill;
  return agrees && window->channels == 0 && window->input[edge].reach[PL_SLICE_AXIS] == 0;
}

// From the root down, so that all of a node's users come before it.
static pl_node *find_stages(pl_pipeline *self) {
  self->at[self->walk.count - 1].is_plane = true;
  for (int i = self->walk.count - 1; i >= 0; i--) {
    pl_node *node = self->walk.node[i];
    if (self->at[i].is_plane) self->at[i].owner = (int16_t)i;
    if (self->at[i].owner < 0) continue;
    // A halo lies outside the array, where nothing may be seen to fail.
    if (!fits_grid(self, node) ||
        (self->at[i].is_plane && node != root_of(self) && node->can_fault))
      return node;
    for (int k = 0; k < node->edges; k++) {
      pl_node *operand = node->edge[k].node;
      if (uses_edge(node, k) && self->at[operand->mark - 1].is_filtered &&
          !claim_operand(self, i, k))
        return operand;
    }
  }
  return nullptr;
}

static bool list_planes(pl_pipeline *self) {
  pl_stencil *stencil = self->stencil;
  for (int i = 0; i < self->walk.count; i++) {
    const pl_node *node = self->walk.node[i];
    for (int k = 0; self->at[i].owner >= 0 && k < node->edges; k++) {
      if (!uses_edge(node, k) || self->at[node->edge[k].node->mark - 1].is_filtered ||
          find_source(self, source_for(node, k)) >= 0)
        continue;
      if (!add_plane(self, source_for(node, k))) return false;
      stencil->sources++;
    }
  }
  for (int i = 0; i < self->walk.count; i++) {
    self->at[i].plane = (int8_t)stencil->planes;
    if (self->at[i].is_plane &&
        !add_plane(self, (pl_part){self->walk.node[i], .fill = self->at[i].fill}))
      return false;
  }
  return true;
}

static bool add_read(pl_stencil *stencil, int reader, int plane, const int32_t *reach) {
  struct pl_read *it = stencil->read;
  while (it < stencil->read + stencil->reads && (it->reader != reader || it->plane != plane)) it++;
  if (it == stencil->read + PL_MAX_READS) return false;
  if (it == stencil->read + stencil->reads)
    stencil->read[stencil->reads++] = (struct pl_read){reader, plane, 0, 0};
  it->rows = (int32_t)pl_max(it->rows, reach[PL_ROW_AXIS]);
  it->pixels = (int32_t)pl_max(it->pixels, reach[PL_PIXEL_AXIS]);
  stencil->plane[plane].depth = (int)pl_max(stencil->plane[plane].depth, reach[PL_SLICE_AXIS]);
  return true;
}

static bool list_reads(pl_pipeline *self, int reader) {
  static const int32_t own_pixel[PL_CHANNEL_AXIS];
  pl_plane *stage = &self->stencil->plane[reader];
  for (int i = 0; i < self->walk.count; i++) {
    const pl_node *node = self->walk.node[i];
    const pl_window *window = window_of(node);
    if (self->at[i].owner != self->part[reader].node->mark - 1) continue;
    stage->cost +=
        node->call ? (int)pl_min(node->call->routine->cost, 1 << 20) : pl_ops[node->op].cost;
    stage->wanders |= window && window->wanders;
    stage->loops |= window && window->loops;
    for (int k = 0; k < node->edges; k++) {
      int plane = uses_edge(node, k) ? pl_plane_of(self, node, k) : -1;
      if (plane >= 0 &&
          !add_read(self->stencil, reader, plane, window ? window->input[k].reach : own_pixel))
        return false;
    }
  }
  return true;
}

static bool fits_one_kernel(pl_pipeline *self, const pl_device *device) {
  pl_stencil *stencil = self->stencil;
  const pl_window *window = window_of(root_of(self));
  const pl_shape *shape = &root_of(self)->layout.shape;
  stencil->results = window ? (int)pl_max(window->channels, 1) : 1;
  stencil->interleave =
      shape->ndim > self->dims && stencil->results == 1 ? shape->extent[self->dims] : 1;
  if (!list_planes(self)) return false;
  for (int n = stencil->sources; n < stencil->planes; n++)
    if (!list_reads(self, n)) return false;
  return stencil->planes == stencil->sources + 1 ||
         pl_is_worth_joining(stencil, (pl_rectangle){device->tile.rows, device->tile.columns},
                             device->tile.bytes);
}

void pl_find_pipeline(pl_pipeline *self, pl_stencil *stencil, pl_node *root,
                      const pl_device *device) {
  self->stencil = stencil;
  self->obstacle = nullptr;
  self->dims = stencil->planes = stencil->sources = stencil->reads = 0;
  pl_walk_start(&self->walk, root);
  for (int i = 0; i < self->walk.count; i++) {
    const pl_node *node = self->walk.node[i];
    memset(&self->at[i], 0, sizeof self->at[i]);
    self->at[i].owner = -1;
    self->at[i].is_filtered = pl_is_stencil(node);
    for (const pl_edge *edge = node->edge; edge < node->edge + node->edges; edge++)
      self->at[i].is_filtered |= edge->node && self->at[edge->node->mark - 1].is_filtered;
  }
  if (self->at[self->walk.count - 1].is_filtered) {
    self->obstacle = find_stages(self);
    if (!self->obstacle && !fits_one_kernel(self, device)) self->obstacle = choose_cut(self);
  }
  pl_walk_end(&self->walk);
  if (!self->obstacle) self->obstacle = check_sources(self);
}
