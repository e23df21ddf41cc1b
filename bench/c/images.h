// What the NPP and CUB baselines share: images on the GPU, and the timing of the best way.
#pragma once

#include "measure.h"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

enum Type { U8, U32, F32 };

// Converts to the pointer that a function expects.
struct Address {
  char *bytes;
  template <class T> operator T *() const { return (T *)bytes; }
};

struct Image {
  Type type;
  int height, width, channels, step;
  Address pixels;
};

static inline int size_of(Type type) { return type == U8 ? 1 : 4; }

static inline Address allocate(size_t bytes) {
  char *memory;
  check(cudaMalloc(&memory, bytes + 1));
  check(cudaMemset(memory, 0, bytes + 1));
  return {memory};
}

// Functions that know no border read beyond the image. This keeps every row aligned, too.
enum { MARGIN = 128 };

static inline Image new_image(Type type, int height, int width, int channels) {
  int pixel = channels * size_of(type), step = ((width + 2 * MARGIN) * pixel + 511) / 512 * 512;
  char *memory = allocate((size_t)(height + 2 * MARGIN) * step).bytes;
  return {type, height, width, channels, step, {memory + (size_t)MARGIN * (step + pixel)}};
}

// The harness's input, with its edges repeated in the margin.
static inline Image input_image(Type type, int height, int width, int channels, int seed) {
  Image image = new_image(type, height, width, channels);
  std::vector<unsigned char> host((size_t)(height + 2 * MARGIN) * image.step);
  for (int y = 0; y < height + 2 * MARGIN; y++) {
    unsigned char *row = &host[(size_t)y * image.step];
    int64_t first = (int64_t)std::clamp(y - MARGIN, 0, height - 1) * width;
    for (int x = 0, at = 0; x < width + 2 * MARGIN; x++) {
      int64_t pixel = first + std::clamp(x - MARGIN, 0, width - 1);
      for (int c = 0; c < channels; c++, at++) {
        float value = input_value(pixel * channels + c, seed);
        if (type == U8) row[at] = (unsigned char)(value * 256);
        if (type == F32) ((float *)row)[at] = value;
      }
    }
  }
  char *memory = image.pixels.bytes - (size_t)MARGIN * (image.step + channels * size_of(type));
  check(cudaMemcpy(memory, host.data(), host.size(), cudaMemcpyHostToDevice));
  return image;
}

static inline std::vector<double> values_of(const Image &image) {
  size_t row = (size_t)image.width * image.channels * size_of(image.type);
  std::vector<unsigned char> host(row * image.height);
  check(cudaMemcpy2D(host.data(), row, image.pixels.bytes, image.step, row, image.height,
                     cudaMemcpyDeviceToHost));
  const unsigned char *start = host.data(), *end = start + host.size();
  if (image.type == U8) return {start, end};
  if (image.type == U32) return {(const unsigned *)start, (const unsigned *)end};
  return {(const float *)start, (const float *)end};
}

// One way to get the result. It returns the library's status, which is 0 for success.
using Way = std::function<int()>;

// Prints the result of the first way that works, and the time of the fastest.
static inline int report(const Image &result, const std::vector<Way> &ways) {
  static const Way *current;
  double best = 0;
  for (const Way &way : ways) {
    if (int status = way()) {
      fprintf(stderr, "the library's status is %d\n", status);
      continue;
    }
    sync_gpu();
    if (best == 0) {
      std::vector<double> values = values_of(result);
      print_digest(values.data(), (int64_t)values.size());
    }
    current = &way;
    double seconds = measure([] { (*current)(); }, sync_gpu);
    if (best == 0 || seconds < best) best = seconds;
  }
  if (best > 0) print_seconds(best);
  return best > 0 ? 0 : 1;
}
