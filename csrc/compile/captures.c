// Values from outside the function, and indexing of every kind.
#include "compile/translator.h"

#include <inttypes.h>
#include <string.h>

bool pl_same_variable(const pl_capture *a, const pl_found *found_a, const pl_capture *b,
                      const pl_found *found_b) {
  if (a->origin != b->origin || found_a->place != found_b->place) return false;
  return a->origin == PL_FROM_UPVALUE ||
         (a->origin == PL_FROM_FIELD && strcmp(a->name, b->name) == 0);
}

int pl_capture_step(pl_translator *t, pl_capture step) {
  pl_translation *out = t->out;
  for (int i = 0; i < out->captures; i++) {
    const pl_capture *old = &out->capture[i];
    if (old->origin == step.origin && old->parent == step.parent && old->index == step.index &&
        ((step.origin != PL_FROM_FIELD && step.origin != PL_FROM_COLUMN) ||
         strcmp(old->name, step.name) == 0))
      return i;
  }
  if (out->captures == PL_MAX_CAPTURES)
    pl_refuse_now(t, "cannot compile a function that reaches more than %d outer values",
                  PL_MAX_CAPTURES);
  int added = out->captures;
  pl_capture *capture = &out->capture[added];
  *capture = step;
  capture->name = pl_arena_text(&t->body->lasting, "%s", step.name);
  if (t->environment->find(t->environment->context, capture, &t->found[added]) != PL_OK) {
    pl_refuse(t, "cannot compile an index into %s that is not a constant: %s",
              pl_name_of(t, step.parent), pl_message());
    return -1;
  }
  capture->guard = t->found[added].guard;
  while (capture->twin < added &&
         !pl_same_variable(capture, &t->found[added], &out->capture[capture->twin],
                           &t->found[capture->twin]))
    capture->twin++;
  return out->captures++;
}

static bool holds_globals(const pl_translator *t, int table) {
  return t->out->capture[table].guard.flag || strcmp(t->out->capture[table].name, "_ENV") == 0;
}

static bool is_global(const pl_translator *t, const pl_capture *capture) {
  return capture->origin == PL_FROM_FIELD && holds_globals(t, capture->parent);
}

static const char *path_to(pl_translator *t, int index) {
  const pl_capture *capture = &t->out->capture[index];
  if (capture->origin == PL_FROM_ELEMENTS) return path_to(t, capture->parent);
  if (capture->origin == PL_FROM_COLUMN)
    return PL_TEXT(t, "%s[].%s", path_to(t, capture->parent), capture->name);
  if (capture->origin == PL_FROM_INDEX)
    return PL_TEXT(t, "%s[%" PRId64 "]", path_to(t, capture->parent), capture->index);
  if (capture->origin != PL_FROM_FIELD || is_global(t, capture)) return capture->name;
  return PL_TEXT(t, "%s.%s", path_to(t, capture->parent), capture->name);
}

const char *pl_name_of(pl_translator *t, int capture) {
  return PL_TEXT(t, "'%s'", path_to(t, capture));
}

pl_term pl_term_of_capture(pl_translator *t, int capture) {
  const pl_found *found = &t->found[capture];
  pl_source number = {capture, PL_ITS_NUMBER, 0, false};
  switch (found->guard.sort) {
  case PL_IS_NIL: return (pl_term){V_NIL, .id = capture};
  case PL_IS_BOOLEAN: return pl_term_of(t, pl_truth(t, found->guard.flag));
  case PL_IS_INTEGER: return pl_term_of(t, pl_scalar_from(t, number, PL_I64));
  case PL_IS_FLOAT: return pl_term_of(t, pl_scalar_from(t, number, t->real));
  case PL_IS_STRING:
    return pl_term_of_literal(t, &(pl_literal){PL_IS_STRING, {found->size}, found->text});
  case PL_IS_ARRAY: return pl_whole_array(t, capture);
  default: return (pl_term){V_CAPTURED, .id = capture};
  }
}

const pl_closure *pl_closure_of(pl_translator *t, pl_term term) {
  if (term.species == V_CLOSURE) return term.object;
  if (term.species != V_CAPTURED || t->found[term.id].guard.sort != PL_IS_FUNCTION) return nullptr;
  if (t->closure_of[term.id]) return t->closure_of[term.id];
  const pl_found *found = &t->found[term.id];
  pl_arena *arena = &t->body->lasting;
  const pl_prototype *prototype = pl_decode(arena, found->text, found->size);
  if (!prototype) pl_refuse_now(t, "cannot compile a function whose bytecode is not Lua 5.4's");
  pl_closure *closure = pl_arena_take(arena, sizeof *closure + (size_t)prototype->upvalues *
                                                                   sizeof *closure->upvalue);
  closure->prototype = prototype;
  closure->identity = found->identity;
  for (int i = 0; i < prototype->upvalues; i++)
    closure->upvalue[i] = (pl_reference){nullptr, term.id, i};
  return t->closure_of[term.id] = closure;
}

bool pl_as_key(pl_translator *t, pl_term term, pl_literal *key) {
  *key = (pl_literal){PL_IS_STRING, .text = pl_plain_text(t, term)};
  if (key->text) return true;
  key->sort = PL_IS_INTEGER;
  if (!pl_is_number(term) || term.otherwise || term.carried ||
      !pl_is_constant(t, term.id, &key->number))
    return false;
  pl_dtype type = pl_type_of(t, term.id);
  bool is_whole = pl_scalar_fits(key->number, type, PL_I64);
  key->number = pl_scalar_cast(key->number, type, PL_I64);
  return is_whole;
}

static bool is_outer_table(const pl_translator *t, pl_term term) {
  return term.species == V_CAPTURED && t->found[term.id].guard.sort == PL_IS_TABLE;
}

static int step_to(pl_translator *t, int table, const pl_literal *key) {
  return pl_capture_step(t, key->text
                                ? (pl_capture){PL_FROM_FIELD, table, .name = key->text}
                                : (pl_capture){PL_FROM_INDEX, table, key->number.i64, .name = ""});
}

pl_term pl_elements_of(pl_translator *t, int table) {
  int elements = table < 0 ? table
                           : pl_capture_step(t, (pl_capture){PL_FROM_ELEMENTS, table,
                                                             t->real == PL_F32, .name = ""});
  return elements < 0 ? (pl_term){} : pl_whole_array(t, elements);
}

static const pl_table *local_table(pl_translator *t, pl_term term) {
  pl_check_present(t, term, "index");
  return term.object;
}

pl_term pl_get(pl_translator *t, pl_term object, pl_term key) {
  pl_literal constant;
  if (object.species == V_VIEW || object.species == V_SHAPE) return pl_view_get(t, object, key);
  if (object.species == V_TABLE) return pl_table_get(t, local_table(t, object), key);
  if (object.species == V_TEXT) {
    const char *method = pl_plain_text(t, key);
    if (method && strcmp(method, "format") == 0) return (pl_term){.species = V_FORMAT};
    return pl_refuse(t, "cannot compile string.%s: of the string library only format compiles",
                     method ? method : "?");
  }
  if (!is_outer_table(t, object)) return pl_misuse(t, object, "index");
  if (pl_as_key(t, key, &constant)) return pl_read_variable(t, step_to(t, object.id, &constant));
  if (!pl_is_number(key)) return pl_misuse(t, key, "index a table with");
  pl_term elements = pl_elements_of(t, object.id);
  return t->now.path.block ? pl_view_get(t, elements, key) : key;
}

void pl_set(pl_translator *t, pl_term object, pl_term key, pl_term term) {
  pl_literal constant;
  if (object.species == V_VIEW)
    pl_view_put(t, object.object, key, term);
  else if (object.species == V_TABLE)
    pl_table_set(t, local_table(t, object), key, term);
  else if (!is_outer_table(t, object))
    pl_misuse(t, object, "assign to a field of");
  else if (holds_globals(t, object.id) && pl_as_key(t, key, &constant) && constant.text)
    pl_write_variable(t, step_to(t, object.id, &constant), term);
  else
    pl_refuse(t,
              "cannot compile a write to the table %s: outer tables are read only, so write to an "
              "array, or reduce into a variable",
              pl_name_of(t, object.id));
}

pl_term pl_length(pl_translator *t, pl_term object) {
  if (object.species == V_VIEW || object.species == V_SHAPE) return pl_view_length(t, object);
  if (object.species == V_TABLE) return pl_table_length(t, local_table(t, object));
  if (object.species == V_TEXT) return pl_refuse(t, "cannot compile the length of a string");
  if (!is_outer_table(t, object)) return pl_misuse(t, object, "get length of");
  return pl_term_of_capture(
      t, pl_capture_step(t, (pl_capture){PL_FROM_LENGTH, object.id, .name = "#"}));
}
