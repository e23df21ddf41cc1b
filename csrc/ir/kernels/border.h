// The rule for indices beyond an edge. The host includes the names alone.

typedef enum {
  PL_REFLECT,  // b a | a b c | c b
  PL_MIRROR,   // c b | a b c | b a
  PL_NEAREST,  // a a | a b c | c c
  PL_WRAP,     // b c | a b c | a b
  PL_CONSTANT, // k k | a b c | k k
  PL_BORDER_COUNT
} pl_border;

#ifdef PL_FUNCTION
// The index from 0 that stands for `index`, however far outside that is; -1 for the constant.
PL_FUNCTION i64 pl_border_index(int border, i64 index, i64 extent) {
  if ((u64)index < (u64)extent) return index;
  if (border == PL_CONSTANT) return -1;
  if (border == PL_NEAREST || extent == 1) return index < 0 ? 0 : extent - 1;
  const i64 period = border == PL_WRAP ? extent : 2 * (extent - (border == PL_MIRROR));
  if (index < -period || index >= 2 * period) index %= period; // seldom, as it is slow
  index += index < 0 ? period : index >= period ? -period : 0;
  return index < extent ? index : period - index - (border == PL_REFLECT);
}
#endif
