// histogram COUNT [VALUE]: CUB's histogram of the harness's bytes, or of bytes that are all VALUE.
#include "images.h"

#include <cub/device/device_histogram.cuh>

int main(int count, char **arguments) {
  if (count < 2) return fputs("expected the number of bytes\n", stderr), 2;
  int size = atoi(arguments[1]);
  std::vector<unsigned char> host(size, count > 2 ? atoi(arguments[2]) : 0);
  for (int i = 0; count == 2 && i < size; i++) host[i] = (unsigned char)(input_value(i, 1) * 256);
  unsigned char *samples = allocate(size);
  check(cudaMemcpy(samples, host.data(), size, cudaMemcpyHostToDevice));

  Image counts = new_image(U32, 1, 256, 1);
  void *scratch = nullptr;
  size_t bytes = 0;
  Way histogram = [&] {
    return (int)cub::DeviceHistogram::HistogramEven(
        scratch, bytes, samples, (unsigned *)counts.pixels.bytes, 257, 0, 256, size);
  };
  histogram(); // without scratch memory, it only says how much it wants
  scratch = allocate(bytes).bytes;
  return report(counts, {histogram});
}
