// A real GPU's texture objects.
#include "cuda/runtime.h"

#ifdef PL_HAVE_CUDA

#include "cuda/driver.h"

static CUarray_format format_of(const pl_sampler *sampler) {
  static const CUarray_format integers[2][3] = {
      {CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_UNSIGNED_INT32},
      {CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_SIGNED_INT32}};
  return sampler->is_float ? CU_AD_FORMAT_FLOAT : integers[sampler->is_signed][sampler->size / 2];
}

// A 1-D texture that is sampled is one row, so that it too can lie in an array's own memory.
static void describe_memory(const pl_sampler *sampler, CUDA_RESOURCE_DESC *memory) {
  CUdeviceptr address = (CUdeviceptr)(uintptr_t)sampler->data;
  if (sampler->is_fetched) {
    memory->resType = CU_RESOURCE_TYPE_LINEAR;
    memory->res.linear.devPtr = address;
    memory->res.linear.format = format_of(sampler);
    memory->res.linear.numChannels = (unsigned)sampler->channels;
    memory->res.linear.sizeInBytes = (size_t)(sampler->width * sampler->channels * sampler->size);
    return;
  }
  memory->resType = CU_RESOURCE_TYPE_PITCH2D;
  memory->res.pitch2D.devPtr = address;
  memory->res.pitch2D.format = format_of(sampler);
  memory->res.pitch2D.numChannels = (unsigned)sampler->channels;
  memory->res.pitch2D.width = (size_t)sampler->width;
  memory->res.pitch2D.height = (size_t)sampler->height;
  memory->res.pitch2D.pitchInBytes = (size_t)sampler->pitch;
}

static CUresult create(const pl_sampler *sampler, uint64_t *handle) {
  CUDA_RESOURCE_DESC memory = {.res.reserved = {{0}}};
  describe_memory(sampler, &memory);
  CUaddress_mode border = (CUaddress_mode)sampler->border, clamp = CU_TR_ADDRESS_MODE_CLAMP;
  CUDA_TEXTURE_DESC reading = {
      .addressMode = {border, sampler->axes == 2 ? border : clamp, clamp},
      .filterMode = sampler->is_linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
      .flags = (sampler->is_normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
               (sampler->is_unit || sampler->is_float ? 0 : CU_TRSF_READ_AS_INTEGER)};
  CUtexObject object = 0;
  CUresult result = pl_driver.cuTexObjectCreate(&object, &memory, &reading, nullptr);
  *handle = object;
  return result;
}

pl_status pl_cuda_new_texture(pl_gpu *gpu, const pl_sampler *sampler, uint64_t *handle) {
  PL_RETURN_DRIVER_CALL((pl_cuda *)gpu, "make a texture", create(sampler, handle));
}

static pl_status destroy(pl_cuda *cuda, uint64_t handle) {
  PL_RETURN_DRIVER_CALL(cuda, "free a texture", pl_driver.cuTexObjectDestroy(handle));
}

void pl_cuda_free_texture(pl_gpu *gpu, uint64_t handle) {
  if (gpu->device.backend->sync(&gpu->device) == PL_OK) destroy((pl_cuda *)gpu, handle);
}

#endif
