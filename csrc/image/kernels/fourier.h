// Fourier transforms down a strip of columns, in place. The frequencies come out in an order of
// their own, in which the way back takes them.

enum {
  PL_STRIP = PL_GPU ? PL_GPU_STRIP : PL_CPU_STRIP,
  PL_OWN = PL_GPU ? 1 : PL_STRIP, // a member's columns, which start at PL_FIRST_LANE
};
#define PL_FIRST_LANE (PL_MEMBER % PL_STRIP)
#define PL_SHARE_ROWS(r, count)                                                                    \
  for (i32 r = PL_MEMBER / PL_STRIP; r < (count); r += PL_TEAM * PL_OWN / PL_STRIP)
#define PL_EACH(i) PL_VECTOR for (i32 i = 0; i < PL_OWN; i++)

typedef struct {
  f64 re, im;
} pl_complex;

// A member's first column.
typedef struct {
  f64 *re, *im;
  i64 pitch;
} pl_column;

PL_FUNCTION pl_complex pl_complex_of(f64 re, f64 im) {
  const pl_complex z = {re, im};
  return z;
}

PL_FUNCTION pl_complex pl_times(pl_complex a, pl_complex b) {
  return pl_complex_of(PL_MAD(a.re, b.re, -(a.im * b.im)), PL_MAD(a.re, b.im, a.im * b.re));
}

PL_FUNCTION void pl_butterfly(pl_complex *a, pl_complex *b) {
  const pl_complex sum = {a->re + b->re, a->im + b->im};
  *b = pl_complex_of(a->re - b->re, a->im - b->im);
  *a = sum;
}

PL_FUNCTION void pl_transform_four(pl_complex *z) {
  pl_butterfly(&z[0], &z[2]);
  pl_butterfly(&z[1], &z[3]);
  const pl_complex odd = z[1];
  z[3] = pl_complex_of(z[3].im, -z[3].re);
  z[1] = z[2], z[2] = odd;
  pl_butterfly(&z[0], &z[2]);
  pl_butterfly(&z[1], &z[3]);
}

// One pass, over groups of `group` rows. The radix is a constant, 2 or 4.
PL_FUNCTION void pl_pass(pl_column column, const f64 *twiddles, i32 length, i32 group, i32 radix,
                         i32 is_back) {
  const i32 gap = group / radix, groups = length / group;
  PL_SHARE_ROWS(n, length / radix) {
    const i32 j = n & (gap - 1);
    const i64 at = ((n - j) * radix + j) * column.pitch, step = gap * column.pitch;
    pl_complex turn[4];
    PL_REPEAT(k, radix) turn[k] = ((const pl_complex *)twiddles)[k * j * groups];
    PL_EACH(i) {
      pl_complex z[4];
      PL_REPEAT(k, radix) {
        z[k] = pl_complex_of((column.re + at + k * step)[i], (column.im + at + k * step)[i]);
        if (is_back && k && radix == 4) z[k] = pl_times(z[k], turn[k]);
      }
      if (radix == 4)
        pl_transform_four(z);
      else
        pl_butterfly(&z[0], &z[1]);
      PL_REPEAT(k, radix) {
        if (!is_back && k && radix == 4) z[k] = pl_times(z[k], turn[k]);
        (column.re + at + k * step)[i] = z[k].re, (column.im + at + k * step)[i] = z[k].im;
      }
    }
  }
  PL_MEET();
}

// The length is a power of two.
PL_FUNCTION void pl_transform(pl_column column, const f64 *twiddles, i32 length) {
  i32 group = length;
  for (; group >= 4; group /= 4) pl_pass(column, twiddles, length, group, 4, 0);
  if (group == 2) pl_pass(column, twiddles, length, 2, 2, 0);
}

// Gives the values times the length. With its parts exchanged, a transform is its own inverse.
PL_FUNCTION void pl_transform_back(pl_column column, const f64 *twiddles, i32 length) {
  const pl_column exchanged = {column.im, column.re, column.pitch};
  i64 group = PL_LOG2((u64)length) % 2 ? 8 : 4;
  if (group == 8) pl_pass(exchanged, twiddles, length, 2, 2, 1);
  for (; group <= length; group *= 4) pl_pass(exchanged, twiddles, length, (i32)group, 4, 1);
}
