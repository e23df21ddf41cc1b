#include "array/stencil.h"

#include "array/expression.h"

#include <string.h>

pl_status pl_stencil_shape(pl_array *const *inputs, int count, int dims, bool mixes,
                           pl_shape *shape) {
  *shape = inputs[0]->layout.shape;
  for (int i = 0; i < count; i++) {
    const pl_shape *its = &inputs[i]->layout.shape;
    PL_TRY(pl_same_device(inputs[0]->device, inputs[i]->device));
    if (its->ndim != dims && its->ndim != dims + 1)
      return pl_fail("stencil: expected an array of %d axes, or of %d with the channels last, got "
                     "the shape %s; the option dims says how many axes a window has",
                     dims, dims + 1, pl_shape_format(its).text);
    int64_t channels = its->ndim > dims ? its->extent[dims] : 1;
    int64_t so_far = shape->ndim > dims ? shape->extent[dims] : 1;
    if (memcmp(its->extent, shape->extent, (size_t)dims * sizeof *its->extent) != 0 ||
        (!mixes && channels != so_far && channels != 1 && so_far != 1))
      return pl_fail("stencil: expected inputs of one size, got the shapes %s and %s",
                     pl_shape_format(shape).text, pl_shape_format(its).text);
    if (channels > PL_MAX_CHANNELS)
      return pl_fail("stencil: expected at most %d channels, got the shape %s; a volume needs the "
                     "option dims = 3",
                     PL_MAX_CHANNELS, pl_shape_format(its).text);
    if (its->ndim > dims && so_far == 1) *shape = *its;
  }
  return PL_OK;
}

// Leaves `converted` empty if the input serves as it is.
static pl_status ready_input(pl_array *converted, pl_array *input, pl_dtype type) {
  enum { LONGEST_CHAIN = 4 }; // beyond it halos and compiles grow faster than traffic falls
  if (input->pending && input->pending->stencils >= LONGEST_CHAIN) PL_TRY(pl_array_eval(input));
  return type == input->dtype ? PL_OK : pl_array_cast(converted, input, type);
}

pl_status pl_array_stencil(pl_array *out, const pl_bound_routine *bound, pl_outlet outlet,
                           pl_array *const *inputs, int count) {
  const pl_window *window = &bound->routine->window;
  pl_shape shape;
  PL_TRY(pl_stencil_shape(inputs, count, window->dims, window->channels > 0, &shape));
  if (window->channels > 0) {
    shape.ndim = window->dims + (window->channels > 1);
    shape.extent[window->dims] = window->channels;
  }
  pl_array ready[PL_MAX_INPUTS], *operands[PL_MAX_INPUTS];
  pl_status status = PL_OK;
  int made = 0;
  pl_begin_statement();
  for (; made < count && status == PL_OK; made++) {
    ready[made].storage = nullptr;
    ready[made].pending = nullptr;
    if (window->input[made].is_read)
      status = ready_input(&ready[made], inputs[made], window->input[made].type);
    operands[made] = ready[made].storage || ready[made].pending ? &ready[made] : inputs[made];
  }
  if (status == PL_OK) status = pl_array_map(out, bound, outlet, &shape, operands, count);
  for (int i = 0; i < made; i++) pl_array_release(&ready[i]);
  return pl_end_statement(out, status);
}
