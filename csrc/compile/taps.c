// A stencil's inputs, which its function calls with offsets.
#include "compile/translator.h"

static pl_value confined(pl_translator *t, pl_value value, pl_value low, pl_value high,
                         const char *complaint) {
  pl_require(t, OPERATE(t, GE, value, low), complaint, value, high);
  pl_require(t, OPERATE(t, LE, value, high), complaint, value, high);
  // This changes nothing, but shows the range analysis how far the tap reaches.
  return OPERATE(t, MIN, OPERATE(t, MAX, value, low), high);
}

static pl_value offset_of(pl_translator *t, pl_term term) {
  int radius = t->out->request.radius;
  pl_value offset = pl_as_whole(t, term, "use as a stencil's offset",
                                "stencil: expected a whole number as an offset, got %L");
  // A value of its own has the range that the tests on the way here leave it.
  if (radius < 0) return OPERATE(t, ADD, offset, pl_integer(t, 0));
  return confined(t, offset, pl_integer(t, -radius), pl_integer(t, radius),
                  "stencil: the offset %d is beyond the radius, %d");
}

// From 0.
static pl_value channel_of(pl_translator *t, pl_term term, pl_value channels) {
  pl_value one = pl_integer(t, 1);
  pl_value channel = pl_as_whole(t, term, "use as a channel",
                                 "stencil: expected a whole number as a channel, got %L");
  return OPERATE(t, SUB,
                 confined(t, channel, one, channels,
                          t->out->request.dims == 2
                              ? "stencil: channel %d is out of range: the input has %d; a volume "
                                "needs the option dims = 3"
                              : "stencil: channel %d is out of range: the input has %d"),
                 one);
}

pl_term pl_call_input(pl_translator *t, pl_term input, const pl_term *arguments, int count) {
  static const char *const forms[] = {"", "dx", "dy, dx", "dz, dy, dx"};
  const pl_guard *guard = &t->found[input.id].guard;
  int dims = t->out->request.dims;
  while (count > dims && arguments[count - 1].species == V_NIL) count--;
  if (count != dims && count != dims + 1)
    return pl_refuse(t,
                     "stencil: expected p(%s) or p(%s, channel), got %d argument%s; the option "
                     "dims says how many axes a window has",
                     forms[dims], forms[dims], count, count == 1 ? "" : "s");
  bool has_channels = guard->ndim > dims;
  t->out->mixes |= count > dims;
  t->now.takes_own_channel |= count == dims && has_channels;
  if (t->out->mixes && t->now.takes_own_channel)
    return pl_refuse(t,
                     "stencil: a function that names a channel runs once a pixel, so expected "
                     "p(%s, channel) for every input that has channels",
                     forms[dims]);

  pl_value zero = pl_integer(t, 0), place[PL_CHANNEL_AXIS] = {zero, zero, zero};
  for (int i = 0; i < dims; i++) place[PL_CHANNEL_AXIS - dims + i] = offset_of(t, arguments[i]);
  if (count > dims) {
    pl_value channels =
        has_channels ? pl_scalar_from(t, (pl_source){input.id, PL_ITS_EXTENT, dims, false}, PL_I64)
                     : pl_integer(t, 1);
    pl_value channel = channel_of(t, arguments[dims], channels);
    place[0] = dims < 3 ? channel : OPERATE(t, ADD, OPERATE(t, MUL, place[0], channels), channel);
  }
  int number = input.present;
  return pl_widen(t, PUT(t, TAP, guard->dtype, number, place[0], place[1], place[2]));
}
