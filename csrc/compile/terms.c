// Lua's values and operators, as IR.
#include "compile/translator.h"

#include <math.h>
#include <string.h>

const char pl_no_integer[] = "number has no integer representation";

pl_term pl_term_of(const pl_translator *t, pl_value value) {
  pl_dtype type = pl_type_of(t, value);
  return (pl_term){type == PL_BOOL     ? V_BOOLEAN
                   : pl_is_float(type) ? V_FLOAT
                                       : V_INTEGER,
                   .id = value};
}

pl_term pl_term_of_literal(pl_translator *t, const pl_literal *literal) {
  switch (literal->sort) {
  case PL_IS_BOOLEAN: return pl_term_of(t, pl_truth(t, literal->number.u64));
  case PL_IS_INTEGER: return pl_term_of(t, pl_integer(t, literal->number.i64));
  case PL_IS_FLOAT: return pl_term_of(t, pl_real(t, literal->number.f64));
  case PL_IS_STRING:
    if (strlen(literal->text) < literal->number.u64)
      return pl_refuse(t, "cannot compile a string with a zero byte in it");
    return pl_literal_text(t, literal->text);
  default: return (pl_term){};
  }
}

pl_dtype pl_dtype_of(const pl_translator *t, pl_species species) {
  return species == V_FLOAT ? t->real : species == V_INTEGER ? PL_I64 : PL_BOOL;
}

const char *pl_type_name(const pl_translator *t, pl_term term) {
  static const char *const names[] = {
      [V_NIL] = "nil",         [V_BOOLEAN] = "boolean", [V_INTEGER] = "number",
      [V_FLOAT] = "number",    [V_TEXT] = "string",     [V_VIEW] = "userdata",
      [V_SHAPE] = "table",     [V_TABLE] = "table",     [V_CLOSURE] = "function",
      [V_FORMAT] = "function", [V_INPUT] = "function",  [V_UNUSABLE] = "?"};
  if (term.species == V_VIEW) {
    const pl_view *view = term.object;
    if (t->out->capture[view->capture].origin == PL_FROM_ELEMENTS) return "table";
  }
  if (term.species != V_CAPTURED) return names[term.species];
  const pl_found *found = &t->found[term.id];
  return found->guard.sort == PL_IS_TABLE   ? "table"
         : found->guard.sort == PL_IS_OTHER ? found->text
                                            : "function";
}

bool pl_is_nil_or_false(const pl_translator *t, pl_term term) {
  pl_scalar bits;
  return !term.carried &&
         (term.species == V_NIL || (term.species == V_BOOLEAN && !term.otherwise &&
                                    pl_is_constant(t, term.id, &bits) && !bits.u8));
}

bool pl_usable(pl_translator *t, pl_term term) {
  if (term.carried) term = pl_race(t, term.carried - 1);
  if (term.species != V_UNUSABLE) return true;
  if (term.id) pl_want_stand_in(t, term);
  pl_refuse(t, "%s", (const char *)term.object);
  return false;
}

pl_term pl_misuse(pl_translator *t, pl_term term, const char *doing) {
  pl_usable(t, term);
  if (term.species == V_VIEW && *pl_type_name(t, term) == 'u')
    return pl_refuse(t,
                     "cannot compile an operation on the whole of %s: index it down to an element",
                     pl_name_of(t, ((const pl_view *)term.object)->capture));
  if (term.species == V_INPUT)
    return pl_refuse(t, "attempt to %s a stencil's input: call it with offsets, as in p(0, 0)",
                     doing);
  pl_guard guard = term.species == V_CAPTURED ? t->found[term.id].guard : (pl_guard){};
  if (guard.sort == PL_IS_OTHER && guard.flag)
    return pl_refuse(t,
                     "compiled code reaches only ordinary arrays, and %s is of another kind; for "
                     "a distributed one, keep its .block or its :gather() in a variable",
                     pl_name_of(t, term.id));
  bool is_named = term.species == V_CAPTURED || (term.species == V_NIL && term.id > 0);
  const char *attempt = PL_TEXT(t, "attempt to %s a %s value%s", doing, pl_type_name(t, term),
                                is_named ? PL_TEXT(t, " (%s)", pl_name_of(t, term.id)) : "");
  if (term.species <= V_FLOAT) return pl_fail_here(t, attempt);
  return pl_refuse(t, "%s; compiled code has no metamethods, and converts no strings", attempt);
}

pl_value pl_check_present(pl_translator *t, pl_term term, const char *doing) {
  const char *instead = term.otherwise == OR_NIL ? "nil" : "boolean";
  if (term.otherwise == OR_HUGE)
    pl_require(t, term.present, pl_no_integer, 0, 0);
  else if (term.otherwise != ALWAYS)
    pl_require(t, term.present, PL_TEXT(t, "attempt to %s a %s value", doing, instead), 0, 0);
  return term.id;
}

pl_value pl_as_number(pl_translator *t, pl_term term, const char *doing) {
  if (!pl_is_number(term) || term.carried) return pl_misuse(t, term, doing).id;
  return pl_check_present(t, term, doing);
}

pl_value pl_as_real(pl_translator *t, pl_term term, const char *doing) {
  if (term.as_float && !term.carried) return term.as_float;
  return pl_cast(t, pl_as_number(t, term, doing), t->real);
}

pl_value pl_as_whole(pl_translator *t, pl_term term, const char *doing, const char *complaint) {
  pl_value number = pl_as_number(t, term, doing);
  if (pl_type_of(t, number) == PL_I64) return number;
  pl_require(t, OPERATE(t, IS_WHOLE, number), complaint ? complaint : pl_no_integer, number, 0);
  return pl_cast(t, number, PL_I64);
}

pl_value pl_as_element(pl_translator *t, pl_term term, pl_dtype type) {
  if (term.as_float && !term.carried) return pl_cast(t, term.as_float, type);
  bool is_boolean = term.species == V_BOOLEAN && pl_usable(t, term);
  return pl_cast(
      t, is_boolean ? pl_check_present(t, term, "store") : pl_as_number(t, term, "store"), type);
}

static pl_value presence(pl_translator *t, pl_term term) {
  return term.otherwise == OR_NIL || term.otherwise == OR_FALSE ? term.present : pl_truth(t, true);
}

pl_value pl_is_true(pl_translator *t, pl_term term) {
  // A number is true whatever earlier iterations made it.
  if (!pl_is_number(term) && !pl_usable(t, term)) return pl_truth(t, true);
  if (term.species == V_BOOLEAN) return OPERATE(t, AND, presence(t, term), term.id);
  return term.species == V_NIL ? pl_truth(t, false) : presence(t, term);
}

// ---- Arithmetic

static bool is_constant_real(const pl_translator *t, pl_value value, double number) {
  pl_scalar bits;
  return pl_is_constant(t, value, &bits) && pl_scalar_cast(bits, t->real, PL_F64).f64 == number;
}

static pl_value power(pl_translator *t, pl_value base, pl_value exponent) {
  if (is_constant_real(t, exponent, 2)) return OPERATE(t, MUL, base, base);
  if (is_constant_real(t, base, 2)) return OPERATE(t, EXP2, exponent);
  if (!is_constant_real(t, exponent, 0.5)) return OPERATE(t, POW, base, exponent);
  // A root differs from pow only at -0 and at minus infinity.
  pl_value root = OPERATE(t, SQRT, base);
  root = OPERATE(t, ADD, root, pl_real(t, 0));
  pl_value is_lowest = OPERATE(t, EQ, base, pl_real(t, -INFINITY));
  return OPERATE(t, WHERE, is_lowest, pl_real(t, INFINITY), root);
}

pl_term pl_arithmetic(pl_translator *t, pl_op op, pl_term a, pl_term b) {
  if (a.carried || b.carried) return pl_accumulate(t, op, a, b);
  pl_value x, y;
  if (!pl_ops[op].for_floats) {
    x = pl_as_whole(t, a, "perform bitwise operation on", nullptr);
    y = pl_as_whole(t, b, "perform bitwise operation on", nullptr);
  } else if (a.species == V_FLOAT || b.species == V_FLOAT || !pl_ops[op].for_integers) {
    x = pl_as_real(t, a, "perform arithmetic on");
    y = pl_as_real(t, b, "perform arithmetic on");
    if (op == PL_OP_POW) return pl_term_of(t, power(t, x, y));
  } else {
    x = pl_as_number(t, a, "perform arithmetic on");
    y = pl_as_number(t, b, "perform arithmetic on");
    if (op == PL_OP_NEG) return pl_term_of(t, OPERATE(t, SUB, pl_integer(t, 0), x));
    if (op == PL_OP_IDIV || op == PL_OP_MOD)
      pl_require(t, OPERATE(t, NE, y, pl_integer(t, 0)),
                 op == PL_OP_IDIV ? "attempt to divide by zero" : "attempt to perform 'n%%0'", 0,
                 0);
  }
  return pl_term_of(t, pl_operate(t, op, (pl_value[3]){x, y}));
}

// ---- Comparisons

static pl_value compare_numbers(pl_translator *t, pl_op op, pl_term a, pl_term b) {
  if (a.as_float && (b.species == V_FLOAT || b.as_float)) a = pl_term_of(t, a.as_float);
  if (b.as_float && a.species == V_FLOAT) b = pl_term_of(t, b.as_float);
  pl_value pair[3] = {pl_as_number(t, a, "compare"), pl_as_number(t, b, "compare")};
  if (pl_type_of(t, pair[0]) == pl_type_of(t, pair[1])) return pl_operate(t, op, pair);

  // Lua compares an integer with a float exactly. Where they round alike, what was lost decides.
  int whole = a.species == V_FLOAT;
  pl_value integer = pair[whole];
  pair[whole] = pl_cast(t, integer, t->real);
  pl_value rounded = pl_operate(t, op, pair);
  if (t->real == PL_F32) return rounded;
  pl_value zero = pl_integer(t, 0), excess = OPERATE(t, EXCESS, integer);
  pl_value by_excess =
      pl_operate(t, op, (pl_value[3]){whole ? zero : excess, whole ? excess : zero});
  pl_value is_inexact = OPERATE(t, NE, excess, zero), is_tie = OPERATE(t, EQ, pair[0], pair[1]);
  return OPERATE(t, WHERE, OPERATE(t, AND, is_inexact, is_tie), by_excess, rounded);
}

// Whether the term is nil, or false, as `what` asks.
static pl_value is_absent(pl_translator *t, pl_term term, int what) {
  pl_value instead = term.otherwise == what ? OPERATE(t, NOT, term.present) : pl_truth(t, false);
  if (what == OR_NIL) return term.species == V_NIL ? pl_truth(t, true) : instead;
  if (term.species != V_BOOLEAN) return instead;
  return OPERATE(t, AND, presence(t, term), OPERATE(t, NOT, term.id));
}

static pl_term as_present(pl_term term) {
  if (term.otherwise != OR_HUGE) term.otherwise = ALWAYS;
  return term;
}

static pl_value equal(pl_translator *t, pl_term a, pl_term b) {
  pl_value same = pl_truth(t, false);
  if (pl_is_number(a) && pl_is_number(b)) {
    same = compare_numbers(t, PL_OP_EQ, as_present(a), as_present(b));
  } else if (a.species == V_BOOLEAN && b.species == V_BOOLEAN) {
    same = OPERATE(t, EQ, a.id, b.id);
  } else if (a.species == V_TEXT && b.species == V_TEXT) {
    const char *x = pl_plain_text(t, a), *y = pl_plain_text(t, b);
    if (!x || !y)
      pl_refuse(t, "cannot compile a comparison of strings that are built from numbers");
    same = pl_truth(t, x && y && strcmp(x, y) == 0);
  } else if (a.species > V_TEXT && b.species > V_TEXT) {
    pl_refuse(t, "cannot compile a comparison of tables, arrays or functions");
  }
  same = OPERATE(t, AND, OPERATE(t, AND, presence(t, a), presence(t, b)), same);
  if (a.species == V_BOOLEAN && b.species == V_BOOLEAN && !a.otherwise && !b.otherwise) return same;
  for (int what = OR_NIL; what <= OR_FALSE; what++) {
    pl_value in_a = is_absent(t, a, what), in_b = is_absent(t, b, what);
    same = OPERATE(t, OR, same, OPERATE(t, AND, in_a, in_b));
  }
  return same;
}

pl_value pl_compare(pl_translator *t, pl_op op, pl_term a, pl_term b) {
  if (!pl_usable(t, a) || !pl_usable(t, b)) return pl_truth(t, true);
  if (op == PL_OP_EQ) return equal(t, a, b);
  if (a.species == V_TEXT && b.species == V_TEXT)
    pl_refuse(t, "cannot compile an ordering of strings");
  else if (a.species <= V_TEXT && b.species <= V_TEXT && (!pl_is_number(a) || !pl_is_number(b)))
    pl_fail_here(
        t, PL_TEXT(t, "attempt to compare %s with %s", pl_type_name(t, a), pl_type_name(t, b)));
  return compare_numbers(t, op, a, b);
}
