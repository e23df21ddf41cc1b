// Lua's math library, and parlua's element-wise functions on numbers.
#include "compile/translator.h"

#include <math.h>

static const char doing[] = "pass to a maths function";

static pl_term on_reals(pl_translator *t, pl_op op, const pl_term *values) {
  pl_value operands[3] = {};
  for (int i = 0; i < pl_ops[op].arity; i++) operands[i] = pl_as_real(t, values[i], doing);
  return pl_term_of(t, pl_operate(t, op, operands));
}

// An integer wherever one can hold the result. Most uses need no integer, and so no check.
static pl_term rounded(pl_translator *t, pl_op op, pl_term term) {
  if (term.species == V_INTEGER && !term.carried && term.otherwise != OR_NIL &&
      term.otherwise != OR_FALSE)
    return term;
  if (term.species == V_INTEGER) return pl_term_of(t, pl_as_number(t, term, doing));
  pl_value whole = on_reals(t, op, &term).id;
  whole = OPERATE(t, ADD, whole, pl_real(t, 0)); // an integer has no -0
  pl_term result = {V_INTEGER, OR_HUGE, .id = pl_cast(t, whole, PL_I64), .as_float = whole};
  result.present = OPERATE(t, IS_WHOLE, whole);
  return result;
}

static pl_term extreme(pl_translator *t, bool greatest, const pl_term *values, int count) {
  pl_term best = values[0];
  if (count < 2) return best.carried ? best : pl_term_of(t, pl_as_number(t, best, doing));
  for (int i = 1; i < count; i++) {
    // In a reduction NaN must propagate, or the order of the elements would show.
    bool reduces = best.carried || values[i].carried || t->out->request.purpose == PL_FOR_FOLD;
    pl_op op =
        reduces ? (greatest ? PL_OP_MAX : PL_OP_MIN) : (greatest ? PL_OP_LUA_MAX : PL_OP_LUA_MIN);
    best = pl_arithmetic(t, op, best, values[i]);
  }
  return best;
}

static pl_term logarithm(pl_translator *t, const pl_term *values) {
  if (values[1].species == V_NIL) return on_reals(t, PL_OP_LOG, values);
  pl_value base = pl_as_real(t, values[1], doing);
  pl_value general = pl_arithmetic(t, PL_OP_DIV, on_reals(t, PL_OP_LOG, values),
                                   on_reals(t, PL_OP_LOG, values + 1))
                         .id;
  pl_value in_ten = on_reals(t, PL_OP_LOG10, values).id,
           in_two = on_reals(t, PL_OP_LOG2, values).id;
  pl_value is_ten = OPERATE(t, EQ, base, pl_real(t, 10)),
           is_two = OPERATE(t, EQ, base, pl_real(t, 2));
  return pl_term_of(t,
                    OPERATE(t, WHERE, is_two, in_two, OPERATE(t, WHERE, is_ten, in_ten, general)));
}

static pl_term remainder_of(pl_translator *t, const pl_term *values) {
  if (values[0].species != V_INTEGER || values[1].species != V_INTEGER)
    return on_reals(t, PL_OP_FMOD, values);
  pl_value a = pl_as_number(t, values[0], doing), b = pl_as_number(t, values[1], doing),
           zero = pl_integer(t, 0);
  pl_require(t, OPERATE(t, NE, b, zero), "bad argument #2 to 'fmod' (zero)", 0, 0);
  // `%` rounds down; this rounds towards 0.
  pl_value rest = OPERATE(t, MOD, a, b), signs_differ = OPERATE(t, LT, OPERATE(t, XOR, a, b), zero);
  pl_value overshot = OPERATE(t, AND, signs_differ, OPERATE(t, NE, rest, zero));
  return pl_term_of(t, OPERATE(t, WHERE, overshot, OPERATE(t, SUB, rest, b), rest));
}

static void split(pl_translator *t, pl_term *values) {
  if (values[0].species == V_INTEGER) {
    values[0] = rounded(t, PL_OP_TRUNC, values[0]);
    values[1] = pl_term_of(t, pl_real(t, 0));
    return;
  }
  pl_value number = pl_as_real(t, values[0], doing), whole = OPERATE(t, TRUNC, number);
  pl_value fraction = OPERATE(t, SUB, number, whole);
  values[1] =
      pl_term_of(t, OPERATE(t, WHERE, OPERATE(t, EQ, number, whole), pl_real(t, 0), fraction));
  values[0] = rounded(t, PL_OP_TRUNC, values[0]);
}

static pl_term to_integer(pl_translator *t, pl_term term) {
  if (term.as_float) term = pl_term_of(t, term.as_float);
  pl_value number = pl_as_number(t, term, doing);
  if (term.species == V_INTEGER) return pl_term_of(t, number);
  pl_value is_whole = OPERATE(t, IS_WHOLE, pl_cast(t, number, t->real));
  return (pl_term){V_INTEGER, OR_NIL, .id = pl_cast(t, number, PL_I64), .present = is_whole};
}

static pl_term number_type(pl_translator *t, pl_term term) {
  if (!pl_is_number(term)) return pl_usable(t, term) ? (pl_term){} : term;
  term.carried = 0;
  pl_as_number(t, term, "take the math.type of");
  return pl_literal_text(t, term.species == V_INTEGER ? "integer" : "float");
}

// ---- Random numbers: SplitMix64, from a start that the seed and the iteration decide

static const int64_t golden_step = (int64_t)0x9e3779b97f4a7c15;

static pl_value scramble(pl_translator *t, pl_value bits) {
  static const struct {
    int shift;
    uint64_t factor;
  } rounds[] = {{30, 0xbf58476d1ce4e5b9}, {27, 0x94d049bb133111eb}, {31, 1}};
  for (int i = 0; i < 3; i++) {
    bits = OPERATE(t, XOR, bits, OPERATE(t, SHR, bits, pl_integer(t, rounds[i].shift)));
    bits = OPERATE(t, MUL, bits, pl_integer(t, (int64_t)rounds[i].factor));
  }
  return bits;
}

void pl_start_random(pl_translator *t) {
  pl_value seed = pl_scalar_from(t, (pl_source){0, PL_THE_SEED, 0, false}, PL_I64);
  pl_value spread = OPERATE(t, MUL, PUT(t, POSITION, PL_I64, 0, 0), pl_integer(t, golden_step));
  t->now.random = PUT(t, VARIABLE, PL_I64, 0, 0);
  PUT(t, SET, PL_I64, 0, t->now.random, scramble(t, OPERATE(t, ADD, seed, spread)));
}

static pl_term draw(pl_translator *t, const pl_term *values, int count) {
  if (!t->out->is_random) {
    t->out->is_random = true;
    pl_start_over(t);
  }
  if (count > 2) pl_refuse(t, "wrong number of arguments");
  if (!pl_may_act(t)) return values[0];
  pl_value state =
      OPERATE(t, ADD, PUT(t, GET, PL_I64, 0, t->now.random), pl_integer(t, golden_step));
  PUT(t, SET, PL_I64, 0, t->now.random, state);
  pl_value bits = scramble(t, state);
  if (count == 0) {
    int digits = t->real == PL_F32 ? 24 : 53;
    pl_value top = pl_cast(t, OPERATE(t, SHR, bits, pl_integer(t, 64 - digits)), t->real);
    return pl_term_of(t, OPERATE(t, MUL, top, pl_real(t, ldexp(1, -digits))));
  }
  pl_value one = pl_integer(t, 1), zero = pl_integer(t, 0);
  pl_value low = count == 2 ? pl_as_whole(t, values[0], doing, nullptr) : one;
  pl_value high = pl_as_whole(t, values[count - 1], doing, nullptr);
  if (count == 1 && high == zero) return pl_term_of(t, bits);
  pl_require(t, OPERATE(t, LE, low, high),
             PL_TEXT(t, "bad argument #%d to 'random' (interval is empty)", count), 0, 0);
  pl_value choices = OPERATE(t, ADD, OPERATE(t, SUB, high, low), one),
           offset = OPERATE(t, MUL_HIGH, bits, choices);
  pl_value drawn =
      OPERATE(t, ADD, low, OPERATE(t, WHERE, OPERATE(t, EQ, choices, zero), bits, offset));
  // This changes nothing, but shows the range analysis that an index drawn so needs no check.
  return pl_term_of(t, OPERATE(t, MIN, OPERATE(t, MAX, drawn, low), high));
}

// ---- Calls

static pl_term element_wise(pl_translator *t, pl_op op, const pl_term *values, int count) {
  if (op >= PL_TABLE_OPS || op == PL_OP_WHERE)
    return pl_refuse(t, "cannot compile par.%s, which works on whole arrays",
                     op == PL_OP_WHERE ? "where" : "astype");
  const pl_op_info *info = &pl_ops[op];
  if (count != info->arity)
    return pl_refuse(t, "%s: expected %d arguments, got %d", info->name, info->arity, count);
  if (info->rule == PL_RULE_ROUND && values[0].species == V_INTEGER) return values[0];
  if (info->for_integers) return pl_arithmetic(t, op, values[0], values[count - 1]);
  return on_reals(t, op, values);
}

int pl_call_maths(pl_translator *t, int builtin, pl_term values[PL_MAX_VALUES], int count) {
  static const pl_op plain[PL_BUILTIN_UNKNOWN] = {
      [PL_BUILTIN_ACOS] = PL_OP_ACOS,   [PL_BUILTIN_ASIN] = PL_OP_ASIN,
      [PL_BUILTIN_COS] = PL_OP_COS,     [PL_BUILTIN_COSH] = PL_OP_COSH,
      [PL_BUILTIN_EXP] = PL_OP_EXP,     [PL_BUILTIN_LDEXP] = PL_OP_LDEXP,
      [PL_BUILTIN_LOG10] = PL_OP_LOG10, [PL_BUILTIN_POW] = PL_OP_POW,
      [PL_BUILTIN_SIN] = PL_OP_SIN,     [PL_BUILTIN_SINH] = PL_OP_SINH,
      [PL_BUILTIN_SQRT] = PL_OP_SQRT,   [PL_BUILTIN_TAN] = PL_OP_TAN,
      [PL_BUILTIN_TANH] = PL_OP_TANH};
  pl_term *result = &values[0], first = values[0];
  switch (builtin) {
  case PL_BUILTIN_ABS: *result = pl_arithmetic(t, PL_OP_ABS, first, first); break;
  case PL_BUILTIN_ATAN:
    *result = on_reals(t, values[1].species == V_NIL ? PL_OP_ATAN : PL_OP_ATAN2, values);
    break;
  case PL_BUILTIN_CEIL: *result = rounded(t, PL_OP_CEIL, first); break;
  case PL_BUILTIN_FLOOR: *result = rounded(t, PL_OP_FLOOR, first); break;
  case PL_BUILTIN_DEG:
  case PL_BUILTIN_RAD: {
    pl_value factor = pl_real(t, builtin == PL_BUILTIN_DEG ? 180 / M_PI : M_PI / 180);
    *result = pl_term_of(t, OPERATE(t, MUL, pl_as_real(t, first, doing), factor));
    break;
  }
  case PL_BUILTIN_FMOD: *result = remainder_of(t, values); break;
  case PL_BUILTIN_LOG: *result = logarithm(t, values); break;
  case PL_BUILTIN_MAX:
  case PL_BUILTIN_MIN: *result = extreme(t, builtin == PL_BUILTIN_MAX, values, count); break;
  case PL_BUILTIN_MODF: split(t, values); return 2;
  case PL_BUILTIN_RANDOM: *result = draw(t, values, count); break;
  case PL_BUILTIN_TOINTEGER: *result = to_integer(t, first); break;
  case PL_BUILTIN_NUMBER_TYPE: *result = number_type(t, first); break;
  case PL_BUILTIN_ULT: {
    pl_value a = pl_as_whole(t, first, doing, nullptr),
             b = pl_as_whole(t, values[1], doing, nullptr);
    *result = pl_term_of(t, OPERATE(t, BELOW, a, b));
    break;
  }
  default:
    *result = builtin >= PL_BUILTIN_OPERATION
                  ? element_wise(t, builtin - PL_BUILTIN_OPERATION, values, count)
                  : on_reals(t, plain[builtin], values);
  }
  return 1;
}
