// Strings, which a kernel can only print or fail with. One that holds numbers is a message's format
// and the values for it.
#include "compile/translator.h"

#include <string.h>

static pl_term text_of(pl_translator *t, const char *format, pl_value note) {
  pl_text *text = PL_NEW(t, pl_text);
  *text = (pl_text){format, note != 0, {note}};
  return (pl_term){V_TEXT, .object = text};
}

pl_term pl_literal_text(pl_translator *t, const char *text) {
  return text_of(t, pl_escaped(t, text), 0);
}

const char *pl_plain_text(pl_translator *t, pl_term term) {
  const pl_text *text = term.object;
  if (term.species != V_TEXT || text->count > 0) return nullptr;
  char *plain = PL_TEXT(t, "%s", text->format), *to = plain;
  for (const char *at = text->format; *at; at += *at == '%' ? 2 : 1) *to++ = *at;
  *to = '\0';
  return plain;
}

// `options` are a conversion's flags and width.
static pl_term convert(pl_translator *t, pl_term term, const char *options) {
  if (term.species == V_TEXT && !*options) return term;
  const char *plain = term.species == V_NIL && !term.carried ? "nil" : pl_plain_text(t, term);
  if (plain) {
    char padded[256];
    snprintf(padded, sizeof padded, PL_TEXT(t, "%%%ss", options), plain);
    return pl_literal_text(t, *options ? padded : plain);
  }
  if (term.species > V_FLOAT) {
    if (pl_usable(t, term))
      pl_refuse(t, "cannot compile the making of a string from this %s value",
                pl_type_name(t, term));
    return text_of(t, "", 0);
  }
  pl_value value = term.species == V_BOOLEAN ? pl_as_element(t, term, PL_BOOL)
                                             : pl_as_number(t, term, "make a string of");
  return text_of(t,
                 PL_TEXT(t, "%%%s%c", options,
                         term.species == V_BOOLEAN ? 'B'
                         : term.species == V_FLOAT ? 'L'
                                                   : 'd'),
                 value);
}

pl_term pl_to_text(pl_translator *t, pl_term term) { return convert(t, term, ""); }

pl_term pl_concatenate(pl_translator *t, pl_term a, pl_term b) {
  pl_text *both = PL_NEW(t, pl_text);
  both->format = "";
  for (int i = 0; i < 2; i++) {
    pl_term term = i ? b : a;
    if (term.species != V_TEXT && !pl_is_number(term)) term = pl_misuse(t, term, "concatenate");
    const pl_text *part = pl_to_text(t, term).object;
    if (both->count + part->count > PL_MAX_NOTES) {
      pl_refuse(t, "cannot compile a message with more than %d values in it", PL_MAX_NOTES);
      break;
    }
    both->format = PL_TEXT(t, "%s%s", both->format, part->format);
    memcpy(both->note + both->count, part->note, (size_t)part->count * sizeof *part->note);
    both->count += part->count;
  }
  return (pl_term){V_TEXT, .object = both};
}

// The length of the flags, width and precision at `at`, within the limits that Lua sets.
static int options_length(const char *at) {
  static const char digits[] = "0123456789";
  size_t flags = strspn(at, "-+ #0"), width = strspn(at + flags, digits), length = flags + width;
  size_t precision = at[length] == '.' ? strspn(at + length + 1, digits) + 1 : 0;
  return flags > 5 || width > 2 || precision > 3 ? -1 : (int)(length + precision);
}

pl_term pl_format(pl_translator *t, const pl_term *arguments, int count) {
  const char *format = pl_plain_text(t, arguments[0]);
  if (!format)
    return pl_refuse(t, "cannot compile string.format unless its format is a fixed string");
  pl_term whole = text_of(t, "", 0);
  for (int next = 1; *format && t->now.path.block;) {
    int plain = format[0] == '%' && format[1] == '%' ? 2 : (int)strcspn(format, "%");
    pl_term part = text_of(t, PL_TEXT(t, "%.*s", plain, format), 0);
    format += plain;
    if (plain == 0) {
      int length = options_length(++format);
      const char *conversion =
          length < 0 || !format[length] ? nullptr : strchr("dioxXcfFeEgGaAs", format[length]);
      if (!conversion)
        return pl_refuse(t, "cannot compile the conversion '%%%.8s' of string.format", format);
      if (next >= count) return pl_refuse(t, "bad argument #%d to 'format' (no value)", next + 1);
      const char *whole_conversion = PL_TEXT(t, "%%%.*s", length + 1, format);
      pl_term given = arguments[next++];
      part = *conversion == 's' ? convert(t, given, PL_TEXT(t, "%.*s", length, format))
             : strchr("dioxXc", *conversion)
                 ? text_of(t, whole_conversion, pl_as_whole(t, given, "format", nullptr))
                 : text_of(t, whole_conversion, pl_as_real(t, given, "format"));
      format += length + 1;
    }
    whole = pl_concatenate(t, whole, part);
  }
  return whole;
}

void pl_speak(pl_translator *t, pl_op op, int level, pl_term term) {
  const pl_text *text = pl_to_text(t, term).object;
  if (!pl_may_act(t)) return;
  for (int i = 0; i < text->count; i++) PUT(t, NOTE, PL_BOOL, i, text->note[i]);
  pl_put(t, (pl_instruction){op, PL_BOOL, pl_add_message(t, level, text->format), {0}});
  if (op == PL_OP_FAIL) t->now.path.block = nullptr;
}

pl_term pl_fail_here(pl_translator *t, const char *text) {
  const pl_block *test = t->now.path.block;
  while (test && !test->condition) test = test->parent;
  if (test && !t->now.path.side) pl_speak(t, PL_OP_FAIL, 1, pl_literal_text(t, text));
  return pl_refuse(t, "%s", text);
}
