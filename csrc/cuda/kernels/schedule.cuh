// What the GPU's schedules share. The host fills their arguments as a list of 8-byte words.
//   PL_WIDE: an index or offset needs more than 31 bits

#if PL_WIDE
typedef u64 pl_index;
typedef i64 pl_offset;
#else
typedef u32 pl_index;
typedef i32 pl_offset;
#endif

struct pl_step_axis {
  i64 extent;
  u32 multiplier, shift; // divide by the extent
  i64 stride[PL_OPERANDS];
};

// Axes that are walked with one flat index.
template <int AXES> struct pl_group {
  i64 points;
  pl_step_axis axis[AXES];
};

struct pl_data {
  void *base[PL_OPERANDS];
};

struct pl_place {
  pl_offset offset[PL_OPERANDS];
};

PL_FUNCTION void pl_advance(pl_place &place, const pl_step_axis &axis, pl_index steps) {
#pragma unroll
  for (int k = 0; k < PL_OPERANDS; k++)
    place.offset[k] += (pl_offset)steps * (pl_offset)axis.stride[k];
}

// Takes the coordinate along `axis` off a flat index.
PL_FUNCTION pl_index pl_digit(pl_index &index, const pl_step_axis &axis) {
  pl_index rest = PL_WIDE ? index / (pl_index)axis.extent
                          : (__umulhi((u32)index, axis.multiplier) + index) >> axis.shift;
  pl_index digit = index - rest * (pl_index)axis.extent;
  index = rest;
  return digit;
}

template <int AXES>
PL_FUNCTION pl_place pl_locate(const pl_group<AXES> &group, pl_index index, pl_place place) {
#pragma unroll
  for (int i = AXES - 1; i > 0; i--)
    pl_advance(place, group.axis[i], pl_digit(index, group.axis[i]));
  pl_advance(place, group.axis[0], index);
  return place;
}

#define PL_AT(k, T) ((T *)data.base[k])
#define PL_READ_PLACE(k, T) , PL_AT(k, T)[place.offset[k]]
// The arguments that a kernel's function takes for the element at `place`.
#define PL_ELEMENT_AT_PLACE place.offset[PL_POSITION] PL_INPUTS(PL_READ_PLACE)
