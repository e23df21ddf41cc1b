#include "array/matmul.h"

#include "array/expression.h"
#include "array/reduce.h"
#include "array/script.h"
#include "core/stats.h"
#include "core/util.h"
#include "ir/blas.h"
#include "queue/work.h"

#include <limits.h>

const char pl_product_text[] = {
#embed "ir/kernels/product.h" suffix(, 0)
};
const char pl_matmul_text[] = {
#embed "array/kernels/matmul.h" suffix(, 0)
};

// An axis along which there are several products, with its strides.
typedef struct {
  int64_t extent, a, b, out;
} batch_axis;

typedef struct {
  pl_array a, b, *out; // computed, and of one type
  pl_products product; // with the longest batch axis
  int axes;            // the other ones, which the host walks
  batch_axis axis[PL_MAX_DIMS];
} plan;

// ---- Shapes

// Makes a vector a matrix, whose new axis is at `place`.
static pl_layout as_matrices(const pl_array *array, int place) {
  pl_layout layout = array->layout;
  if (layout.shape.ndim > 1) return layout;
  layout.shape.ndim = 2;
  layout.shape.extent[!place] = array->layout.shape.extent[0];
  layout.stride[!place] = array->layout.stride[0];
  layout.shape.extent[place] = 1;
  layout.stride[place] = 0;
  return layout;
}

static pl_status refuse(const pl_array *a, const pl_array *b, const char *expected) {
  return pl_fail("matmul: expected %s, got the shapes %s and %s", expected,
                 pl_shape_format(&a->layout.shape).text, pl_shape_format(&b->layout.shape).text);
}

static pl_status result_shape(pl_shape *shape, const pl_array *a, const pl_array *b) {
  if (a->layout.shape.ndim == 0 || b->layout.shape.ndim == 0)
    return refuse(a, b, "arrays of at least one axis");
  pl_shape left = as_matrices(a, 0).shape, right = as_matrices(b, 1).shape;
  left.ndim -= 2, right.ndim -= 2;
  if (left.extent[left.ndim + 1] != right.extent[right.ndim])
    return refuse(a, b, "as many columns on the left as rows on the right");
  *shape = left;
  if (pl_shape_broadcast(shape, &right) != PL_OK)
    return refuse(a, b, "axes before the last two that broadcast");
  if (a->layout.shape.ndim > 1) shape->extent[shape->ndim++] = left.extent[left.ndim];
  if (b->layout.shape.ndim > 1) shape->extent[shape->ndim++] = right.extent[right.ndim + 1];
  return PL_OK;
}

// ---- Planning

// Of an axis that is counted from the last, which is 1. It is 0 where the axis is broadcast.
static int64_t stride_of(const pl_layout *layout, int from_last) {
  int axis = layout->shape.ndim - from_last;
  return axis < 0 || layout->shape.extent[axis] == 1 ? 0 : layout->stride[axis];
}

static int64_t extent_of(const pl_layout *layout, int from_last) {
  return from_last > layout->shape.ndim ? 1 : layout->shape.extent[layout->shape.ndim - from_last];
}

// Axes come from the last to the first. One that continues the rows, or the one before, joins it.
static void add_batch_axis(plan *self, batch_axis next) {
  pl_products *p = &self->product;
  batch_axis *last = self->axes ? &self->axis[self->axes - 1] : nullptr;
  if (!last && next.b == 0 && next.a > 0 && (p->rows == 1 || next.a == p->rows * p->a.line)) {
    p->a.line = next.a / p->rows;
    p->rows *= next.extent;
  } else if (last && next.a == last->a * last->extent && next.b == last->b * last->extent) {
    last->extent *= next.extent;
  } else {
    self->axis[self->axes++] = next;
  }
}

static void describe(plan *self) {
  pl_layout a = as_matrices(&self->a, 0), b = as_matrices(&self->b, 1);
  pl_products *p = &self->product;
  *p = (pl_products){.a = {.line = stride_of(&a, 2), .step = stride_of(&a, 1)},
                     .b = {.line = stride_of(&b, 1), .step = stride_of(&b, 2)},
                     .batches = 1,
                     .rows = extent_of(&a, 2),
                     .columns = extent_of(&b, 1),
                     .depth = extent_of(&a, 1),
                     .size = pl_dtype_size(self->out->dtype)};
  self->axes = 0;
  for (int64_t i = 3, size = p->rows * p->columns; i <= PL_MAX_DIMS; i++) {
    int64_t extent = pl_max(extent_of(&a, (int)i), extent_of(&b, (int)i));
    batch_axis next = {extent, stride_of(&a, (int)i), stride_of(&b, (int)i), size};
    if (extent > 1) add_batch_axis(self, next);
    size *= extent;
  }
  if (self->axes == 0) return;
  batch_axis *longest = self->axis;
  for (int i = 1; i < self->axes; i++)
    if (self->axis[i].extent > longest->extent) longest = &self->axis[i];
  p->batches = longest->extent;
  p->a.batch = longest->a, p->b.batch = longest->b, p->out_batch = longest->out;
  *longest = self->axis[--self->axes];
}

// ---- Three ways to do one batch. It begins at the offsets of `place`.

typedef pl_status way(const plan *self, batch_axis place);

// As sums of an expression, which suits results too thin to fill a tile.
static pl_status by_sums(const plan *self, batch_axis place) {
  const pl_products *p = &self->product;
  pl_array a = self->a, b = self->b, out = *self->out, terms = {}, sums = {};
  pl_shape all = {4, {p->batches, p->rows, p->columns, p->depth}};
  a.layout = (pl_layout){all, a.layout.offset + place.a, {p->a.batch, p->a.line, 0, p->a.step}};
  b.layout = (pl_layout){all, b.layout.offset + place.b, {p->b.batch, 0, p->b.line, p->b.step}};
  out.layout = (pl_layout){all, place.out, {p->out_batch, p->columns, 1}};
  out.layout.shape.ndim = 3;
  pl_begin_statement();
  pl_status status =
      pl_array_apply(&terms, PL_OP_MUL, (pl_operand[]){{.array = &a}, {.array = &b}}, nullptr);
  if (status == PL_OK)
    status = pl_array_reduce(&sums, &terms, &(pl_reduction){.reducer = PL_SUM, .axes = 1U << 3});
  pl_array_release(&terms);
  status = pl_end_statement(&sums, status);
  if (status == PL_OK && sums.dtype != out.dtype) {
    // Sums of integers have 64 bits. Their low halves wrap, where a conversion would saturate.
    sums.dtype = out.dtype;
    for (int axis = 0; axis < 3; axis++) sums.layout.stride[axis] *= 2;
    sums.layout.offset = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
  }
  if (status == PL_OK) status = pl_array_assign(&out, &sums);
  pl_array_release(&sums);
  return status;
}

static pl_products product_at(const plan *self, batch_axis place) {
  pl_products p = self->product;
  p.a.data = (char *)pl_array_data(&self->a) + place.a * p.size;
  p.b.data = (char *)pl_array_data(&self->b) + place.b * p.size;
  p.out = (char *)pl_array_data(self->out) + place.out * p.size;
  return p;
}

static const pl_script script = {PL_SCRIPT_TEXTS(pl_vectors_text, pl_product_text, pl_matmul_text),
                                 PL_SCRIPT_SETTINGS(nullptr)};

static pl_status by_tiles(const plan *self, batch_axis place) {
  pl_products p = product_at(self, place);
  const pl_array *out = self->out;
  pl_dtype type = pl_is_float(out->dtype) ? out->dtype : p.size == 4 ? PL_U32 : PL_U64;
  bool on_cpu = out->device->addressable;
  int64_t tiles = pl_ceil_div(p.rows, on_cpu ? PL_CPU_TILE_ROWS : PL_GPU_TILE) *
                  pl_ceil_div(p.columns, on_cpu ? PL_CPU_TILE_COLUMNS : PL_GPU_TILE);
  double work = (double)(p.batches * p.rows * p.columns) * (double)p.depth * p.size / 8;
  pl_script_call call = {&script, {type, type},         &p,   sizeof p, p.batches * tiles,
                         work,    {&self->a, &self->b}, {out}};
  return pl_script_run(out->device, &call);
}

static void *keep_product(const void *data) { return pl_duplicate(data, sizeof(pl_products), 0); }

static pl_status run_product(pl_device *device, void *product) {
  return device->blas->multiply(device, product);
}

static pl_status by_blas(const plan *self, batch_axis place) {
  static const pl_action action = {.run = run_product, .keep = keep_product, .kind = "product"};
  pl_products p = product_at(self, place);
  pl_device *device = self->out->device;
  pl_note_use(&self->a, false);
  pl_note_use(&self->b, false);
  pl_note_use(self->out, true);
  pl_count(PL_LAUNCHES, 1);
  return pl_uses_queues() ? pl_submit(device, &action, &p) : run_product(device, &p);
}

// ---- Choosing

static bool suits_blas(const pl_factor *factor, int64_t lines, int64_t depth) {
  int64_t pitch = pl_form_of(factor, lines, depth).pitch;
  return pitch > 0 && pitch <= INT_MAX && factor->batch >= 0;
}

static bool fits_int(const pl_products *p) {
  return pl_max(pl_max(p->rows, p->columns), pl_max(p->depth, p->batches)) <= INT_MAX;
}

// Only a reduction shares one long sum among threads, and it has no cost for each tiny matrix.
static bool favours_sums(const pl_products *p) {
  enum { TINY = 4 };
  bool is_tiny = pl_max(pl_max(p->rows, p->columns), p->depth) <= TINY;
  return p->rows * p->columns == 1 || (is_tiny && p->batches > 1);
}

// A few deep tiles would leave most of a GPU idle.
static bool fills_tiles(const pl_products *p, const pl_device *device) {
  enum { THIN = 4, FEW_SUMS = 1 << 14, DEEP = 1 << 12 };
  if (pl_min(p->rows, p->columns) <= THIN) return false;
  return device->addressable || p->batches * p->rows * p->columns > FEW_SUMS || p->depth < DEEP;
}

static pl_status make_dense(pl_array *array) {
  pl_array copy = {};
  PL_TRY(pl_array_copy(&copy, array, array->device));
  pl_array_release(array);
  *array = copy;
  return PL_OK;
}

// Copies the factors that a BLAS cannot read as they lie.
static pl_status prepare_blas(plan *self, bool *serves) {
  const pl_products *p = &self->product;
  pl_device *device = self->out->device;
  *serves = device->blas && pl_is_float(self->out->dtype) && fits_int(p) && !favours_sums(p);
  if (*serves) PL_TRY(device->blas->open(device, serves));
  if (!*serves) return PL_OK;
  if (!suits_blas(&p->a, p->rows, p->depth)) PL_TRY(make_dense(&self->a));
  if (!suits_blas(&p->b, p->columns, p->depth)) PL_TRY(make_dense(&self->b));
  describe(self);
  *serves = fits_int(p) && suits_blas(&p->a, p->rows, p->depth) &&
            suits_blas(&p->b, p->columns, p->depth);
  return PL_OK;
}

static pl_status walk(const plan *self, way *multiply, int axis, batch_axis place) {
  if (axis == self->axes) return multiply(self, place);
  const batch_axis *along = &self->axis[axis];
  for (int64_t i = 0; i < along->extent; i++) {
    PL_TRY(walk(self, multiply, axis + 1, place));
    place.a += along->a, place.b += along->b, place.out += along->out;
  }
  return PL_OK;
}

static pl_status convert(pl_array *out, pl_array *array, pl_dtype dtype) {
  if (array->dtype == dtype) return pl_array_view(out, array);
  PL_TRY(pl_array_new(out, array->device, dtype, &array->layout.shape));
  return pl_array_assign(out, array);
}

static pl_status compute(plan *self, pl_array *a, pl_array *b) {
  if (pl_array_size(self->out) == 0) return PL_OK;
  if (pl_array_size(a) == 0) return pl_array_fill(self->out, (pl_scalar){});
  PL_TRY(convert(&self->a, a, self->out->dtype));
  PL_TRY(convert(&self->b, b, self->out->dtype));
  describe(self);
  bool has_blas;
  PL_TRY(prepare_blas(self, &has_blas));
  way *own = fills_tiles(&self->product, a->device) ? by_tiles : by_sums;
  return walk(self, has_blas ? by_blas : own, 0, (batch_axis){});
}

pl_status pl_array_matmul(pl_array *out, pl_array *a, pl_array *b) {
  PL_TRY(pl_same_device(a->device, b->device));
  pl_shape shape;
  PL_TRY(result_shape(&shape, a, b));
  pl_dtype dtype = pl_promote(a->dtype, b->dtype);
  PL_TRY(pl_array_new(out, a->device, pl_dtype_size(dtype) < 4 ? PL_I32 : dtype, &shape));
  plan self = {.out = out};
  pl_status status = compute(&self, a, b);
  pl_array_release(&self.a);
  pl_array_release(&self.b);
  if (status != PL_OK) pl_array_release(out);
  return status;
}
