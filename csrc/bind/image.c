// Picture files as arrays. lua/parlua/image.lua checks the user's arguments, and converts.
#include "io/image.h"
#include "bind/bind.h"
#include "omp/cpu.h"

#include <sys/ioctl.h>
#include <unistd.h>

typedef struct {
  pl_canvas canvas; // first, so that `allocate` can cast its argument
  pl_array stored;
} array_canvas;

static pl_status allocate(pl_canvas *canvas) {
  pl_array *array = &((array_canvas *)canvas)->stored;
  pl_image *image = &canvas->image;
  pl_shape shape = {image->channels == 1 ? 2 : 3, {image->height, image->width, image->channels}};
  PL_TRY(pl_array_new(array, pl_cpu_device(), image->dtype, &shape));
  image->pixels = pl_array_data(array);
  return PL_OK;
}

static void turn_upright(pl_layout *layout, int orientation) {
  static const struct {
    bool transposed, flipped[2];
  } turns[] = {
      [2] = {false, {false, true}}, [3] = {false, {true, true}}, [4] = {false, {true, false}},
      [5] = {true, {false, false}}, [6] = {true, {false, true}}, [7] = {true, {true, true}},
      [8] = {true, {true, false}},
  };
  if (turns[orientation].transposed) pl_layout_permute(layout, (const int[]){1, 0, 2});
  for (int axis = 0; axis < 2; axis++) {
    int64_t extent = layout->shape.extent[axis];
    if (turns[orientation].flipped[axis]) pl_layout_slice(layout, axis, extent - 1, extent, -1);
  }
}

static pl_status decode(pl_array *out, const void *data, size_t size, pl_device *device) {
  array_canvas target = {.canvas.allocate = allocate};
  pl_status status = pl_image_decode(data, size, &target.canvas);
  if (status == PL_OK) {
    turn_upright(&target.stored.layout, target.canvas.image.orientation);
    status = pl_array_dense(out, &target.stored, device);
  }
  pl_array_release(&target.stored);
  return status;
}

static pl_status cite(pl_status status, const char *verb, const char *path) {
  if (status != PL_OK && path) pl_set_message("cannot %s '%s': %s", verb, path, pl_message());
  return status;
}

static int push_picture(lua_State *L, const void *data, size_t size, const char *path,
                        pl_device *device) {
  pl_array *out = pl_push_array(L);
  if (device != pl_cpu_device()) pl_pace(L, pl_cpu_device());
  PL_CALL(L, device, cite(decode(out, data, size, device), "load", path));
  return 1;
}

// (bytes, device)
static int image_decode(lua_State *L) {
  if (lua_type(L, 1) != LUA_TSTRING) pl_expected(L, 1, "image.decode", "a string");
  return push_picture(L, lua_tostring(L, 1), lua_rawlen(L, 1), nullptr, pl_opt_device(L, 2));
}

// (path, device)
static int image_load(lua_State *L) {
  const char *path = pl_check_text(L, 1, "path");
  pl_device *device = pl_opt_device(L, 2);
  pl_bytes *file = pl_push_bytes(L);
  pl_check(L, pl_file_read(path, file));
  return push_picture(L, file->data, file->size, path, device);
}

int pl_check_channels(lua_State *L, const pl_array *array) {
  const pl_shape *shape = &array->layout.shape;
  int64_t channels = shape->ndim == 2 ? 1 : shape->ndim == 3 ? shape->extent[2] : 0;
  if (channels < 1 || channels > 4)
    pl_error(L, "image: expected the shape {h, w}, or {h, w, channels} with 1 to 4, got %s",
             pl_shape_format(shape).text);
  return (int)channels;
}

static pl_status encode(pl_array *array, pl_image image, const pl_encoding *how, pl_bytes *file) {
  pl_array host = {};
  PL_TRY(pl_array_dense(&host, array, pl_cpu_device()));
  image.pixels = pl_array_data(&host);
  pl_status status = pl_image_encode(&image, how, file);
  pl_array_release(&host);
  return status;
}

// (image, format, quality, text [, path]), for an image that the format can hold as it is. Writes
// the file, or returns its bytes where there is no path.
static int image_write(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "image");
  pl_encoding how = {.format = pl_check_text(L, 2, "format"),
                     .quality = (int)pl_check_integer(L, 3, "quality"),
                     .text = lua_toboolean(L, 4)};
  const char *path = lua_isnone(L, 5) ? nullptr : pl_check_text(L, 5, "path");
  pl_image image = {.height = array->layout.shape.extent[0],
                    .width = array->layout.shape.extent[1],
                    .channels = pl_check_channels(L, array),
                    .dtype = array->dtype};
  pl_bytes *file = pl_push_bytes(L);
  PL_CALL(L, array->device, cite(encode(array, image, &how, file), "save", path));
  if (path)
    pl_check(L, pl_file_write(path, file->data, file->size));
  else
    lua_pushlstring(L, file->data, file->size);
  return path ? 0 : 1;
}

// (image) returns its number of channels.
static int image_channels(lua_State *L) {
  lua_pushinteger(L, pl_check_channels(L, pl_check_array(L, 1, "image")));
  return 1;
}

// Returns the columns and lines of the terminal, or nothing if output goes elsewhere.
static int image_terminal(lua_State *L) {
  struct winsize size;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  lua_pushinteger(L, size.ws_col);
  lua_pushinteger(L, size.ws_row);
  return 2;
}

int pl_open_image(lua_State *L) {
  static const luaL_Reg functions[] = {{"channels", image_channels}, {"decode", image_decode},
                                       {"load", image_load},         {"terminal", image_terminal},
                                       {"write", image_write},       {nullptr, nullptr}};
  luaL_newlib(L, functions);
  return 1;
}
