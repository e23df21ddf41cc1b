// The functions behind include/parlua.h.
#include "array/lent.h"
#include "array/queued.h"
#include "bind/context.h"
#include "cuda/gpu.h"
#include "omp/cpu.h"
#include "queue/work.h"

#include <parlua.h>
#include <stdlib.h>
#include <string.h>

static_assert(PARLUA_MAX_DIMS == PL_MAX_DIMS, "parlua.h states the engine's limit");

static DLDataType dlpack_type(pl_dtype dtype) {
  static const uint8_t codes[] = {[PL_BOOLEAN] = PARLUA_DL_BOOL,
                                  [PL_SIGNED] = kDLInt,
                                  [PL_UNSIGNED] = kDLUInt,
                                  [PL_FLOAT] = kDLFloat};
  return (DLDataType){codes[pl_dtypes[dtype].kind], (uint8_t)(8 * pl_dtype_size(dtype)), 1};
}

static pl_dtype check_dlpack_type(lua_State *L, DLDataType type) {
  for (pl_dtype dtype = 0; dtype < PL_DTYPE_COUNT; dtype++) {
    DLDataType known = dlpack_type(dtype);
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) return dtype;
  }
  pl_error(L, "expected the DLPack type of an array, got code %d with %d bits and %d lanes",
           type.code, type.bits, type.lanes);
}

static DLDevice dlpack_device(const pl_device *device) {
  if (device->addressable || strncmp(device->name, "cuda", 4) != 0) return (DLDevice){kDLCPU, 0};
  const char *colon = strchr(device->name, ':');
  return (DLDevice){kDLCUDA, colon ? (int)strtol(colon + 1, nullptr, 10) : pl_cuda_own_ordinal()};
}

static int is_array(lua_State *L, int index) { return pl_test_array(L, index) != nullptr; }

static pl_shape check_extents(lua_State *L, int least, int ndim, const int64_t *extents) {
  if (ndim < least || ndim > PL_MAX_DIMS)
    pl_error(L, "expected %d to %d axes, got %d", least, PL_MAX_DIMS, ndim);
  pl_shape shape = {.ndim = ndim};
  for (int axis = 0; axis < ndim; axis++) shape.extent[axis] = extents[axis];
  return shape;
}

static pl_device *check_device_name(lua_State *L, const char *name) {
  lua_pushstring(L, name);
  pl_device *device = pl_opt_device(L, lua_gettop(L));
  lua_pop(L, 1);
  return device;
}

static void new_array(lua_State *L, DLDataType type, int ndim, const int64_t *extents,
                      const char *device_name) {
  pl_dtype dtype = check_dlpack_type(L, type);
  pl_shape shape = check_extents(L, 1, ndim, extents);
  pl_device *device = check_device_name(L, device_name);
  pl_array *array = pl_push_array(L);
  PL_CALL(L, device, pl_array_new(array, device, dtype, &shape));
}

// ---- Loans

// It holds a view of its own, so it depends on neither the Lua array nor the Lua state.
typedef struct {
  DLManagedTensor tensor;
  pl_array view;
  pl_buffer *buffer; // kept in place of a fix, since a write may take it from the view
} loan;

static void end_loan(DLManagedTensor *tensor) {
  loan *ended = tensor->manager_ctx;
  if (!ended->buffer) pl_array_unfix(&ended->view);
  pl_buffer_release(ended->buffer);
  pl_array_release(&ended->view);
  free(ended);
}

static DLTensor describe(pl_array *view) {
  return (DLTensor){.device = dlpack_device(view->device),
                    .ndim = view->layout.shape.ndim,
                    .dtype = dlpack_type(view->dtype),
                    .shape = view->layout.shape.extent,
                    .strides = view->layout.stride};
}

static DLManagedTensor *open_loan(loan *made) {
  made->tensor = (DLManagedTensor){describe(&made->view), made, end_loan};
  made->tensor.dl_tensor.data = pl_array_data(&made->view);
  return &made->tensor;
}

static pl_status start_loan(pl_array *array, bool packed, DLManagedTensor **out) {
  loan *made = calloc(1, sizeof *made);
  if (!made) return pl_out_of_memory();
  pl_array *view = &made->view;
  pl_status status =
      packed ? pl_array_dense(view, array, pl_cpu_device()) : pl_array_view(view, array);
  if (status == PL_OK) status = pl_array_fix(view);
  if (status != PL_OK) {
    pl_array_release(view);
    free(made);
    return status;
  }
  open_loan(made);
  // This comes after the fix, which may itself queue a copy.
  status = view->device->backend->sync(view->device);
  if (status == PL_OK)
    *out = &made->tensor;
  else
    end_loan(&made->tensor);
  return status;
}

static DLManagedTensor *lend_out(lua_State *L, int index, bool packed) {
  pl_array *array = pl_check_array(L, lua_absindex(L, index), "borrow");
  DLManagedTensor *tensor = nullptr;
  PL_CALL(L, array->device, start_loan(array, packed, &tensor));
  return tensor;
}

static DLManagedTensor *borrow(lua_State *L, int index) { return lend_out(L, index, false); }
static DLManagedTensor *borrow_packed(lua_State *L, int index) { return lend_out(L, index, true); }

// ---- Brief looks

static pl_status await_work(const pl_array *array, bool writes) {
  if (pl_uses_queues()) PL_TRY(pl_array_await(array, writes));
  return array->device->addressable ? PL_OK : array->device->backend->sync(array->device);
}

static int peek(lua_State *L, int index, int flags, DLTensor *tensor) {
  pl_array *array = pl_test_array(L, index);
  if (!array) return 0;
  *tensor = describe(array);
  if (!(flags & (PARLUA_READ | PARLUA_WRITE))) return 1;
  bool writes = flags & PARLUA_WRITE;
  bool serves =
      (array->device->addressable || flags & PARLUA_ON_GPU) && pl_layout_is_dense(&array->layout);
  if (!serves) {
    if (writes && pl_layout_repeats(&array->layout)) pl_check(L, pl_array_will_write(array));
    return 1;
  }
  if (array->pending || (writes && array->storage->buffer->readers)) {
    if (writes) pl_shed_readers(L, array);
    PL_CALL(L, array->device, writes ? pl_array_will_write(array) : pl_array_eval(array));
  }
  pl_check(L, await_work(array, writes));
  tensor->data = pl_array_data(array);
  return 1;
}

// Takes over the view, which `status` says was made.
static pl_status keep_view(pl_status status, pl_array *view, DLManagedTensor **out) {
  PL_TRY(status);
  status = await_work(view, false);
  loan *made = status == PL_OK ? malloc(sizeof *made) : nullptr;
  if (!made) {
    pl_array_release(view);
    return status == PL_OK ? pl_out_of_memory() : status;
  }
  made->view = *view;
  made->buffer = pl_buffer_retain(view->storage->buffer);
  *out = open_loan(made);
  return PL_OK;
}

static DLManagedTensor *hold(lua_State *L, int index, int flags) {
  pl_array *array = pl_check_array(L, lua_absindex(L, index), "hold"), view = {};
  pl_device *device = flags & PARLUA_ON_GPU ? array->device : pl_cpu_device();
  DLManagedTensor *tensor = nullptr;
  pl_check(L, pl_refuse_recording("read a value"));
  PL_CALL(L, device,
          keep_view((flags & PARLUA_COPY ? pl_array_copy : pl_array_dense)(&view, array, device),
                    &view, &tensor));
  return tensor;
}

// ---- Memory that becomes an array

static DLManagedTensor *allocate(int64_t bytes) {
  pl_array view = {};
  DLManagedTensor *tensor = nullptr;
  keep_view(pl_array_new(&view, pl_cpu_device(), PL_U8, &(pl_shape){1, {bytes}}), &view, &tensor);
  return tensor;
}

static void adopt(lua_State *L, DLManagedTensor *block, DLDataType type, int ndim,
                  const int64_t *extents, const char *device_name) {
  pl_array whole = ((loan *)block->manager_ctx)->view;
  int64_t bytes = pl_array_bytes(&whole);
  pl_shape shape = check_extents(L, 0, ndim, extents);
  pl_check(L, pl_shape_check(&shape));
  whole.dtype = check_dlpack_type(L, type);
  pl_layout_dense(&whole.layout, &shape);
  if (pl_array_bytes(&whole) != bytes)
    pl_error(L, "expected %lld bytes for shape %s, got %lld", (long long)pl_array_bytes(&whole),
             pl_shape_format(&shape).text, (long long)bytes);
  pl_device *device = check_device_name(L, device_name);
  pl_array *array = pl_push_array(L);
  PL_CALL(L, device, pl_array_dense(array, &whole, device));
}

static pl_device *check_dlpack_device(lua_State *L, DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return pl_cpu_device();
  if (device.device_type != kDLCUDA && device.device_type != kDLCUDAManaged)
    pl_error(L, "expected memory of the host or of CUDA, got DLPack's device type %d",
             device.device_type);
  pl_device *found = check_device_name(L, lua_pushfstring(L, "cuda:%d", device.device_id));
  lua_pop(L, 1);
  return found;
}

static void give_back(void *owner) {
  DLManagedTensor *tensor = owner;
  if (tensor->deleter) tensor->deleter(tensor);
}

static void lend(lua_State *L, DLManagedTensor *tensor) {
  const DLTensor *given = &tensor->dl_tensor;
  pl_shape shape = check_extents(L, 1, given->ndim, given->shape);
  pl_check(L, pl_shape_check(&shape));
  pl_array form = {.device = check_dlpack_device(L, given->device),
                   .dtype = check_dlpack_type(L, given->dtype)};
  pl_layout_dense(&form.layout, &shape);
  for (int axis = 0; given->strides && axis < shape.ndim; axis++)
    form.layout.stride[axis] = given->strides[axis];
  pl_check(L, pl_refuse_recording("lend memory"));
  pl_array *array = pl_push_array(L);
  char *first = given->data ? (char *)given->data + given->byte_offset : nullptr;
  PL_CALL(L, form.device, pl_array_over(array, &form, first, give_back, tensor));
}

static void where(lua_State *L) {
  pl_site site = pl_user_site(L);
  lua_pushfstring(L, "%s%s", site.text, *site.text ? ": " : "");
}

void pl_open_foreign(lua_State *L) {
  static const parlua_api api = {.version = PARLUA_API_VERSION,
                                 .is_array = is_array,
                                 .new_array = new_array,
                                 .borrow = borrow,
                                 .borrow_packed = borrow_packed,
                                 .peek = peek,
                                 .hold = hold,
                                 .allocate = allocate,
                                 .adopt = adopt,
                                 .where = where,
                                 .lend = lend};
  lua_pushlightuserdata(L, (void *)&api);
  lua_setfield(L, LUA_REGISTRYINDEX, PARLUA_API_KEY);
}
