// sort COUNT: CUB's radix sort of the harness's floats.
#include "images.h"

#include <cub/device/device_radix_sort.cuh>

int main(int count, char **arguments) {
  if (count < 2) return fputs("expected the number of floats\n", stderr), 2;
  int size = atoi(arguments[1]);
  std::vector<float> host(size);
  for (int i = 0; i < size; i++) host[i] = (float)input_value(i, 1);
  int row = size * (int)sizeof(float);
  Address values = allocate(row);
  Image sorted = {F32, 1, size, 1, row, allocate(row)};
  check(cudaMemcpy(values.bytes, host.data(), row, cudaMemcpyHostToDevice));

  void *scratch = nullptr;
  size_t bytes = 0;
  Way sort = [&] {
    return (int)cub::DeviceRadixSort::SortKeys(scratch, bytes, (const float *)values.bytes,
                                               (float *)sorted.pixels.bytes, size);
  };
  sort(); // without scratch memory, it only says how much it wants
  scratch = allocate(bytes).bytes;
  return report(sorted, {sort});
}
