#include "array/random.h"

#include "array/script.h"
#include "core/keeper.h"
#include "core/util.h"

#include "array/kernels/random_plan.h"

const char pl_random_plan_text[] = {
#embed "array/kernels/random_plan.h" suffix(, 0)
};
const char pl_random_text[] = {
#embed "array/kernels/random.h" suffix(, 0)
};

static const pl_script script = {PL_SCRIPT_TEXTS(pl_random_plan_text, pl_random_text),
                                 PL_SCRIPT_SETTINGS("PL_DISTRIBUTION", "PL_WORDS")};

static pl_status draw(pl_array *out, pl_generator *generator, pl_distribution distribution,
                      int words, pl_arguments plan) {
  enum { BLOCK_WORK = 100 };
  if (pl_is_recording())
    return pl_fail("cannot draw random numbers while a graph is recorded, as every launch would "
                   "give the same ones; assign new ones to an array before each launch");
  plan.to = pl_array_data(out);
  plan.size = pl_array_size(out);
  plan.seed = generator->seed;
  plan.stream = generator->stream;
  plan.position = generator->position;
  int64_t blocks = pl_ceil_div(plan.size * words, PL_BLOCK_WORDS);
  pl_script_call call = {
      &script,        {out->dtype, out->dtype, distribution, words}, &plan,
      sizeof plan,    pl_ceil_div(blocks, PL_ITEM_BLOCKS),           BLOCK_WORK * (double)blocks,
      .writes = {out}};
  PL_TRY(pl_script_run(out->device, &call));
  generator->position += (uint64_t)blocks;
  return PL_OK;
}

pl_status pl_draw_uniform(pl_array *out, pl_generator *generator) {
  return draw(out, generator, PL_UNIFORM, pl_dtype_size(out->dtype) / 4, (pl_arguments){});
}

pl_status pl_draw_normal(pl_array *out, pl_generator *generator) {
  return draw(out, generator, PL_NORMAL, pl_dtype_size(out->dtype) / 4, (pl_arguments){});
}

pl_status pl_draw_integers(pl_array *out, pl_generator *generator, int64_t low, int64_t high) {
  uint64_t span = (uint64_t)high - (uint64_t)low;
  int words = span > UINT32_MAX ? 4 : (span & (span + 1)) == 0 ? 1 : 2;
  return draw(out, generator, PL_INTEGERS, words,
              (pl_arguments){.low = (uint64_t)low, .span = span});
}
