#include "array/sort.h"

#include "array/script.h"
#include "core/util.h"

#include "array/kernels/top_plan.h"

const char pl_top_plan_text[] = {
#embed "array/kernels/top_plan.h" suffix(, 0)
};
const char pl_top_text[] = {
#embed "array/kernels/top.h" suffix(, 0)
};
const char pl_top_few_text[] = {
#embed "array/kernels/top_few.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_keys_text, pl_top_plan_text, pl_top_text),
                                 PL_SCRIPT_SETTINGS("PL_STAGE")};
static const pl_script few_script = {
    PL_SCRIPT_TEXTS(pl_keys_text, pl_top_plan_text, pl_top_few_text), PL_SCRIPT_SETTINGS(nullptr)};

enum {
  WORTH_NARROWING = 16384, // elements in all
  ONE_THREADS_ROW = 1 << 17,
  SHORTEST_SHIFT = 3,
  LONGEST_SHIFT = 12,
  ITEM_ELEMENTS = 4096,
};

// The arrays, in the order in which they are made.
enum { ROWS, BESTS, TOP_BESTS, TOP_RUNS, CHOSEN, GATHERED, SORTED, ORDER, ARRAYS };

typedef struct {
  pl_array array[ARRAYS];
  pl_arguments plan;
} topping;

// Makes `out`, with rows of `length`.
static pl_status run(topping *self, int stage, pl_array *out, const pl_array *from,
                     int64_t length) {
  pl_shape shape = from->layout.shape;
  shape.extent[shape.ndim - 1] = length;
  PL_TRY(pl_array_new(out, from->device, from->dtype, &shape));
  const pl_array *chosen = stage == PL_FIND_BESTS ? nullptr : &self->array[CHOSEN];
  int64_t reads = chosen ? 4 : (int64_t)1 << self->plan.shift;
  pl_arguments plan = self->plan;
  plan.from = pl_array_data(from);
  plan.chosen = chosen ? pl_array_data(chosen) : nullptr;
  plan.to = pl_array_data(out);
  plan.outputs = pl_array_size(out);
  plan.per_item = pl_max(ITEM_ELEMENTS / reads, 8);
  pl_script_call call = {&script,
                         {from->dtype, from->dtype, stage},
                         &plan,
                         sizeof plan,
                         pl_ceil_div(plan.outputs, plan.per_item),
                         8 * (double)(plan.outputs * reads),
                         {from, chosen},
                         {out}};
  return pl_script_run(out->device, &call);
}

// A copy, since a view would keep all the rest alive.
static pl_status copy_start(pl_array *out, pl_array *whole, int64_t k) {
  pl_layout_slice(&whole->layout, whole->layout.shape.ndim - 1, 0, k, 1);
  return pl_array_copy(out, whole, whole->device);
}

static pl_status find_few(topping *self, pl_array *values, pl_array *indices, pl_array *input) {
  pl_array *rows = &self->array[ROWS];
  pl_arguments *plan = &self->plan;
  pl_shape shape = input->layout.shape;
  shape.extent[shape.ndim - 1] = plan->k;
  PL_TRY(pl_dense_as(rows, input, input->dtype));
  PL_TRY(pl_array_new(values, input->device, input->dtype, &shape));
  PL_TRY(pl_array_new(indices, input->device, PL_I64, &shape));
  plan->from = pl_array_data(rows);
  plan->to = pl_array_data(values);
  plan->indices = pl_array_data(indices);
  pl_script_call call = {&few_script,
                         {input->dtype, input->dtype},
                         plan,
                         sizeof *plan,
                         pl_array_size(input) / plan->length,
                         16 * (double)pl_array_size(input),
                         {rows},
                         {values, indices}};
  return pl_script_run(input->device, &call);
}

static pl_status find_top(topping *self, pl_array *values, pl_array *indices, pl_array *input) {
  pl_array *array = self->array;
  pl_arguments *plan = &self->plan;
  int64_t k = plan->k, runs_for_each = plan->length / pl_max(k, 1);
  if (input->device->addressable && k > 0 && k <= PL_STRANDS && runs_for_each >= 8 &&
      plan->length <= ONE_THREADS_ROW)
    return find_few(self, values, indices, input);
  // The runs' bests and the gathered elements are then about as many.
  while (plan->shift < LONGEST_SHIFT && runs_for_each >> 2 * (plan->shift + 1)) plan->shift++;
  if (k == 0 || plan->shift < SHORTEST_SHIFT || pl_array_size(input) < WORTH_NARROWING) {
    PL_TRY(pl_array_sort(&array[SORTED], &array[ORDER], input, plan->descending));
    PL_TRY(copy_start(indices, &array[ORDER], k));
    return copy_start(values, &array[SORTED], k);
  }
  plan->runs = pl_ceil_div(plan->length, (int64_t)1 << plan->shift);
  PL_TRY(pl_dense_as(&array[ROWS], input, input->dtype));
  PL_TRY(run(self, PL_FIND_BESTS, &array[BESTS], &array[ROWS], plan->runs));
  PL_TRY(pl_array_top(&array[TOP_BESTS], &array[TOP_RUNS], &array[BESTS], k, plan->descending));
  PL_TRY(pl_array_sort(&array[CHOSEN], nullptr, &array[TOP_RUNS],
                       false)); // so equals keep their order
  PL_TRY(run(self, PL_GATHER_RUNS, &array[GATHERED], &array[ROWS], k << plan->shift));
  PL_TRY(pl_array_sort(&array[SORTED], &array[ORDER], &array[GATHERED], plan->descending));
  PL_TRY(run(self, PL_FIND_INDICES, indices, &array[ORDER], k));
  return copy_start(values, &array[SORTED], k);
}

pl_status pl_array_top(pl_array *values, pl_array *indices, pl_array *array, int64_t k,
                       bool descending) {
  const pl_shape *shape = &array->layout.shape;
  topping self = {
      .plan = {.length = shape->extent[shape->ndim - 1], .k = k, .descending = descending}};
  pl_status status = find_top(&self, values, indices, array);
  for (int i = 0; i < ARRAYS; i++) pl_array_release(&self.array[i]);
  if (status == PL_OK) return PL_OK;
  pl_array_release(values);
  pl_array_release(indices);
  return status;
}
