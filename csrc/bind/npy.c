// par.load and par.save
#include "io/npy.h"
#include "bind/context.h"
#include "core/file.h"
#include "omp/cpu.h"

#include <errno.h>
#include <string.h>

static pl_status read_array(pl_array *out, FILE *file, pl_device *device) {
  pl_npy header;
  PL_TRY(pl_npy_read_header(file, &header));
  pl_array stored = {};
  PL_TRY(pl_array_new(&stored, pl_cpu_device(), header.dtype, &header.shape));
  int64_t stride = 1;
  for (int axis = 0; header.is_fortran && axis < header.shape.ndim; axis++) {
    stored.layout.stride[axis] = stride;
    stride *= pl_max(header.shape.extent[axis], 1);
  }
  pl_status status = pl_npy_read_elements(file, &header, pl_array_data(&stored));
  if (status == PL_OK) status = pl_array_dense(out, &stored, device);
  pl_array_release(&stored);
  return status;
}

static pl_status load(pl_array *out, const char *path, pl_device *device) {
  FILE *file = fopen(path, "rbe");
  pl_status status = file ? read_array(out, file, device) : pl_fail_system("%s", strerror(errno));
  if (file) fclose(file);
  if (status != PL_OK) pl_set_message("cannot load '%s': %s", path, pl_message());
  return status;
}

static int par_load(lua_State *L) {
  const char *path = pl_check_text(L, 1, "path");
  pl_device *device = pl_opt_device(L, 2);
  pl_array *out = pl_push_array(L);
  if (device != pl_cpu_device()) pl_pace(L, pl_cpu_device());
  PL_CALL(L, device, load(out, path, device));
  return 1;
}

static int par_save(lua_State *L) {
  const char *path = pl_check_text(L, 1, "path");
  pl_array *array = pl_check_array(L, 2, "save"), *dense = pl_push_array(L);
  PL_CALL(L, pl_cpu_device(), pl_array_dense(dense, array, pl_cpu_device()));
  char header[PL_MAX_NPY_HEADER];
  pl_bytes parts[] = {{header, pl_npy_write_header(header, dense->dtype, &dense->layout.shape)},
                      {pl_array_data(dense), (size_t)pl_array_bytes(dense)}};
  pl_status status = pl_file_write_parts(path, parts, PL_COUNT(parts));
  pl_array_release(dense);
  pl_check(L, status);
  return 0;
}

void pl_add_npy(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"load", par_load}, {"save", par_save}, {}}, 0);
}
