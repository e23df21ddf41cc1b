// How the host describes the search for a pattern to the scripts.

typedef struct {
  const void *in, *pattern;
  void *out;
  long long pitch, pattern_pitch;
  int rows, columns; // of the image
  int pattern_rows, pattern_columns;
  int out_rows, out_columns;
} pl_search;

// ---- match_direct.h

// Singles hold the sum of so many squares of bytes.
enum { PL_DIRECT_SIDE = 16, PL_DIRECT_ROWS = 8, PL_DIRECT_COLUMNS = 128 };

// ---- moments.h

enum { PL_MOMENT_ROWS = 16, PL_MOMENT_COLUMNS = 256 };

typedef struct {
  const void *in;
  const double *in_variance; // where the input is itself of means; else NULL
  double *mean, *variance;   // transposed; the first may be NULL
  long long pitch, out_pitch;
  long long columns;
  int outputs, window, block; // down a column; a block is at most the window and PL_MOMENT_ROWS
} pl_moment_plan;

// ---- match_bands.h

typedef enum { PL_TWIDDLES, PL_FORWARD, PL_PRODUCT, PL_BACKWARD } pl_band_stage;

// The columns that a team transforms, and those that a thread or a warp multiplies.
enum { PL_CPU_STRIP = 32, PL_GPU_STRIP = 8, PL_CPU_STRETCH = 32, PL_GPU_STRETCH = 128 };
enum { PL_STRETCHES = 8 }; // in an item

// Transformed columns: for each plane and frequency, a row of real parts and one of imaginary ones.
typedef struct {
  double *data;
  long long pitch;
  int columns; // padded
} pl_spectra;

typedef struct {
  pl_search search;       // its pattern is of doubles, less their means
  const double *energy;   // the sum of their squares
  const double *largest;  // the image's largest finite magnitude, or NULL
  const double *variance; // of each window: {channels, slab_rows, out_columns}
  double *twiddles;       // the cosine and sine of -2 pi i / length
  pl_spectra image, pattern, products;
  int channels, length, band_rows;
  int half;                  // the result's columns that come from real parts
  int top, slab_rows, bands; // the rows of the result that are made now
} pl_band_plan;

#ifdef PL_FUNCTION
// From the sum of products and the two sums of squares, all about the means. A NaN stays one.
PL_FUNCTION pl_output pl_score(f64 products, f64 window, f64 pattern) {
  const f64 both = window * pattern;
  pl_output score = (pl_output)(products / sqrt(both));
  score = score > 1 ? 1 : score;
  score = score < -1 ? -1 : score;
  return both == 0 ? 0 : score;
}
#endif
