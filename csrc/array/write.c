// Writing to storage without changing what pending expressions will give. Lua cannot say which of
// them are dead, so none is computed here: their inputs are kept instead.
#include "array/plan.h"
#include "array/queued.h"
#include "core/stats.h"
#include "core/util.h"

typedef struct {
  pl_storage *storage;
  pl_dtype type;
  pl_layout region;
  bool overwrites;   // every element of the region gets a new value, so the old need not be carried
  bool disturbs_all; // treat every reader as overlapping
  int harmless_count;
  const pl_node *harmless[PL_MAX_INPUTS]; // readers that this very write uses up
} write;

static bool disturbs(const write *change, const pl_node *reader) {
  for (int i = 0; i < change->harmless_count; i++)
    if (change->harmless[i] == reader) return false;
  return change->disturbs_all || pl_layout_may_overlap(&reader->layout, &change->region);
}

// The reader, or nullptr if neither it nor any after it can be disturbed.
static pl_node *unless_past(const write *change, pl_node *reader) {
  if (!reader || change->disturbs_all) return reader;
  pl_span written = pl_layout_span(&change->region);
  return reader->onward.high < written.low || reader->onward.low > written.high ? nullptr : reader;
}

// The reader's elements, each once.
static pl_layout distinct_elements(const pl_node *reader) {
  pl_layout layout = reader->layout;
  for (int axis = 0; axis < layout.shape.ndim; axis++)
    if (layout.stride[axis] == 0) layout.shape.extent[axis] = pl_min(layout.shape.extent[axis], 1);
  return layout;
}

static pl_status copy_elements(pl_buffer *to, const pl_layout *into, pl_buffer *from,
                               const pl_layout *out_of, pl_dtype type) {
  pl_node leaf = {.op = PL_OP_INPUT, .dtype = type, .buffer = from, .layout = *out_of};
  return pl_node_write(&leaf, to, type, into);
}

static pl_status save_reader(pl_node *reader) {
  pl_layout from = distinct_elements(reader), to;
  pl_layout_dense(&to, &from.shape);
  pl_buffer *saved;
  int64_t bytes = pl_shape_size(&to.shape) * pl_dtype_size(reader->dtype);
  PL_TRY(pl_scratch_new(reader->buffer->device, bytes, &saved));
  pl_status status = copy_elements(saved, &to, reader->buffer, &from, reader->dtype);
  if (status == PL_OK) status = pl_layout_broadcast(&to, &reader->layout.shape);
  if (status == PL_OK) pl_node_settle(reader, saved, &to);
  pl_buffer_release(saved);
  return status;
}

static int64_t copy_cost(const write *change, const pl_layout *part) {
  return pl_shape_size(&part->shape) * pl_dtype_size(change->type) +
         change->storage->buffer->device->launch_cost;
}

static pl_layout whole_storage(const pl_storage *storage, pl_dtype type) {
  return (pl_layout){{1, {storage->buffer->bytes / pl_dtype_size(type)}}, 0, {1}};
}

// The parts that new storage must be given from the old, and what copying them costs.
static int parts_to_carry(const write *change, pl_layout parts[PL_MAX_GAPS], int64_t *cost) {
  pl_layout whole = whole_storage(change->storage, change->type);
  int count =
      change->overwrites ? pl_layout_gaps(&change->region, whole.shape.extent[0], parts) : -1;
  *cost = 0;
  for (int i = 0; i < count; i++) *cost += copy_cost(change, &parts[i]);
  if (count >= 0 && *cost < copy_cost(change, &whole)) return count;
  parts[0] = whole;
  *cost = copy_cost(change, &whole);
  return 1;
}

static int64_t cost_of_saving(write *change) {
  enum { SEARCH_COST = 256 }; // bytes that could be moved while one reader is looked at
  pl_buffer *buffer = change->storage->buffer;
  // Many writes that each pass many readers would take quadratic time.
  if (buffer->search_cost > buffer->bytes + 64 * buffer->device->launch_cost) {
    change->disturbs_all = true;
    buffer->search_cost = 0;
  }
  int64_t cost = 0;
  for (pl_node *reader = buffer->readers; (reader = unless_past(change, reader));
       reader = reader->next_reader) {
    buffer->search_cost += SEARCH_COST;
    if (!disturbs(change, reader)) continue;
    pl_layout elements = distinct_elements(reader);
    cost += copy_cost(change, &elements);
  }
  return cost;
}

// Saves the disturbed readers' elements or makes a new buffer, whichever moves fewer bytes.
// Gives a reference to the buffer to write to, for end_write.
static pl_status begin_write(write *change, pl_buffer **target) {
  pl_buffer *old = change->storage->buffer;
  int64_t saving = old->readers ? cost_of_saving(change) : 0, moving = 0;
  pl_layout parts[PL_MAX_GAPS];
  int count = saving ? parts_to_carry(change, parts, &moving) : 0;
  if (saving <= moving || pl_is_recording()) { // a graph holds the address
    for (pl_node *reader = saving ? old->readers : nullptr, *next; reader; reader = next) {
      next = unless_past(change, reader->next_reader);
      if (disturbs(change, reader)) PL_TRY(save_reader(reader));
    }
    *target = pl_buffer_retain(old);
    return PL_OK;
  }
  PL_TRY(pl_buffer_new(old->device, old->bytes, target));
  pl_status status = PL_OK;
  for (int i = 0; i < count && status == PL_OK; i++)
    status = copy_elements(*target, &parts[i], old, &parts[i], change->type);
  if (status != PL_OK) pl_buffer_release(*target);
  return status;
}

// A new buffer takes the old one's place only if the write succeeded.
static pl_status end_write(const write *change, pl_buffer *target, pl_status status) {
  pl_buffer *old = change->storage->buffer;
  bool swaps = status == PL_OK && target != old;
  if (swaps) change->storage->buffer = target;
  if (swaps) old->is_abandoned = true;
  pl_buffer_release(swaps ? old : target);
  return status;
}

static pl_status protect_readers(write *change) {
  pl_buffer *target;
  PL_TRY(begin_write(change, &target));
  return end_write(change, target, PL_OK);
}

static pl_status check_target(pl_array *target) {
  if (pl_layout_repeats(&target->layout) && pl_array_size(target) > 0)
    return pl_fail("cannot write to a view that repeats elements, as a broadcast one does; "
                   "write to a :copy() of it");
  return pl_array_eval(target);
}

static write write_to(const pl_array *target, bool overwrites) {
  return (write){target->storage, target->dtype, target->layout, .overwrites = overwrites};
}

pl_status pl_array_will_write(pl_array *array) {
  PL_TRY(check_target(array));
  if (!array->storage->buffer->readers) return PL_OK;
  write change = write_to(array, false);
  return protect_readers(&change);
}

pl_status pl_array_fix(pl_array *array) {
  PL_TRY(pl_array_eval(array));
  if (array->storage->buffer->readers) {
    write change = write_to(array, false);
    change.disturbs_all = true;
    PL_TRY(protect_readers(&change));
  }
  array->storage->fixes++;
  return PL_OK;
}

void pl_array_unfix(pl_array *array) { array->storage->fixes--; }

pl_status pl_array_set(pl_array *array, int64_t offset, pl_scalar value) {
  PL_TRY(check_target(array));
  if (array->storage->buffer->readers)
    PL_TRY(protect_readers(&(write){array->storage, array->dtype, .region.offset = offset}));
  pl_device *device = array->device;
  int size = pl_dtype_size(array->dtype);
  char *element = array->storage->buffer->data + offset * size;
  if (!device->addressable || pl_array_is_guarded(array))
    return device->backend->copy(device, element, &value, (size_t)size, PL_TO_DEVICE);
  pl_scalar_store(element, array->dtype, value);
  return PL_OK;
}

static pl_status fill(pl_buffer *buffer, const pl_array *target, pl_scalar value) {
  if (value.u64 == 0 && pl_layout_is_dense(&target->layout)) {
    char *data = buffer->data + target->layout.offset * pl_dtype_size(target->dtype);
    pl_count(PL_BYTES_MOVED, pl_array_bytes(target));
    return buffer->device->backend->zero(buffer->device, data, (size_t)pl_array_bytes(target));
  }
  pl_planner planner;
  pl_map_start(&planner, buffer, target->dtype, &target->layout);
  return pl_map_finish(&planner, pl_plan_scalar(&planner, target->dtype, value));
}

pl_status pl_array_fill(pl_array *target, pl_scalar value) {
  PL_TRY(check_target(target));
  if (pl_array_size(target) == 0) return PL_OK;
  write change = write_to(target, true);
  pl_buffer *buffer;
  PL_TRY(begin_write(&change, &buffer));
  return end_write(&change, buffer, fill(buffer, target, value));
}

// In `m[i] = m[i] * 2` each element is read just before it is overwritten, and the expression
// itself can be found in the target afterwards. That spares a leaf unless someone else reaches it.
static void find_harmless(write *change, pl_node *root) {
  pl_walk walk;
  pl_walk_start(&walk, root);
  int outside[PL_MAX_WALK]; // references from elsewhere, or from nodes that have such
  for (int i = 0; i < walk.count; i++) outside[i] = walk.node[i]->references;
  outside[walk.count - 1] = 0;
  for (int i = walk.count - 1; i >= 0; i--) {
    const pl_node *node = walk.node[i];
    if (outside[i] > 0) continue;
    for (int j = 0; j < node->edges; j++)
      if (node->edge[j].node) outside[node->edge[j].node->mark - 1]--;
    if (node->buffer == change->storage->buffer && pl_layout_equal(&node->layout, &change->region))
      change->harmless[change->harmless_count++] = node;
  }
  pl_walk_end(&walk);
}

static bool reads_disturbed(const write *change, pl_node *root) {
  pl_walk walk;
  pl_walk_start(&walk, root);
  pl_walk_end(&walk);
  for (int i = 0; i < walk.count - 1; i++)
    if (walk.node[i]->buffer == change->storage->buffer && disturbs(change, walk.node[i]))
      return true;
  return false;
}

static pl_status assign_node(pl_array *target, pl_node *node) {
  PL_TRY(pl_node_prepare_write(node, target->device));
  // A kernel that fails halfway must not have touched the target.
  if (node->can_fault) PL_TRY(pl_node_compute(node, target->device));
  bool fixed = pl_storage_is_fixed(target->storage);
  // Leaves on fixed storage are on no list of readers.
  if (fixed && node->buffer == target->storage->buffer &&
      pl_layout_may_overlap(&node->layout, &target->layout))
    PL_TRY(save_reader(node));

  write change = write_to(target, true);
  bool settles = !fixed && !pl_is_leaf(node) && !node->stencils && node->dtype == target->dtype &&
                 pl_shape_equal(&node->layout.shape, &target->layout.shape);
  if (settles) find_harmless(&change, node);
  // A graph cannot swap buffers. Computing first costs one copy, where saving costs one a reader.
  if (pl_is_recording() && reads_disturbed(&change, node)) {
    PL_TRY(pl_node_compute(node, target->device));
    change.harmless_count = 0;
  }
  pl_buffer *buffer;
  PL_TRY(begin_write(&change, &buffer));
  pl_status status = pl_node_write(node, buffer, target->dtype, &target->layout);
  // Otherwise the expression keeps its inputs, so that the target gains no reader.
  if (status == PL_OK && change.harmless_count > 0 && buffer == change.storage->buffer)
    pl_node_settle(node, buffer, &target->layout);
  return end_write(&change, buffer, status);
}

pl_status pl_check_assignable(const pl_layout *value, const pl_shape *target) {
  pl_layout spread = *value;
  // As in NumPy, leading axes of extent 1 may be more than the target has.
  while (spread.shape.ndim > target->ndim && spread.shape.extent[0] == 1)
    pl_layout_select(&spread, 0, 0);
  if (pl_layout_broadcast(&spread, target) != PL_OK)
    return pl_fail("cannot assign shape %s to shape %s: it does not broadcast",
                   pl_shape_format(&value->shape).text, pl_shape_format(target).text);
  return PL_OK;
}

pl_status pl_array_assign(pl_array *target, pl_array *value) {
  if (target->device != value->device)
    return pl_array_can_cross(target, value) ? pl_array_cross(target, value)
                                             : pl_same_device(target->device, value->device);
  PL_TRY(pl_check_assignable(&value->layout, &target->layout.shape));
  PL_TRY(check_target(target));
  if (pl_array_size(target) == 0) return PL_OK;
  pl_node *node = pl_node_of(value);
  if (!node) return pl_out_of_memory();
  pl_status status = assign_node(target, node);
  pl_node_release(node);
  return status;
}
