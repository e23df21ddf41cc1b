// par.cuda.texture and its options.
#include "bind/cuda.h"
#include "bind/cuda_object.h"

static const char *const borders[] = {[PL_TEXELS_WRAP] = "wrap",
                                      [PL_TEXELS_CLAMP] = "nearest",
                                      [PL_TEXELS_MIRROR] = "reflect",
                                      [PL_TEXELS_ZERO] = "constant",
                                      nullptr};
static const char *const filters[] = {"nearest", "linear", nullptr};

typedef struct {
  pl_device *device;
  pl_texture *texture;
} handle;

static void close_texture(void *object) { pl_texture_release(((handle *)object)->texture); }

static void push_details(lua_State *L, const void *object) {
  const pl_texture *texture = ((const handle *)object)->texture;
  lua_pushfstring(L, " (%s %s, filter %s, border %s)", pl_dtype_name(texture->source.dtype),
                  pl_shape_format(&texture->source.layout.shape).text,
                  filters[texture->sampler.is_linear], borders[texture->sampler.border]);
}

static const pl_class texture_class = {"parlua.texture",       "a texture",   sizeof(handle),
                                       (const luaL_Reg[]){{}}, close_texture, push_details};

void pl_open_textures(lua_State *L) { pl_open_class(L, &texture_class); }

pl_texture *pl_test_texture(lua_State *L, int index) {
  if (!luaL_testudata(L, index, texture_class.name)) return nullptr;
  return ((handle *)pl_check_object(L, index, "launch", &texture_class))->texture;
}

// Returns whether the option is there.
static bool read_choice(lua_State *L, const char *name, const char *const *names, int *choice) {
  if (!pl_push_option(L, 2, name)) return false;
  *choice = pl_check_choice(L, -1, name, names);
  return true;
}

static void read_axes(lua_State *L, const pl_shape *shape, pl_sampler *sampler) {
  bool stated = pl_push_option(L, 2, "channels"), has_channels = stated || shape->ndim == 3;
  int given = lua_gettop(L);
  int64_t channels = has_channels && shape->ndim > 0 ? shape->extent[shape->ndim - 1] : 1;
  sampler->axes = shape->ndim - has_channels;
  if (sampler->axes < 1 || sampler->axes > 2 || (channels != 1 && channels != 2 && channels != 4))
    pl_error(L,
             "texture: expected shape {n} or {h, w}, or either with a last axis of 1, 2 or 4 "
             "channels, got %s",
             pl_shape_format(shape).text);
  if (stated && pl_check_integer(L, -1, "channels") != channels)
    pl_expected(L, given, "channels",
                lua_pushfstring(L, "the last axis's size, %d", (int)channels));
  sampler->channels = (int)channels;
}

static pl_sampler read_sampler(lua_State *L, const pl_array *array) {
  static const char *const options[] = {"filter", "border",   "normalized",
                                        "unit",   "channels", nullptr};
  pl_check_options(L, 2, options);
  lua_settop(L, 2);
  int filter = 0, border = PL_TEXELS_CLAMP;
  bool is_sampled = read_choice(L, "filter", filters, &filter);
  is_sampled |= read_choice(L, "border", borders, &border);
  pl_sampler sampler = {.border = border, .is_linear = filter == 1};
  sampler.is_normalized = pl_opt_switch(L, 2, "normalized", false);
  sampler.is_unit = pl_opt_switch(L, 2, "unit", sampler.is_linear && pl_is_integer(array->dtype));
  if (!sampler.is_normalized && (border == PL_TEXELS_WRAP || border == PL_TEXELS_MIRROR))
    pl_error(L,
             "texture: the border \"%s\" needs normalized = true, as the hardware has it only "
             "for coordinates from 0 to 1",
             borders[border]);
  read_axes(L, &array->layout.shape, &sampler);
  sampler.is_fetched = sampler.axes == 1 && !is_sampled && !sampler.is_normalized;
  return sampler;
}

int pl_cuda_texture(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "texture");
  pl_sampler sampler = read_sampler(L, array);
  pl_gpu *gpu = pl_gpu_for(L, array->device);
  handle *made = pl_push_object(L, &texture_class);
  PL_CALL(L, array->device, pl_texture_new(gpu, array, &sampler, &made->texture));
  made->device = array->device;
  return 1;
}
