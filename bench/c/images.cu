// images FILTER TYPE HEIGHT WIDTH CHANNELS NUMBER...: one of NPP's filters, on u8 or f32 with 1 or
// 3 channels. Its border repeats the edge. Where NPP has several functions for a job, the fastest
// counts.
#include "images.h"

#include <cmath>
#include <map>
#include <npp.h>

static Image in, out;
static NppiSize size;
static NppStreamContext context;
static std::vector<double> numbers;
static const NppiPoint corner = {0, 0};

using Ways = std::vector<Way>;

// Calls the function for the input's type and channels.
#define BY_CHANNELS(name, ...)                                                                     \
  (in.channels == 1 ? name##_C1R_Ctx(__VA_ARGS__, context) : name##_C3R_Ctx(__VA_ARGS__, context))
#define BY_TYPE(for_bytes, for_floats, ...)                                                        \
  (in.type == U8 ? BY_CHANNELS(for_bytes, __VA_ARGS__) : BY_CHANNELS(for_floats, __VA_ARGS__))
#define CALL(name, ...) BY_TYPE(name##_8u, name##_32f, __VA_ARGS__)
#define WAY(call) [=] { return (int)(call); }

// The leading arguments of a filter that reads the margin, and of one that makes its own border.
#define PLAIN in.pixels, in.step, out.pixels, out.step, size
#define BORDERED in.pixels, in.step, size, corner, out.pixels, out.step, size
#define EDGE NPP_BORDER_REPLICATE

template <class T> static const T *to_device(const std::vector<T> &host) {
  T *device = allocate(host.size() * sizeof(T));
  check(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

static NppiSize window(void) { return {(int)numbers.at(0), (int)numbers.at(0)}; }
static NppiPoint centre(void) { return {window().width / 2, window().height / 2}; }

// SIGMA
static Ways gaussian(void) {
  double sigma = numbers.at(0), total = 0;
  int radius = (int)(4 * sigma + 0.5), taps = 2 * radius + 1;
  std::vector<float> bell;
  for (int x = -radius; x <= radius; x++)
    total += bell.emplace_back(exp(-0.5 * x * x / (sigma * sigma)));
  for (float &weight : bell) weight /= total;
  const float *weights = to_device(bell);
  return {WAY(CALL(nppiFilterGaussAdvancedBorder, BORDERED, taps, weights, EDGE)),
          WAY(CALL(nppiFilterGaussAdvanced, PLAIN, taps, weights))};
}

// SIZE, and then the weights by rows
static Ways convolve(void) {
  const float *weights = to_device(std::vector<float>(numbers.begin() + 1, numbers.end()));
  return {WAY(BY_TYPE(nppiFilterBorder32f_8u, nppiFilterBorder_32f, BORDERED, weights, window(),
                      centre(), EDGE)),
          WAY(BY_TYPE(nppiFilter32f_8u, nppiFilter_32f, PLAIN, weights, window(), centre()))};
}

// SIZE
static Ways box(void) {
  return {WAY(CALL(nppiFilterBoxBorder, BORDERED, window(), centre(), EDGE)),
          WAY(CALL(nppiFilterBox, PLAIN, window(), centre()))};
}

// SIZE
static Ways median(void) {
  Npp32u bytes = 0;
  CALL(nppiFilterMedianGetBufferSize, size, window(), &bytes);
  Npp8u *scratch = allocate(bytes);
  return {WAY(CALL(nppiFilterMedian, PLAIN, window(), centre(), scratch))};
}

static const Npp8u *full_mask(void) {
  return to_device(std::vector<Npp8u>(window().width * window().height, 1));
}

// SIZE
static Ways dilate(void) {
  const Npp8u *mask = full_mask();
  return {WAY(CALL(nppiDilateBorder, BORDERED, mask, window(), centre(), EDGE)),
          WAY(CALL(nppiFilterMax, PLAIN, window(), centre()))};
}

// SIZE
static Ways erode(void) {
  const Npp8u *mask = full_mask();
  return {WAY(CALL(nppiErodeBorder, BORDERED, mask, window(), centre(), EDGE)),
          WAY(CALL(nppiFilterMin, PLAIN, window(), centre()))};
}

// SIGMA_SPACE SIGMA_RANGE. Its window is square.
static Ways bilateral(void) {
  float space = numbers.at(0), range = numbers.at(1);
  int radius = (int)lround(1.5 * space);
  return {WAY(CALL(nppiFilterBilateralGaussBorder, BORDERED, radius, 1, range * range,
                   space * space, EDGE))};
}

// The filters below take grey bytes, so a colour image is turned grey first, within the time.
static Ways of_grey(const std::function<NppStatus(const Image &)> &filter) {
  if (in.type != U8) return {};
  if (in.channels == 1) return {WAY(filter(in))};
  Image grey = new_image(U8, in.height, in.width, 1);
  return {[=] {
    int status =
        nppiRGBToGray_8u_C3C1R_Ctx(in.pixels, in.step, grey.pixels, grey.step, size, context);
    return status ? status : (int)filter(grey);
  }};
}

static Ways harris(void) {
  int bytes = 0;
  nppiFilterHarrisCornersBorderGetBufferSize(size, &bytes);
  Npp8u *scratch = allocate(bytes);
  out = new_image(F32, in.height, in.width, 1);
  return of_grey([=](const Image &grey) {
    return nppiFilterHarrisCornersBorder_8u32f_C1R_Ctx(
        grey.pixels, grey.step, size, corner, out.pixels, out.step, size, NPP_FILTER_SOBEL,
        NPP_MASK_SIZE_3_X_3, NPP_MASK_SIZE_3_X_3, 0.04f, 1, EDGE, scratch, context);
  });
}

// LOW HIGH. Edges are 255.
static Ways canny(void) {
  int bytes = 0;
  nppiFilterCannyBorderGetBufferSize(size, &bytes);
  Npp8u *scratch = allocate(bytes);
  Npp16s low = (Npp16s)numbers.at(0), high = (Npp16s)numbers.at(1);
  out = new_image(U8, in.height, in.width, 1);
  return of_grey([=](const Image &grey) {
    return nppiFilterCannyBorder_8u_C1R_Ctx(grey.pixels, grey.step, size, corner, out.pixels,
                                            out.step, size, NPP_FILTER_SOBEL, NPP_MASK_SIZE_3_X_3,
                                            low, high, nppiNormL2, EDGE, scratch, context);
  });
}

static NppiRect whole(const Image &image) { return {0, 0, image.width, image.height}; }

// HEIGHT WIDTH and NPP's interpolation: 1 is nearest, 2 linear, 4 cubic and 8 the mean of an area.
static Ways resize(void) {
  NppiSize resized = {(int)numbers.at(1), (int)numbers.at(0)};
  int method = (int)numbers.at(2);
  out = new_image(in.type, resized.height, resized.width, in.channels);
  return {WAY(CALL(nppiResize, in.pixels, in.step, size, whole(in), out.pixels, out.step, resized,
                   whole(out), method))};
}

// The interpolation, and the two rows of the matrix that takes (x, y) from the input to the output.
static Ways warp(void) {
  static double matrix[2][3];
  for (int i = 0; i < 6; i++) matrix[i / 3][i % 3] = numbers.at(i + 1);
  int method = (int)numbers.at(0);
  return {WAY(CALL(nppiWarpAffine, in.pixels, size, in.step, whole(in), out.pixels, out.step,
                   whole(out), matrix, method))};
}

// HEIGHT WIDTH of the pattern, which is the second input. Each channel is matched on its own.
static Ways match(void) {
  NppiSize area = {(int)numbers.at(1), (int)numbers.at(0)};
  Image pattern = input_image(in.type, area.height, area.width, in.channels, 2);
  out = new_image(F32, in.height - area.height + 1, in.width - area.width + 1, in.channels);
  size_t bytes = 0;
  BY_TYPE(nppiValidNormLevelGetBufferHostSize_8u32f, nppiValidNormLevelGetBufferHostSize_32f, size,
          &bytes);
  Npp8u *scratch = allocate(bytes);
  return {WAY(BY_TYPE(nppiCrossCorrValid_NormLevel_8u32f, nppiCrossCorrValid_NormLevel_32f,
                      in.pixels, in.step, size, pattern.pixels, pattern.step, area, out.pixels,
                      out.step, scratch))};
}

static const std::map<std::string, Ways (*)(void)> filters = {
    {"gaussian", gaussian},   {"convolve", convolve}, {"box", box},
    {"median", median},       {"dilate", dilate},     {"erode", erode},
    {"bilateral", bilateral}, {"harris", harris},     {"canny", canny},
    {"resize", resize},       {"warp", warp},         {"match", match},
};

static void describe_device(void) {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  context.nMultiProcessorCount = device.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
  context.nSharedMemPerBlock = device.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = device.major;
  context.nCudaDevAttrComputeCapabilityMinor = device.minor;
}

int main(int count, char **arguments) {
  if (count < 6 || !filters.count(arguments[1])) {
    fputs("expected a filter, a type, a height, a width, channels and the filter's numbers\n",
          stderr);
    return 2;
  }
  describe_device();
  Type type = std::string(arguments[2]) == "u8" ? U8 : F32;
  size = {atoi(arguments[4]), atoi(arguments[3])};
  in = input_image(type, size.height, size.width, atoi(arguments[5]), 1);
  out = new_image(type, in.height, in.width, in.channels);
  for (int i = 6; i < count; i++) numbers.push_back(atof(arguments[i]));
  Ways ways = filters.at(arguments[1])();
  return report(out, ways);
}
