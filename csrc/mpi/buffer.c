#include "mpi/buffer.h"

#include "mpi/arguments.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

void pl_block_release(pl_block **block) {
  if (*block) (*block)->deleter(*block);
  *block = nullptr;
}

// ---- Forms

static pl_form form_of(const DLTensor *tensor) {
  pl_form form = {.dtype = tensor->dtype, .ndim = tensor->ndim};
  for (int axis = 0; axis < form.ndim; axis++) form.shape[axis] = tensor->shape[axis];
  return form;
}

pl_form pl_check_form(lua_State *L, int index, const char *what) {
  DLTensor tensor;
  if (!pl_mpi.arrays->peek(L, index, 0, &tensor)) pl_mpi_expected(L, index, what, "an array");
  return form_of(&tensor);
}

pl_form_text pl_describe_form(const pl_form *form) {
  pl_form_text out;
  DLDataType type = form->dtype;
  const char *family = type.code == kDLFloat ? "an f" : type.code == kDLInt ? "an i" : "a u";
  char *at = out.text;
  at +=
      type.code == PARLUA_DL_BOOL ? sprintf(at, "a bool") : sprintf(at, "%s%d", family, type.bits);
  at += sprintf(at, " array of shape {");
  for (int axis = 0; axis < form->ndim; axis++)
    at += sprintf(at, axis ? ", %lld" : "%lld", (long long)form->shape[axis]);
  sprintf(at, "}");
  return out;
}

void pl_check_form_is(lua_State *L, int index, const char *what, const pl_form *expected) {
  pl_form given = pl_check_form(L, index, what);
  if (memcmp(&given, expected, sizeof given) != 0)
    pl_mpi_error(L, "%s: expected %s, got %s", what, pl_describe_form(expected).text,
                 pl_describe_form(&given).text);
}

// ---- Arrivals

// Kernels count on booleans being 0 or 1, whatever a C rank has sent.
static void mend_booleans(char *data, int64_t bytes, DLDataType type) {
  if (type.code != PARLUA_DL_BOOL) return;
#pragma omp simd
  for (int64_t i = 0; i < bytes; i++) data[i] = data[i] != 0;
}

void pl_push_block(lua_State *L, pl_block *block, const pl_form *form, const char *device) {
  mend_booleans(pl_block_data(block), pl_block_bytes(block), form->dtype);
  pl_mpi.arrays->adopt(L, block, form->dtype, form->ndim, form->shape, device);
}

void pl_apply(lua_State *L, int index, const char *method, const char *argument) {
  index = lua_absindex(L, index);
  lua_getfield(L, index, method);
  lua_pushvalue(L, index);
  lua_pushstring(L, argument);
  lua_call(L, 2, 1);
  lua_replace(L, index);
}

void pl_target_open(lua_State *L, int index, const char *what, bool lasts, int flags,
                    pl_target *target) {
  const parlua_api *arrays = pl_mpi.arrays;
  DLTensor tensor;
  target->form = pl_check_form(L, index, what);
  if (target->form.dtype.code == PARLUA_DL_BOOL) flags = 0; // the host mends them
  arrays->peek(L, index, PARLUA_WRITE | flags, &tensor);
  target->is_staged = !tensor.data;
  target->data = tensor.data;
  if (tensor.data && !lasts) return;
  int64_t bytes = pl_form_bytes(&target->form);
  target->block = target->is_staged ? arrays->allocate(bytes) : arrays->borrow(L, index);
  if (!target->block) pl_mpi_error(L, "%s: out of memory for %I bytes", what, (lua_Integer)bytes);
  target->data = pl_block_data(target->block);
}

void pl_target_finish(lua_State *L, int index, pl_target *target, int64_t bytes) {
  if (!target->is_staged) {
    mend_booleans(target->data, bytes, target->form.dtype);
    return;
  }
  int64_t rest = pl_form_bytes(&target->form) - bytes;
  if (rest > 0) {
    pl_block *old = pl_mpi.arrays->hold(L, index, 0);
    memcpy(target->data + bytes, pl_block_data(old) + bytes, (size_t)rest);
    pl_block_release(&old);
  }
  index = lua_absindex(L, index);
  lua_getfield(L, index, "device");
  lua_getfield(L, index, "assign");
  lua_pushvalue(L, index);
  pl_push_block(L, target->block, &target->form, lua_tostring(L, -3));
  lua_pushvalue(L, -1);
  lua_insert(L, -5);
  lua_call(L, 2, 0);
  lua_pop(L, 1);
  pl_apply(L, -1, "close", nullptr);
  lua_pop(L, 1);
}

bool pl_target_overlaps(const pl_target *target, const void *data, int64_t bytes) {
  return pl_overlap(target->data, pl_form_bytes(&target->form), data, bytes);
}

// ---- Counts

pl_extent pl_extent_of(int64_t bytes) {
  enum { CHUNK = 1 << 30 };
  if (bytes <= INT_MAX) return (pl_extent){(int)bytes, MPI_BYTE};
  pl_extent whole = {1, MPI_DATATYPE_NULL};
  MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_BYTE};
  int counts[] = {(int)(bytes / CHUNK), (int)(bytes % CHUNK)};
  MPI_Aint starts[] = {0, bytes - counts[1]};
  MPI_Type_contiguous(CHUNK, MPI_BYTE, &types[0]);
  MPI_Type_create_struct(2, counts, starts, types, &whole.type);
  MPI_Type_commit(&whole.type);
  MPI_Type_free(&types[0]);
  return whole;
}

void pl_extent_free(pl_extent *extent) {
  if (extent->type != MPI_BYTE) MPI_Type_free(&extent->type);
}
