// A treap in the order of addresses. Each node sums up those under it, so that a search passes over
// all that lie elsewhere or have no longer path.
#include "region/history.h"

#include "core/hash.h"
#include "core/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  __int128 low, high; // the storage's number stands above the offset
  // The offsets, modulo `pitch`, lie from `first` to `last`. That tells columns apart.
  int64_t pitch, first, last;
  double path, written_path;
} summary;

typedef struct pl_past_use {
  struct pl_past_use *child[2];
  uint64_t priority; // a hash of the use
  pl_task_use use;
  summary own, all;
} node;

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

// Takes the pitch of which the view covers the least.
static void find_pitch(const pl_task_use *use, summary *out) {
  const pl_layout *layout = &use->layout;
  for (int axis = 0; axis < layout->shape.ndim; axis++) {
    int64_t pitch = 0, width = 1;
    for (int i = 0; i < layout->shape.ndim; i++) {
      int64_t stride = llabs(layout->stride[i]), steps = layout->shape.extent[i] - 1;
      if (stride < llabs(layout->stride[axis]))
        width += stride * steps;
      else if (steps > 0)
        pitch = common_divisor(stride, pitch);
    }
    int64_t first = pitch ? use->span.low % pitch : 0, covered = out->last - out->first + 1;
    if (first + width > pitch || (__int128)width * out->pitch >= (__int128)covered * pitch)
      continue;
    out->pitch = pitch, out->first = first, out->last = first + width - 1;
  }
}

static summary summary_of(const pl_task_use *use, double path) {
  __int128 base = (__int128)use->storage << 64;
  summary made = {base + use->span.low,  base + use->span.high, 1, 0, 0, path,
                  use->writes ? path : 0};
  find_pitch(use, &made);
  return made;
}

static void widen(summary *to, const summary *more) {
  if (more->low < to->low) to->low = more->low;
  if (more->high > to->high) to->high = more->high;
  to->first = pl_min(to->first, more->first);
  to->last = pl_max(to->last, more->last);
  if (more->pitch != to->pitch) to->pitch = 0;
  to->path = fmax(to->path, more->path);
  to->written_path = fmax(to->written_path, more->written_path);
}

static node *sum_up(node *self) {
  self->all = self->own;
  for (int side = 0; side < 2; side++)
    if (self->child[side]) widen(&self->all, &self->child[side]->all);
  return self;
}

static node *insert(node *root, const node *added) {
  if (!root) {
    root = malloc(sizeof *root);
    if (root) *root = *added;
    return root;
  }
  bool is_level = added->own.low == root->own.low;
  if (is_level && added->priority == root->priority) {
    widen(&root->own, &added->own);
    return sum_up(root);
  }
  // The halves of the hash change places, or equal addresses would make a list.
  int side =
      is_level ? added->priority << 32 > root->priority << 32 : added->own.low > root->own.low;
  node *below = root->child[side] = insert(root->child[side], added);
  if (!below || below->priority <= root->priority) return sum_up(root);
  root->child[side] = below->child[!side];
  below->child[!side] = sum_up(root);
  return sum_up(below);
}

void pl_history_add(node **history, const pl_task_use *use, double path) {
  pl_key key = {};
  size_t bytes = (size_t)use->layout.shape.ndim * sizeof(int64_t);
  pl_key_add(&key, (int64_t[]){use->storage, use->span.low, use->writes}, 3 * sizeof(int64_t));
  pl_key_add(&key, use->layout.shape.extent, bytes);
  pl_key_add(&key, use->layout.stride, bytes);
  summary own = summary_of(use, path);
  *history = insert(*history, &(node){{}, key.low, *use, own, own});
}

static double promise(const summary *past, const pl_task_use *use) {
  return use->writes ? past->path : past->written_path;
}

static double search(const node *at, const pl_task_use *use, const summary *wanted, double path) {
  if (!at || promise(&at->all, use) <= path) return path;
  const summary *all = &at->all;
  if (all->high < wanted->low || all->low > wanted->high) return path;
  if (all->pitch == wanted->pitch && (all->last < wanted->first || all->first > wanted->last))
    return path;
  if (pl_uses_conflict(use, &at->use)) path = fmax(path, at->own.path);
  int side = at->child[0] && at->child[1] &&
             promise(&at->child[1]->all, use) > promise(&at->child[0]->all, use);
  return search(at->child[!side], use, wanted, search(at->child[side], use, wanted, path));
}

double pl_history_longest(const node *history, const pl_task_use *use, double path) {
  summary wanted = summary_of(use, 0);
  return search(history, use, &wanted, path);
}

void pl_history_free(node *history) {
  if (!history) return;
  pl_history_free(history->child[0]);
  pl_history_free(history->child[1]);
  free(history);
}
