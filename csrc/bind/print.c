// tostring(array): its type, shape and device, then its values, with a large array's middle cut.
#include "bind/context.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_WHOLE = 256, LINE_WIDTH = 100 };

typedef struct {
  lua_State *L;
  const pl_array *array;
  luaL_Buffer *text; // nullptr while the widest element is being found
  int edge;          // how many entries to show at each end of an axis; 0 for all
  int width;
} printer;

static int format_element(const printer *out, int64_t offset, char text[32]) {
  pl_dtype type = out->array->dtype;
  pl_scalar value;
  pl_check(out->L, pl_array_get(out->array, offset, &value));
  if (type == PL_BOOL) return snprintf(text, 32, "%s", value.u8 ? "true" : "false");
  if (type == PL_U64) return snprintf(text, 32, "%" PRIu64, value.u64);
  if (!pl_is_float(type))
    return snprintf(text, 32, "%" PRId64, pl_scalar_cast(value, type, PL_I64).i64);
  double number = pl_scalar_cast(value, type, PL_F64).f64;
  if (isnan(number)) return snprintf(text, 32, "nan");
  int length = number == trunc(number) && fabs(number) < 1e10
                   ? snprintf(text, 32, "%.1f", number)
                   : snprintf(text, 32, "%.*g", type == PL_F32 ? 7 : 10, number);
  char *comma = strchr(text, ','); // a locale's would look like the end of the element
  if (comma) *comma = '.';
  return length;
}

static void add(const printer *out, const char *text, int repeats) {
  for (int i = 0; out->text && i < repeats; i++) luaL_addstring(out->text, text);
}

static void add_axis(printer *out, int axis, int64_t offset) {
  const pl_layout *layout = &out->array->layout;
  int inner_axes = layout->shape.ndim - axis - 1;
  if (inner_axes < 0) {
    char element[32];
    int length = format_element(out, offset, element);
    out->width = (int)pl_max(out->width, length);
    add(out, " ", out->width - length);
    add(out, element, 1);
    return;
  }
  int64_t extent = layout->shape.extent[axis], per_line = LINE_WIDTH / (out->width + 2);
  add(out, "{", 1);
  for (int64_t i = 0, shown = 0; i < extent; i++, shown++) {
    if (shown > 0) {
      bool breaks = inner_axes > 0 || shown % per_line == 0;
      add(out, ",", 1);
      add(out, "\n", breaks + (inner_axes > 1));
      add(out, " ", breaks ? axis + 1 : 1);
    }
    if (out->edge && i == out->edge && extent > 2 * out->edge + 1) {
      add(out, "...", 1);
      i = extent - out->edge - 1;
    } else {
      add_axis(out, axis + 1, offset + i * layout->stride[axis]);
    }
  }
  add(out, "}", 1);
}

int pl_array_tostring(lua_State *L) {
  pl_array *array = pl_check_array(L, 1, "tostring");
  PL_CALL(L, array->device, pl_array_eval(array));
  const pl_shape *shape = &array->layout.shape;
  int64_t size = pl_array_size(array);
  printer out = {L, array, .edge = size <= SHOWN_WHOLE ? 0 : shape->ndim <= 3 ? 3 : 1};
  if (size > 0) add_axis(&out, 0, array->layout.offset);

  luaL_Buffer text;
  luaL_buffinit(L, &text);
  lua_pushfstring(L, "%s %s on %s\n", pl_dtype_name(array->dtype), pl_shape_format(shape).text,
                  array->device->name);
  luaL_addvalue(&text);
  out.text = &text;
  if (size > 0)
    add_axis(&out, 0, array->layout.offset);
  else
    add(&out, "{}", 1);
  luaL_pushresult(&text);
  return 1;
}
