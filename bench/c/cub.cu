// cub scan|sort|histogram COUNT [VALUE]: CUB on the harness's values, or on bytes that are all
// VALUE.
#include "images.h"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <string>

template <typename T> static const T *upload(const std::vector<T> &host) {
  void *values = allocate(host.size() * sizeof(T)).bytes;
  check(cudaMemcpy(values, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return (const T *)values;
}

template <typename Call> static int measure_with_scratch(const Image &result, Call call) {
  size_t bytes = 0;
  call(nullptr, bytes); // without scratch memory, it only says how much it wants
  void *scratch = allocate(bytes).bytes;
  return report(result, {[&] { return (int)call(scratch, bytes); }});
}

static int time_histogram(int size, const char *value) {
  std::vector<unsigned char> host(size, value ? atoi(value) : 0);
  for (int i = 0; !value && i < size; i++) host[i] = (unsigned char)(input_value(i, 1) * 256);
  const unsigned char *samples = upload(host);
  Image counts = new_image(U32, 1, 256, 1);
  return measure_with_scratch(counts, [&](void *scratch, size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples,
                                               (unsigned *)counts.pixels.bytes, 257, 0, 256, size);
  });
}

int main(int count, char **arguments) {
  if (count < 3) return fputs("expected an operation and the number of elements\n", stderr), 2;
  std::string operation = arguments[1];
  int size = atoi(arguments[2]), row = size * (int)sizeof(float);
  if (operation == "histogram") return time_histogram(size, arguments[3]);

  std::vector<float> host(size);
  for (int i = 0; i < size; i++) host[i] = (float)input_value(i, 1);
  const float *from = upload(host);
  Image result = {F32, 1, size, 1, row, allocate(row)};
  float *to = (float *)result.pixels.bytes;
  bool sorts = operation == "sort";
  return measure_with_scratch(result, [&](void *scratch, size_t &bytes) {
    return sorts ? cub::DeviceRadixSort::SortKeys(scratch, bytes, from, to, size)
                 : cub::DeviceScan::InclusiveSum(scratch, bytes, from, to, size);
  });
}
