// Captured arrays: their elements, rows and properties. A table of numbers is read as one too.
#include "compile/translator.h"

#include <string.h>

static const pl_guard *guard_of(const pl_translator *t, const pl_view *view) {
  return &t->found[view->capture].guard;
}

static bool is_table(const pl_translator *t, const pl_view *view) {
  return t->out->capture[view->capture].origin == PL_FROM_ELEMENTS;
}

static pl_term term_of_view(const pl_view *view) { return (pl_term){V_VIEW, .object = view}; }

// One view for each capture, so that paths which meet can tell that they hold the same array.
pl_term pl_whole_array(pl_translator *t, int capture) {
  if (!t->now.whole[capture]) {
    t->now.whole[capture] = PL_NEW(t, pl_view);
    *t->now.whole[capture] = (pl_view){.capture = capture, .offset = pl_integer(t, 0)};
  }
  return term_of_view(t->now.whole[capture]);
}

static pl_value extent(pl_translator *t, const pl_view *view, int axis) {
  return pl_scalar_from(t, (pl_source){view->capture, PL_ITS_EXTENT, axis, false}, PL_I64);
}

// The view with one more index given.
static const pl_view *descend(pl_translator *t, const pl_view *view, pl_term key) {
  const pl_guard *guard = guard_of(t, view);
  int axis = view->axes;
  if (axis == guard->ndim) {
    pl_refuse(t, "too many indices for %s, which has %d", pl_name_of(t, view->capture), axis);
    return view;
  }
  pl_value given =
      pl_as_whole(t, key, "index an array with", "index: expected a whole number, got %L");
  int first = is_table(t, view) ? 1 - guard->below[axis] : 1;
  pl_value index = OPERATE(t, SUB, given, pl_integer(t, first)), size = extent(t, view, axis);
  pl_value last = first == 1 ? size : OPERATE(t, ADD, size, pl_integer(t, first - 1));
  const char *complaint = PL_TEXT(t, "index %%d is out of range: axis %d runs from %d to %%d (%s)",
                                  axis + 1, first, pl_escaped(t, pl_name_of(t, view->capture)));
  pl_require(t, OPERATE(t, BELOW, index, size), complaint, given, last);

  pl_view *part = PL_NEW(t, pl_view);
  *part = *view;
  part->index[part->axes++] = index;
  if (axis < guard->ndim - 1 || !guard->flag)
    index =
        OPERATE(t, MUL, index,
                pl_scalar_from(t, (pl_source){view->capture, PL_ITS_STRIDE, axis, false}, PL_I64));
  part->offset = axis == 0 ? index : OPERATE(t, ADD, view->offset, index);
  return part;
}

// A key is one index, or a local table of them.
static const pl_view *follow_key(pl_translator *t, const pl_view *view, pl_term key) {
  if (key.species != V_TABLE) return descend(t, view, key);
  pl_scalar count;
  if (!pl_is_constant(t, pl_length(t, key).id, &count))
    pl_refuse(t, "cannot compile an index whose length varies");
  for (int64_t i = 1; t->now.path.block && i <= count.i64; i++)
    view = descend(t, view, pl_get(t, key, pl_term_of(t, pl_integer(t, i))));
  return view;
}

static pl_value address(pl_translator *t, const pl_view *view) {
  pl_dtype type = guard_of(t, view)->dtype;
  pl_value base = pl_scalar_from(t, (pl_source){view->capture, PL_ITS_ADDRESS, 0, false}, type);
  return PUT(t, ADDRESS, type, 0, base, view->offset);
}

static pl_value note_access(pl_translator *t, const pl_view *view, pl_instruction instruction) {
  pl_program_body *body = t->body;
  int count = body->ir.count;
  pl_value at = pl_put(t, instruction);
  if (at >= count)
    *PL_PUSH(&body->arena, body->access, body->accesses) =
        (pl_access){view, at, t->now.loops, pl_line(t, 1)};
  return at;
}

pl_term pl_widen(pl_translator *t, pl_value element) {
  pl_dtype type = pl_type_of(t, element);
  if (type == PL_U64) {
    pl_value bits = PUT(t, CONVERT, PL_I64, 0, element);
    pl_value fits = OPERATE(t, GE, bits, pl_integer(t, 0));
    pl_require(t, fits, "a u64 element is too large for a Lua integer", 0, 0);
    return pl_term_of(t, bits);
  }
  return pl_term_of(t, type == PL_BOOL ? element
                                       : pl_cast(t, element, pl_is_float(type) ? t->real : PL_I64));
}

static pl_term property(pl_translator *t, const pl_view *view, const char *name) {
  const pl_guard *guard = guard_of(t, view);
  if (strcmp(name, "shape") == 0) return (pl_term){V_SHAPE, .object = view};
  if (strcmp(name, "ndim") == 0) return pl_term_of(t, pl_integer(t, guard->ndim - view->axes));
  if (strcmp(name, "dtype") == 0) return pl_literal_text(t, pl_dtype_name(guard->dtype));
  if (strcmp(name, "size") != 0)
    return pl_refuse(t,
                     "cannot compile '%s' of the array %s: only its elements, length, shape, size, "
                     "ndim and dtype "
                     "compile",
                     name, pl_name_of(t, view->capture));
  pl_value size = pl_integer(t, 1);
  for (int axis = view->axes; axis < guard->ndim; axis++)
    size = OPERATE(t, MUL, size, extent(t, view, axis));
  return pl_term_of(t, size);
}

static pl_term shape_entry(pl_translator *t, const pl_view *view, pl_term key) {
  pl_literal constant;
  if (!pl_as_key(t, key, &constant))
    return pl_refuse(t, "cannot compile an index into a shape that is not a constant");
  int64_t axis = constant.number.i64;
  if (constant.text || axis < 1 || axis > guard_of(t, view)->ndim - view->axes) return (pl_term){};
  return pl_term_of(t, extent(t, view, view->axes + (int)axis - 1));
}

// A field of a record in a list is read from a list of that field alone.
static pl_term record_field(pl_translator *t, const pl_view *view, const char *name) {
  int list = t->out->capture[view->capture].parent;
  pl_term term = pl_elements_of(
      t, pl_capture_step(t, (pl_capture){PL_FROM_COLUMN, list, view->axes, .name = name}));
  for (int axis = 0; t->now.path.block && axis < view->axes; axis++) {
    pl_value first = pl_integer(t, 1 - guard_of(t, view)->below[axis]);
    term = pl_get(t, term, pl_term_of(t, OPERATE(t, ADD, view->index[axis], first)));
  }
  return term;
}

pl_term pl_view_get(pl_translator *t, pl_term object, pl_term key) {
  const pl_view *view = object.object;
  if (object.species == V_SHAPE) return shape_entry(t, view, key);
  const char *name = pl_plain_text(t, key);
  if (name) return is_table(t, view) ? record_field(t, view, name) : property(t, view, name);
  view = follow_key(t, view, key);
  if (view->axes < guard_of(t, view)->ndim) return term_of_view(view);
  pl_dtype type = guard_of(t, view)->dtype;
  return pl_widen(t,
                  note_access(t, view, (pl_instruction){PL_OP_LOAD, type, 0, {address(t, view)}}));
}

// The element to write, or nullptr after refusing.
static const pl_view *target(pl_translator *t, const pl_view *view, pl_term key) {
  const char *name = pl_name_of(t, view->capture);
  if (is_table(t, view))
    pl_refuse(t, "cannot compile a write to the table %s: outer tables are read only", name);
  view = follow_key(t, view, key);
  if (view->axes < guard_of(t, view)->ndim)
    pl_refuse(t, "cannot compile a write to a whole row of %s: index it down to an element", name);
  return pl_may_act(t) ? view : nullptr;
}

void pl_view_put(pl_translator *t, const pl_view *view, pl_term key, pl_term term) {
  view = target(t, view, key);
  if (!view) return;
  pl_dtype type = guard_of(t, view)->dtype;
  pl_value element = pl_as_element(t, term, type);
  note_access(t, view, (pl_instruction){PL_OP_STORE, type, 0, {address(t, view), element}});
}

pl_term pl_view_length(pl_translator *t, pl_term object) {
  const pl_view *view = object.object;
  const pl_guard *guard = guard_of(t, view);
  if (object.species == V_SHAPE) return pl_term_of(t, pl_integer(t, guard->ndim - view->axes));
  if (guard->ndim == 0) return pl_refuse(t, "an array with no axes has no length");
  pl_value size = extent(t, view, view->axes);
  return pl_term_of(
      t, is_table(t, view) ? OPERATE(t, SUB, size, pl_integer(t, guard->below[view->axes])) : size);
}

pl_term pl_view_atomic(pl_translator *t, int kind, const pl_term *arguments) {
  if (arguments[0].species != V_VIEW)
    return pl_misuse(t, arguments[0], "update atomically an element of");
  const pl_view *view = target(t, arguments[0].object, arguments[1]);
  if (!view) return arguments[1];
  pl_dtype type = guard_of(t, view)->dtype;
  pl_value operand[2];
  for (int i = 0; i < 2; i++) {
    pl_term given = arguments[2 + (i && kind == PL_COMPARE_EXCHANGE)];
    // Arithmetic is done in Lua's types, and only its result is converted.
    bool is_real = pl_is_float(type) || given.species == V_FLOAT;
    operand[i] = kind >= PL_EXCHANGE ? pl_as_element(t, given, type)
                 : is_real           ? pl_as_real(t, given, "perform arithmetic on")
                                     : pl_as_number(t, given, "perform arithmetic on");
  }
  if (type == PL_BOOL && kind < PL_EXCHANGE)
    return pl_refuse(t, "attempt to perform arithmetic on a boolean value");
  return pl_widen(
      t, note_access(t, view,
                     (pl_instruction){
                         PL_OP_ATOMIC, type, kind, {address(t, view), operand[0], operand[1]}}));
}
