#include "array/sort.h"

#include "array/script.h"
#include "core/host.h"
#include "core/keeper.h"
#include "core/util.h"

#include "array/kernels/sort_plan.h"

const char pl_keys_text[] = {
#embed "array/kernels/keys.h" suffix(, 0)
};
const char pl_sort_plan_text[] = {
#embed "array/kernels/sort_plan.h" suffix(, 0)
};
const char pl_sort_text[] = {
#embed "array/kernels/sort.h" suffix(, 0)
};
const char pl_sort_network_text[] = {
#embed "array/kernels/sort_network.h" suffix(, 0)
};
const char pl_sort_buckets_text[] = {
#embed "array/kernels/sort_buckets.h" suffix(, 0)
};
const char pl_sort_cpu_text[] = {
#embed "array/kernels/sort_cpu.h" suffix(, 0)
};
const char pl_sort_gpu_text[] = {
#embed "array/kernels/sort_gpu.h" suffix(, 0)
};

#define SORT_SCRIPT(...)                                                                           \
  {PL_SCRIPT_TEXTS(pl_keys_text, pl_sort_plan_text, pl_sort_text, __VA_ARGS__),                    \
   PL_SCRIPT_SETTINGS("PL_STAGE", "PL_INDEXED", "PL_LONG", "PL_EACH")}
static const pl_script cpu_script =
    SORT_SCRIPT(pl_sort_network_text, pl_sort_buckets_text, pl_sort_cpu_text);
static const pl_script gpu_script = SORT_SCRIPT(pl_sort_gpu_text);

enum {
  GPU_RANKED = 256, // the longest rows that are ranked
  CPU_FULL_BATCH = 512,
  CPU_PIECE = 8192, // the least
  WORTH_DEALING = 1 << 17,
  BUCKET_BYTES = 128 << 10,
  FEWEST_BUCKETS = 64,
  ROWS_FOR_ALL_CORES = 64,
  BLOCK = 256,
};

typedef struct {
  pl_array from, spare, ledger, dealing, *sorted, *order;
  pl_arguments plan;
  bool is_long;
  int size, index_size; // of an element, and of an index if the order is wanted
} sorting;

static const pl_array *if_made(const pl_array *array) { return array->storage ? array : nullptr; }

static pl_status run(const sorting *self, int stage, int each, int64_t items) {
  const pl_array *from = &self->from;
  bool is_indexed =
      self->order && stage != PL_SORT_COUNT && stage != PL_SORT_SURVEY && stage != PL_SORT_SIZE;
  pl_script_call call = {
      from->device->addressable ? &cpu_script : &gpu_script,
      {from->dtype, from->dtype, stage, is_indexed, self->is_long, each},
      &self->plan,
      sizeof self->plan,
      items,
      (stage < PL_SORT_COUNT || stage == PL_SORT_BUCKETS ? 64 : 16) *
          (double)(self->plan.rows * self->plan.length),
      {from},
      {self->sorted, self->order, if_made(&self->spare), if_made(&self->ledger)}};
  return pl_script_run(from->device, &call);
}

static pl_status new_words(pl_array *out, pl_device *device, int64_t bytes) {
  return pl_array_new(out, device, PL_U64, &(pl_shape){1, {pl_ceil_div(bytes, 8)}});
}

static pl_status make_spare(sorting *self) {
  int64_t elements = pl_array_size(&self->from);
  int64_t value_bytes = pl_ceil_div(elements * self->size, 256) * 256;
  PL_TRY(new_words(&self->spare, self->from.device, value_bytes + elements * self->index_size));
  self->plan.spare = pl_array_data(&self->spare);
  self->plan.spare_indices = (char *)self->plan.spare + value_bytes;
  return PL_OK;
}

// With so many tables of counts for each row.
static pl_status make_ledger(sorting *self, int64_t tables) {
  int64_t bytes = self->plan.rows * tables * PL_RADIX * (self->is_long ? 8 : 4);
  PL_TRY(new_words(&self->ledger, self->from.device, (int64_t)sizeof(pl_ledger) + bytes));
  PL_TRY(pl_array_fill(&self->ledger, (pl_scalar){}));
  self->plan.ledger = pl_array_data(&self->ledger);
  return PL_OK;
}

static void cut(pl_arguments *plan, int64_t piece) {
  plan->piece = piece;
  plan->pieces = pl_ceil_div(plan->length, piece);
}

static pl_status sort_in_batches(sorting *self, int64_t rows) {
  self->plan.piece = rows;
  return run(self, PL_SORT_SHORT, 1, pl_ceil_div(self->plan.rows, rows));
}

static pl_status sort_by_digits(sorting *self) {
  pl_arguments *plan = &self->plan;
  pl_array_release(&self->ledger);
  PL_TRY(make_ledger(self, plan->pieces));
  for (plan->digit = 0; plan->digit < self->size; plan->digit++) {
    PL_TRY(run(self, PL_SORT_COUNT, 1, plan->rows * plan->pieces));
    PL_TRY(run(self, PL_SORT_MOVE, 1, plan->rows * plan->pieces));
  }
  return PL_OK;
}

// Turns the counts of each piece into the places of its first elements.
static void place_buckets(pl_buckets *dealing, int64_t pieces) {
  int64_t total = 0;
  for (int bucket = 0; bucket < dealing->buckets; bucket++) {
    dealing->starts[bucket] = total;
    for (int64_t piece = 0; piece < pieces; piece++) {
      long long *place = &dealing->places[piece * dealing->buckets + bucket];
      total += *place;
      *place = total - *place;
    }
  }
  dealing->starts[dealing->buckets] = total;
}

// Sorts the plan's one row. Buckets save nothing where two digits tell the keys apart, and a very
// full one would leave the other threads idle.
static pl_status sort_long_row(sorting *self) {
  pl_arguments *plan = &self->plan;
  pl_buckets *dealing = plan->dealing;
  int64_t wanted = plan->length * (self->size + self->index_size) / BUCKET_BYTES;
  dealing->buckets = (int)pl_min(pl_max(wanted, FEWEST_BUCKETS), PL_MOST_BUCKETS);
  PL_TRY(run(self, PL_SORT_SURVEY, 1, 1));
  if (dealing->bits <= 16 || dealing->fullest * pl_host_threads() > 2 * PL_SAMPLES)
    return sort_by_digits(self);
  PL_TRY(run(self, PL_SORT_SIZE, 1, plan->pieces));
  place_buckets(dealing, plan->pieces);
  PL_TRY(run(self, PL_SORT_DEAL, 1, plan->pieces));
  return run(self, PL_SORT_BUCKETS, 1, dealing->buckets);
}

static pl_status sort_long_rows(sorting *self) {
  pl_arguments *plan = &self->plan;
  PL_TRY(new_words(&self->dealing, self->from.device, sizeof(pl_buckets)));
  plan->dealing = pl_array_data(&self->dealing);
  int64_t rows = plan->rows;
  for (plan->rows = 1; rows > 0; rows--) {
    PL_TRY(sort_long_row(self));
    plan->from = (const char *)plan->from + plan->length * self->size;
    plan->sorted = (char *)plan->sorted + plan->length * self->size;
    if (plan->order) plan->order += plan->length;
  }
  return PL_OK;
}

static pl_status sort_on_cpu(sorting *self) {
  pl_arguments *plan = &self->plan;
  bool is_short = plan->length <= PL_CPU_BATCH;
  // The network may leave a row of wide keys and indices to the radix sort.
  if (!is_short || (self->order && self->size == 8)) PL_TRY(make_spare(self));
  if (is_short) {
    int64_t rows = CPU_FULL_BATCH / 8;
    while (rows > 1 && rows * plan->length > CPU_FULL_BATCH) rows /= 2;
    return sort_in_batches(self, rows);
  }
  cut(plan, pl_max(CPU_PIECE, pl_ceil_div(plan->length, PL_CPU_PIECES)));
  // Sharing a row among threads nearly doubles the work, unless it outgrows the cache anyway.
  int64_t enough_rows = plan->length < WORTH_DEALING ? pl_host_threads() : ROWS_FOR_ALL_CORES;
  if (plan->pieces <= 4 || plan->rows >= enough_rows)
    return run(self, PL_SORT_WHOLE, 1, plan->rows);
  // Between the steps of dealing the host looks at the counts, which a graph cannot record.
  bool deals =
      self->size >= 4 && (self->size == 8 || plan->length >= WORTH_DEALING) && !pl_is_recording();
  return deals ? sort_long_rows(self) : sort_by_digits(self);
}

// As many as a thread's registers and a block's shared memory hold.
static int elements_a_thread(const sorting *self) {
  int bytes = (int)pl_max(self->size, 4) + self->index_size;
  return bytes == 4 ? 20 : self->size < 8 && bytes == 8 ? 16 : bytes <= 12 ? 12 : 8;
}

static pl_status sort_on_gpu(sorting *self) {
  pl_arguments *plan = &self->plan;
  if (plan->length <= GPU_RANKED) return sort_in_batches(self, PL_GPU_BATCH / plan->length);
  int64_t needed = pl_ceil_div(plan->length, BLOCK);
  int each = elements_a_thread(self);
  if (needed <= each) return run(self, PL_SORT_WHOLE, (int)pl_ceil_div(needed, 4) * 4, plan->rows);
  plan->tiles = pl_ceil_div(needed, each);
  cut(plan, pl_array_size(&self->from) < 1 << 24 ? 4096 : 32768);
  PL_TRY(make_spare(self));
  PL_TRY(make_ledger(self, self->size + 2 * plan->tiles));
  PL_TRY(run(self, PL_SORT_COUNT, 1, plan->rows * plan->pieces));
  for (plan->digit = 0; plan->digit < self->size; plan->digit++)
    PL_TRY(run(self, PL_SORT_MOVE, each, plan->rows * plan->tiles));
  return PL_OK;
}

static pl_status sort(sorting *self, pl_array *array, bool descending) {
  const pl_shape *shape = &array->layout.shape;
  pl_device *device = array->device;
  PL_TRY(pl_dense_as(&self->from, array, array->dtype));
  PL_TRY(pl_array_new(self->sorted, device, array->dtype, shape));
  if (self->order) PL_TRY(pl_array_new(self->order, device, PL_I64, shape));
  if (pl_shape_size(shape) == 0) return PL_OK;
  int64_t length = shape->extent[shape->ndim - 1];
  self->plan = (pl_arguments){.from = pl_array_data(&self->from),
                              .sorted = pl_array_data(self->sorted),
                              .order = self->order ? pl_array_data(self->order) : nullptr,
                              .rows = pl_shape_size(shape) / length,
                              .length = length,
                              .descending = descending};
  self->is_long = length >= 1 << 30;
  self->size = pl_dtype_size(array->dtype);
  self->index_size = !self->order ? 0 : self->is_long ? 8 : 4;
  return device->addressable ? sort_on_cpu(self) : sort_on_gpu(self);
}

pl_status pl_array_sort(pl_array *sorted, pl_array *order, pl_array *array, bool descending) {
  sorting self = {.sorted = sorted, .order = order};
  pl_status status = sort(&self, array, descending);
  pl_array_release(&self.from);
  pl_array_release(&self.spare);
  pl_array_release(&self.ledger);
  pl_array_release(&self.dealing);
  if (status == PL_OK) return PL_OK;
  pl_array_release(sorted);
  if (order) pl_array_release(order);
  return status;
}
