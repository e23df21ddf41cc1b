// Writing and adding where indices may repeat, with a result that no timing changes. The CPU
// follows the keys in order. A GPU sorts them, so that equal keys form runs.
#include "array/expression.h"
#include "array/keyed.h"
#include "array/picks.h"
#include "array/scan.h"
#include "array/sort.h"
#include "core/util.h"

// The arrays that a call may make.
enum {
  VALUES,
  SPREAD,
  KEYS,
  SORTED,
  ORDER,
  DIFFERS,
  EDGES,
  IS_LAST,
  GATHERED,
  WIDENED,
  TOTALS,
  OLD,
  UPDATED,
  COPY,
  INDICES,
  ARRAYS = INDICES + PL_MAX_DIMS
};

typedef struct {
  pl_array *target;
  pl_picks picks;
  pl_selection chosen;
  int64_t count, width; // of the keys, and of the elements that each picks
  unsigned used;        // a bit for each array that has been set
  pl_array array[ARRAYS];
} scattering;

// An empty array, which `finish` releases.
static pl_array *fresh(scattering *self, int name) {
  self->used |= 1U << name;
  pl_array *array = &self->array[name];
  array->storage = nullptr;
  array->pending = nullptr;
  return array;
}

static pl_status finish(scattering *self, pl_status status) {
  for (; self->used; self->used &= self->used - 1)
    pl_array_release(&self->array[__builtin_ctz(self->used)]);
  return status;
}

// ---- Views, which hold no reference

static pl_array reshaped(const pl_array *dense, pl_shape shape) {
  pl_array view = *dense;
  pl_layout_dense(&view.layout, &shape);
  view.layout.offset = dense->layout.offset;
  return view;
}

static pl_array run_of(const pl_array *dense, int64_t first, int64_t count) {
  pl_array view = reshaped(dense, (pl_shape){1, {count}});
  view.layout.offset += first;
  return view;
}

static pl_picks rows_at(pl_array *indices, bool is_valid) {
  return (pl_picks){1, {{indices, .name = 1, .is_valid = is_valid}}};
}

// The target with a row for each key. False unless the picked axes lead and the strides allow it.
static bool target_as_rows(const scattering *self, pl_array *rows) {
  *rows = *self->target;
  pl_shape shape = {2, {pl_count_keys(rows, &self->picks), self->width}};
  return self->picks.of[self->picks.count - 1].axis < self->picks.count &&
         pl_layout_reshape(&rows->layout, &shape);
}

static pl_layout spread_values(const scattering *self) {
  pl_layout layout = self->array[VALUES].layout;
  while (layout.shape.ndim > self->chosen.layout.shape.ndim) pl_layout_select(&layout, 0, 0);
  pl_layout_broadcast(&layout, &self->chosen.layout.shape); // as has been checked
  return layout;
}

// The values with a row for each key, where the indices' axes lead.
static pl_status values_as_rows(scattering *self, pl_dtype type, pl_array *rows) {
  pl_shape shape = {2, {self->count, self->width}};
  *rows = self->array[VALUES];
  rows->layout = spread_values(self);
  if (rows->dtype == type && pl_layout_reshape(&rows->layout, &shape)) return PL_OK;
  PL_TRY(pl_dense_as(fresh(self, SPREAD), rows, type));
  *rows = reshaped(&self->array[SPREAD], shape);
  return PL_OK;
}

// ---- Keys

static pl_status find_keys(scattering *self) {
  return pl_find_keys(fresh(self, KEYS), self->target, &self->picks, &self->chosen);
}

// The same, or the one array of indices where that serves.
static pl_status find_dense_keys(scattering *self) {
  pl_array *indices = self->picks.of[0].indices;
  bool serves = self->picks.count == 1 && pl_layout_is_dense(&indices->layout);
  return serves ? pl_array_view(fresh(self, KEYS), indices) : find_keys(self);
}

// Compares each of the dense keys but the first with the one before it.
static pl_status compare_neighbours(scattering *self, pl_op op, const pl_array *keys) {
  pl_array later = run_of(keys, 1, self->count - 1), earlier = run_of(keys, 0, self->count - 1);
  pl_operand operands[] = {{.array = &later}, {.array = &earlier}};
  return pl_array_apply(fresh(self, DIFFERS), op, operands, nullptr);
}

// Sorts the keys stably. EDGES is true before and after each run of equal ones.
static pl_status find_runs(scattering *self) {
  pl_array *array = self->array;
  PL_TRY(find_keys(self));
  pl_array keys = run_of(&array[KEYS], 0, self->count);
  PL_TRY(pl_array_sort(fresh(self, SORTED), fresh(self, ORDER), &keys, false));
  PL_TRY(pl_array_new(fresh(self, EDGES), keys.device, PL_BOOL, &(pl_shape){1, {self->count + 1}}));
  PL_TRY(pl_array_fill(&array[EDGES], (pl_scalar){true}));
  PL_TRY(compare_neighbours(self, PL_OP_NE, &array[SORTED]));
  pl_array inner = run_of(&array[EDGES], 1, self->count - 1);
  return pl_array_assign(&inner, &array[DIFFERS]);
}

// ---- Starting

static pl_status check(pl_selection *chosen, const pl_array *target, const pl_picks *picks,
                       const pl_array *values) {
  PL_TRY(pl_lay_out_picks(chosen, target, picks));
  if (values) {
    PL_TRY(pl_same_device(target->device, values->device));
    PL_TRY(pl_check_assignable(&values->layout, &chosen->layout.shape));
  }
  return pl_check_picks(target, picks);
}

// A computed view of `array` that writing to `target` cannot change.
static pl_status set_apart(pl_array *out, pl_array *array, const pl_array *target) {
  PL_TRY(pl_array_eval(array));
  bool shares = array->storage->buffer == target->storage->buffer;
  return shares ? pl_array_copy(out, array, array->device) : pl_array_view(out, array);
}

// Leaves a `count` of 0 where there is nothing to write.
static pl_status start(scattering *self, pl_array *target, const pl_picks *picks,
                       pl_array *values) {
  self->used = 0;
  self->target = target;
  self->picks = *picks;
  PL_TRY(check(&self->chosen, target, picks, values));
  PL_TRY(pl_array_eval(target));
  if (values) PL_TRY(set_apart(fresh(self, VALUES), values, target));
  for (int i = 0; i < picks->count; i++) {
    self->picks.of[i].indices = fresh(self, INDICES + i);
    PL_TRY(set_apart(self->picks.of[i].indices, picks->of[i].indices, target));
  }
  int64_t size = pl_shape_size(&self->chosen.layout.shape);
  self->count = size ? pl_shape_size(&self->chosen.common) : 0;
  self->width = size / pl_max(self->count, 1);
  return pl_array_will_write(target);
}

// ---- Writing

static pl_status store(scattering *self, const pl_array *wanted) {
  return pl_store_picks(self->target, &self->picks, &self->chosen, &self->array[VALUES],
                        (pl_scalar){}, wanted);
}

// Masks name nothing twice, and values that are the same for every key may land in any order.
static bool order_matters(const scattering *self) {
  bool may_repeat = false, values_differ = false;
  for (int i = 0; i < self->picks.count; i++) may_repeat |= !self->picks.of[i].is_valid;
  pl_layout values = spread_values(self);
  int end = values.shape.ndim - self->chosen.last_axes;
  for (int axis = end - self->chosen.common.ndim; axis < end; axis++)
    values_differ |= values.shape.extent[axis] > 1 && values.stride[axis] != 0;
  return may_repeat && values_differ;
}

static pl_status write_in_order(scattering *self, const pl_array *rows) {
  PL_TRY(find_dense_keys(self));
  // Keys that rise, as nonzero's do, can be dealt to the threads, which then need not read them
  // all.
  if (self->count > 1 && pl_keyed_owners(rows, self->count) > 1) {
    pl_scalar rise;
    PL_TRY(compare_neighbours(self, PL_OP_GT, &self->array[KEYS]));
    PL_TRY(pl_array_total(&self->array[DIFFERS], &(pl_reduction){PL_ALL, .axes = 1}, &rise,
                          &(pl_dtype){}));
    if (rise.u8) return store(self, nullptr);
  }
  pl_array values;
  PL_TRY(values_as_rows(self, rows->dtype, &values));
  return pl_keyed_write(&(pl_keyed){rows, &self->array[KEYS], &values}, (pl_scalar){});
}

static pl_status write_last_of_runs(scattering *self) {
  pl_array *array = self->array;
  PL_TRY(find_runs(self));
  PL_TRY(pl_array_new(fresh(self, IS_LAST), self->target->device, PL_BOOL, &self->chosen.common));
  pl_array is_last = run_of(&array[IS_LAST], 0, self->count);
  pl_array ends = run_of(&array[EDGES], 1, self->count);
  pl_picks origins = rows_at(&array[ORDER], true);
  PL_TRY(pl_array_scatter(&is_last, &origins, &ends, (pl_scalar){}));
  return store(self, &array[IS_LAST]);
}

static pl_status write_values(scattering *self) {
  enum { BITS_FOR_EACH_KEY = 4096 }; // a longer map would take more time to clear than a sort
  if (!order_matters(self)) return store(self, nullptr);
  pl_array rows;
  if (self->target->device->addressable && target_as_rows(self, &rows))
    return write_in_order(self, &rows);
  int64_t keys = pl_count_keys(self->target, &self->picks);
  bool repeats = true;
  if (self->count <= keys && keys / BITS_FOR_EACH_KEY <= self->count)
    PL_TRY(pl_find_repeats(&repeats, self->target, &self->picks, &self->chosen));
  return repeats ? write_last_of_runs(self) : store(self, nullptr);
}

// Threads that stored into one small target would only take its cache lines from each other.
static pl_status write_number(scattering *self, pl_scalar value) {
  pl_array rows;
  if (!self->target->device->addressable || !target_as_rows(self, &rows) ||
      pl_keyed_owners(&rows, self->count) > 1)
    return pl_store_picks(self->target, &self->picks, &self->chosen, nullptr, value, nullptr);
  PL_TRY(find_dense_keys(self));
  return pl_keyed_write(&(pl_keyed){&rows, &self->array[KEYS], nullptr}, value);
}

pl_status pl_array_scatter(pl_array *target, const pl_picks *picks, pl_array *values,
                           pl_scalar value) {
  scattering self;
  pl_status status = start(&self, target, picks, values);
  if (status == PL_OK && self.count > 0)
    status = values ? write_values(&self) : write_number(&self, value);
  return finish(&self, status);
}

// ---- Adding

static pl_status add_in_order(scattering *self) {
  pl_array rows, values;
  bool is_direct = target_as_rows(self, &rows);
  if (!is_direct) {
    PL_TRY(pl_array_copy(fresh(self, COPY), self->target, self->target->device));
    rows = reshaped(&self->array[COPY], (pl_shape){2, {rows.layout.shape.extent[0], self->width}});
  }
  PL_TRY(find_dense_keys(self));
  PL_TRY(values_as_rows(self, self->array[VALUES].dtype, &values));
  PL_TRY(pl_keyed_add(&(pl_keyed){&rows, &self->array[KEYS], &values}));
  if (is_direct) return PL_OK;
  // Only the rows that were named, since other threads may be writing the rest.
  PL_TRY(pl_array_gather(fresh(self, UPDATED), &self->array[COPY], &self->picks));
  return pl_store_picks(self->target, &self->picks, &self->chosen, &self->array[UPDATED],
                        (pl_scalar){}, nullptr);
}

// A segmented scan leaves each run's total at its end.
static pl_status add_totals_of_runs(scattering *self) {
  pl_array *array = self->array, values;
  PL_TRY(find_runs(self));
  PL_TRY(values_as_rows(self, array[VALUES].dtype, &values));
  pl_picks origins = rows_at(&array[ORDER], true), rows = rows_at(&array[SORTED], true);
  PL_TRY(pl_array_gather(fresh(self, GATHERED), &values, &origins));
  PL_TRY(pl_array_cast(fresh(self, WIDENED), &array[GATHERED], PL_F64));
  pl_array heads = reshaped(&array[EDGES], (pl_shape){2, {self->count, 1}});
  PL_TRY(pl_array_scan(fresh(self, TOTALS), &array[WIDENED],
                       &(pl_scan){0, .heads = &heads, .reducer = PL_SUM}));
  PL_TRY(pl_array_gather(fresh(self, OLD), self->target, &rows));
  pl_array totals = reshaped(&array[TOTALS], array[OLD].layout.shape);
  pl_operand operands[] = {{.array = &array[OLD]}, {.array = &totals}};
  PL_TRY(pl_array_apply(fresh(self, UPDATED), PL_OP_ADD, operands, nullptr));
  PL_TRY(pl_array_assign(&array[OLD], &array[UPDATED]));
  pl_selection chosen;
  PL_TRY(pl_lay_out_picks(&chosen, self->target, &rows));
  pl_array ends = run_of(&array[EDGES], 1, self->count);
  return pl_store_picks(self->target, &rows, &chosen, &array[OLD], (pl_scalar){}, &ends);
}

pl_status pl_check_scatter_add(pl_array *target, pl_array *indices, pl_array *values) {
  pl_picks picks = rows_at(indices, false);
  PL_TRY(check(&(pl_selection){}, target, &picks, values));
  return pl_array_will_write(target);
}

pl_status pl_array_scatter_add(pl_array *target, pl_array *indices, pl_array *values) {
  scattering self;
  pl_picks picks = rows_at(indices, false);
  pl_status status = start(&self, target, &picks, values);
  if (status == PL_OK && self.count > 0)
    status = target->device->addressable ? add_in_order(&self) : add_totals_of_runs(&self);
  return finish(&self, status);
}
