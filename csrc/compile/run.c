// Runs one function's bytecode on terms.
#include "compile/translator.h"

#include <math.h>
#include <string.h>

static pl_term integer(pl_translator *t, int64_t number) {
  return pl_term_of(t, pl_integer(t, number));
}

static pl_term literal(pl_translator *t, int index) {
  return pl_term_of_literal(t, &t->now.frame->closure->prototype->literal[index]);
}

// ---- Upvalues and closures

static int capture_upvalue(pl_translator *t, const pl_reference *reference) {
  const char *name = t->closure_of[reference->function]->prototype->upvalue[reference->index].name;
  return pl_capture_step(
      t, (pl_capture){PL_FROM_UPVALUE, reference->function, reference->index + 1, .name = name});
}

static const char outlived[] =
    "cannot compile a function that outlives a variable of its own and finds it changed";

static pl_term get_upvalue(pl_translator *t, int index) {
  const pl_reference *reference = &t->now.frame->closure->upvalue[index];
  const pl_link *link = reference->link;
  if (!link) return pl_read_variable(t, capture_upvalue(t, reference));
  if (!link->closed) return t->now.path.cell[link->cell];
  return link->changed ? pl_refuse(t, outlived) : link->first;
}

static void set_upvalue(pl_translator *t, int index, pl_term term) {
  const pl_reference *reference = &t->now.frame->closure->upvalue[index];
  if (!reference->link)
    pl_write_variable(t, capture_upvalue(t, reference), term);
  else if (reference->link->closed)
    pl_refuse(t, outlived);
  else
    t->now.path.cell[reference->link->cell] = term;
}

static void make_closure(pl_translator *t, const pl_bytecode *code) {
  pl_frame *frame = t->now.frame;
  const pl_prototype *prototype = &frame->closure->prototype->child[code->wide];
  pl_closure *made = pl_arena_take(&t->body->arena, sizeof *made + (size_t)prototype->upvalues *
                                                                       sizeof *made->upvalue);
  made->prototype = prototype;
  made->identity = made;
  *pl_register(t, code->a) = (pl_term){V_CLOSURE, .object = made};
  for (int i = 0; i < prototype->upvalues; i++) {
    const pl_upvalue *upvalue = &prototype->upvalue[i];
    if (!upvalue->is_register) {
      made->upvalue[i] = frame->closure->upvalue[upvalue->index];
      continue;
    }
    pl_link *link = made->upvalue[i].link = PL_NEW(t, pl_link);
    *link = (pl_link){frame->base + upvalue->index, *pl_register(t, upvalue->index),
                      .next = frame->links};
    frame->links = link;
  }
}

// Some path leaves the scope of the registers from `first` on. With `for_good`, all have.
static void leave_scope(pl_translator *t, int first, bool for_good) {
  for (pl_link *link = t->now.frame->links; link; link = link->next) {
    if (link->cell < t->now.frame->base + first) continue;
    link->changed |= t->now.path.block &&
                     memcmp(&link->first, &t->now.path.cell[link->cell], sizeof link->first) != 0;
    link->closed |= for_good;
  }
}

// ---- Calls

// Puts values into the registers from `first` on: `wanted` of them, or all if that is negative.
static void deliver(pl_translator *t, int first, int wanted, const pl_term *values, int count) {
  if (wanted < 0 && count > PL_SPARE_REGISTERS)
    pl_refuse_now(t, "cannot compile a list of more than %d results or extra arguments",
                  PL_SPARE_REGISTERS);
  if (wanted < 0) t->now.frame->top = first + count;
  for (int i = 0; i < (wanted < 0 ? count : wanted); i++)
    *pl_register(t, first + i) = i < count ? values[i] : (pl_term){};
}

// A count of 0 in the bytecode means up to the top.
static int count_from(const pl_translator *t, int first, int count_plus_one) {
  return count_plus_one ? count_plus_one - 1 : t->now.frame->top - first;
}

static void call(pl_translator *t, int index, int arguments_plus_one, int wanted) {
  pl_term values[PL_MAX_VALUES] = {};
  int count = count_from(t, index + 1, arguments_plus_one);
  memcpy(values, pl_register(t, index + 1), (size_t)count * sizeof *values);
  count = pl_call_term(t, *pl_register(t, index), values, count);
  deliver(t, index, wanted, values, count);
}

// The results move to the frame's first registers, where those of all its returns meet.
static void give_back(pl_translator *t, int first, int count) {
  pl_frame *frame = t->now.frame;
  if (!t->now.path.block) return;
  leave_scope(t, 0, false);
  memmove(pl_register(t, 0), pl_register(t, first), (size_t)count * sizeof(pl_term));
  memset(pl_register(t, count), 0, (size_t)(t->now.cells - frame->base - count) * sizeof(pl_term));
  if (count > frame->results) frame->results = count;
  pl_go_to(t, frame->closure->prototype->count);
}

// ---- Loops and tests

static const pl_test untested = {.index = -1, .copy = -1};

// Whether a float loop that counts by `step` has not passed its limit; NaN passes it only at first.
static pl_value within(pl_translator *t, const pl_term *loop, bool at_first) {
  pl_value rises = OPERATE(t, GT, loop[2].id, pl_real(t, 0));
  pl_value low = OPERATE(t, WHERE, rises, loop[0].id, loop[1].id),
           high = OPERATE(t, WHERE, rises, loop[1].id, loop[0].id);
  return at_first ? OPERATE(t, NOT, OPERATE(t, LT, high, low)) : OPERATE(t, LE, low, high);
}

static pl_value integer_limit(pl_translator *t, pl_term limit, pl_value step) {
  if (limit.species != V_FLOAT && !limit.as_float)
    return pl_as_number(t, limit, "use as a 'for' limit");
  pl_value real = pl_as_real(t, limit, "use as a 'for' limit"),
           rises = OPERATE(t, GT, step, pl_integer(t, 0));
  pl_scalar bits;
  if (pl_is_constant(t, step, &bits)) rises = pl_truth(t, bits.i64 > 0);
  pl_value down = OPERATE(t, FLOOR, real), up = OPERATE(t, CEIL, real);
  // Lua takes NaN for the lowest integer, which is what the greater of it and nothing gives.
  pl_value whole = OPERATE(t, LUA_MAX, pl_real(t, -INFINITY), OPERATE(t, WHERE, rises, down, up));
  return pl_cast(t, whole, PL_I64);
}

// A float limit beyond the integers is clipped to the last of them. A loop that starts at that one
// would then run once, where Lua's does not run.
static void skip_if_clipped(pl_translator *t, const pl_value *bounds, pl_term limit, int after) {
  pl_scalar first;
  if (limit.species != V_FLOAT && !limit.as_float) return;
  if (pl_is_constant(t, bounds[0], &first) && first.i64 > INT64_MIN && first.i64 < INT64_MAX)
    return;
  pl_value real = pl_as_real(t, limit, "use as a 'for' limit");
  pl_value too_low = OPERATE(t, NOT, OPERATE(t, GE, real, pl_real(t, -0x1p63))),
           too_high = OPERATE(t, GE, real, pl_real(t, 0x1p63));
  pl_value rises = OPERATE(t, GT, bounds[2], pl_integer(t, 0));
  pl_branch(t, OPERATE(t, WHERE, rises, too_low, too_high), true, after, untested);
}

static void run_until(pl_translator *t, int end);

// Each round has a site of its own, so that its tables are its own.
static void unroll_for(pl_translator *t, const pl_bytecode *code, const pl_rounds *rounds) {
  pl_frame *frame = t->now.frame;
  int first = frame->pc + 1, last = code->wide - 1;
  uint64_t site = frame->site;
  for (int round = 0; round < rounds->count && t->now.path.block; round++) {
    *pl_register(t, code->a + 3) = pl_counter_of_round(t, rounds, round);
    frame->site = pl_site_in(site, (uint64_t)first << 32 | (uint64_t)round);
    frame->pc = first;
    run_until(t, last);
    pl_arrive(t);
    for (int pc = first; pc <= last; pc++) {
      frame->jumps[pc] = nullptr;
      frame->loop[2 * (size_t)pc] = frame->loop[2 * pc + 1] = nullptr;
    }
    frame->float_loop = -1;
  }
  frame->site = site;
  frame->pc = last;
  t->now.unrolling = rounds->before;
}

static void start_for(pl_translator *t, const pl_bytecode *code) {
  pl_frame *frame = t->now.frame;
  pl_term *loop = pl_register(t, code->a);
  pl_rounds rounds;
  if (pl_plan_rounds(t, loop, &rounds)) {
    unroll_for(t, code, &rounds);
    return;
  }
  bool counts = loop[0].species == V_INTEGER && loop[2].species == V_INTEGER;
  pl_value bounds[3];
  for (int i = 0; i < 3; i++) {
    if (counts && i == 1) continue;
    bounds[i] = counts ? pl_as_number(t, loop[i], "use in a 'for'")
                       : pl_as_real(t, loop[i], "use in a 'for'");
    loop[i] = pl_term_of(t, bounds[i]);
  }
  pl_require(t, OPERATE(t, NE, bounds[2], pl_cast(t, pl_integer(t, 0), pl_type_of(t, bounds[2]))),
             "'for' step is zero", 0, 0);
  if (counts) {
    bounds[1] = integer_limit(t, loop[1], bounds[2]);
    skip_if_clipped(t, bounds, loop[1], code->wide);
    loop[3] = pl_term_of(t, pl_open_loop(t, frame->pc, bounds));
  } else {
    pl_branch(t, within(t, loop, true), false, code->wide, untested);
    loop[3] = loop[0];
    frame->float_loop = frame->pc + 1;
  }
}

static void end_float_for(pl_translator *t, const pl_bytecode *code) {
  pl_term *loop = pl_register(t, code->a);
  loop[0] = loop[3] = pl_term_of(t, OPERATE(t, ADD, loop[0].id, loop[2].id));
  pl_branch(t, within(t, loop, false), true, code->wide, untested);
}

static bool awaits_other_path(const pl_frame *frame, int pc) {
  for (const pl_jump *one = frame->jumps[pc]; one; one = one->next)
    if (!one->path.side) return true;
  return false;
}

// Lua sends a branch that ends a block straight to where the block's own last jump goes: a loop's
// head, or past an `else`. The sides of a test on a carried value must meet first, at that jump.
static int jump_target(const pl_translator *t, const pl_bytecode *jump, bool contested) {
  const pl_frame *frame = t->now.frame;
  const pl_prototype *prototype = frame->closure->prototype;
  int target = jump->wide;
  if (!contested && !t->now.path.side) return target;
  for (int pc = (int)(jump - prototype->code) + 1; pc < prototype->count; pc++) {
    const pl_bytecode *it = &prototype->code[pc];
    if (pc == jump->wide) return pc;
    if (it->starts_loop || it->op == OP_FORPREP || it->op == OP_FORLOOP) break;
    if (it->op == OP_JMP && it->wide == jump->wide) target = pc;
    if (awaits_other_path(frame, pc)) break;
  }
  return target;
}

// For a number or table that may be nil, `x ~= nil` tells as much as `x` does.
static bool compares_with_nil(pl_translator *t, const pl_bytecode *code) {
  pl_term a = *pl_register(t, code->a);
  return code->op == OP_EQK && a.species != V_BOOLEAN && a.otherwise == OR_NIL && !a.carried &&
         literal(t, code->b).species == V_NIL;
}

// A test is followed by the jump that it takes if its outcome is `k`.
static void run_test(pl_translator *t, const pl_bytecode *code) {
  static const pl_op comparisons[] = {PL_OP_EQ, PL_OP_LT, PL_OP_LE, PL_OP_EQ, PL_OP_EQ,
                                      PL_OP_LT, PL_OP_LE, PL_OP_GT, PL_OP_GE};
  pl_test test = untested;
  pl_value condition;
  bool when = code->k;
  if (compares_with_nil(t, code)) {
    test = (pl_test){code->a, *pl_register(t, code->a), .copy = -1};
    condition = pl_is_true(t, test.term);
    when = !when;
  } else if (code->op >= OP_TEST) {
    test.index = code->op == OP_TEST ? code->a : code->b;
    test.copy = code->op == OP_TEST ? -1 : code->a;
    test.term = *pl_register(t, test.index);
    test.contested = test.term.carried && test.term.species == V_BOOLEAN;
    condition = test.contested ? pl_open_contest(t, PL_OP_COUNT, test.term, test.term)
                               : pl_is_true(t, test.term);
  } else {
    pl_op op = comparisons[code->op - OP_EQ];
    pl_term a = *pl_register(t, code->a);
    pl_term b = code->op < OP_EQK      ? *pl_register(t, code->b)
                : code->op == OP_EQK   ? literal(t, code->b)
                : a.species == V_FLOAT ? pl_term_of(t, pl_real(t, code->b - PL_IMMEDIATE_BIAS))
                                       : integer(t, code->b - PL_IMMEDIATE_BIAS);
    test.contested = a.carried || b.carried;
    condition = test.contested ? pl_open_contest(t, op, a, b) : pl_compare(t, op, a, b);
  }
  pl_frame *frame = t->now.frame;
  pl_branch(t, condition, when, jump_target(t, code + 1, test.contested), test);
  // Something else may lead to that jump, so this path goes round it rather than skipping it.
  if (frame->jumps[frame->pc + 1] || code[1].starts_loop)
    pl_go_to(t, frame->pc + 2);
  else
    frame->pc++;
}

// ---- One instruction

static pl_term run_arithmetic(pl_translator *t, const pl_bytecode *code) {
  static const pl_op ops[] = {PL_OP_ADD,  PL_OP_SUB, PL_OP_MUL, PL_OP_MOD, PL_OP_POW, PL_OP_DIV,
                              PL_OP_IDIV, PL_OP_AND, PL_OP_OR,  PL_OP_XOR, PL_OP_SHL, PL_OP_SHR};
  pl_term b = *pl_register(t, code->b);
  int immediate = code->c - PL_IMMEDIATE_BIAS;
  switch (code->op) {
  case OP_ADDI: return pl_arithmetic(t, PL_OP_ADD, b, integer(t, immediate));
  case OP_SHRI:
    return pl_arithmetic(t, immediate < 0 ? PL_OP_SHL : PL_OP_SHR, b,
                         integer(t, immediate < 0 ? -immediate : immediate));
  case OP_SHLI: return pl_arithmetic(t, PL_OP_SHL, integer(t, immediate), b);
  case OP_UNM: return pl_arithmetic(t, PL_OP_NEG, b, b);
  case OP_BNOT: return pl_arithmetic(t, PL_OP_NOT, b, b);
  case OP_NOT: return pl_term_of(t, OPERATE(t, NOT, pl_is_true(t, b)));
  case OP_LEN: return pl_length(t, b);
  default:
    if (code->op < OP_ADD) return pl_arithmetic(t, ops[code->op - OP_ADDK], b, literal(t, code->c));
    return pl_arithmetic(t, ops[code->op - OP_ADD], b, *pl_register(t, code->c));
  }
}

static void run_store(pl_translator *t, const pl_bytecode *code) {
  pl_term object = code->op == OP_SETTABUP ? get_upvalue(t, code->a) : *pl_register(t, code->a);
  pl_term key = code->op == OP_SETTABLE ? *pl_register(t, code->b)
                : code->op == OP_SETI   ? integer(t, code->b)
                                        : literal(t, code->b);
  pl_set(t, object, key, code->k ? literal(t, code->c) : *pl_register(t, code->c));
}

static pl_term run_load(pl_translator *t, const pl_bytecode *code) {
  pl_term object = code->op == OP_GETTABUP ? get_upvalue(t, code->b) : *pl_register(t, code->b);
  bool by_register = code->op == OP_GETTABLE || (code->op == OP_SELF && !code->k);
  pl_term key = by_register           ? *pl_register(t, code->c)
                : code->op == OP_GETI ? integer(t, code->c)
                                      : literal(t, code->c);
  if (code->op == OP_SELF) *pl_register(t, code->a + 1) = object;
  return pl_get(t, object, key);
}

static void run_instruction(pl_translator *t, const pl_bytecode *code) {
  pl_frame *frame = t->now.frame;
  pl_term *a = pl_register(t, code->a);
  switch (code->op) {
  case OP_MOVE: *a = *pl_register(t, code->b); break;
  case OP_LOADI: *a = integer(t, code->wide); break;
  case OP_LOADF: *a = pl_term_of(t, pl_real(t, code->wide)); break;
  case OP_LOADK: *a = literal(t, code->wide); break;
  case OP_LOADKX: *a = literal(t, code[1].wide); break;
  case OP_LOADFALSE:
  case OP_LFALSESKIP:
  case OP_LOADTRUE:
    *a = pl_term_of(t, pl_truth(t, code->op == OP_LOADTRUE));
    if (code->op == OP_LFALSESKIP) pl_go_to(t, frame->pc + 2);
    break;
  case OP_LOADNIL: deliver(t, code->a, code->b + 1, nullptr, 0); break;
  case OP_GETUPVAL: *a = get_upvalue(t, code->b); break;
  case OP_SETUPVAL: set_upvalue(t, code->b, *a); break;
  case OP_NEWTABLE: *a = pl_new_table(t); break;
  case OP_SETLIST:
    for (int i = 1, count = code->b ? code->b : frame->top - code->a - 1; i <= count; i++)
      pl_set(t, *a, integer(t, code->c + (code->k ? 256 * (int64_t)code[1].wide : 0) + i), a[i]);
    break;
  case OP_CONCAT:
    for (int i = 1; i < code->b; i++) *a = pl_concatenate(t, *a, a[i]);
    break;
  // Before a jump back, the scope goes on for the other paths.
  case OP_CLOSE: leave_scope(t, code->a, code[1].op != OP_JMP || code[1].wide > frame->pc); break;
  case OP_JMP: pl_go_to(t, jump_target(t, code, false)); break;
  case OP_CALL: call(t, code->a, code->b, code->c - 1); break;
  case OP_TAILCALL: call(t, code->a, code->b, -1); break; // a RETURN of all the results follows
  case OP_RETURN: give_back(t, code->a, count_from(t, code->a, code->b)); break;
  case OP_RETURN0:
  case OP_RETURN1: give_back(t, code->a, code->op == OP_RETURN1); break;
  case OP_FORPREP: start_for(t, code); break;
  case OP_FORLOOP: end_float_for(t, code); break;
  case OP_CLOSURE: make_closure(t, code); break;
  case OP_VARARG: deliver(t, code->a, code->c - 1, frame->extra, frame->extras); break;
  case OP_TBC: pl_refuse(t, "cannot compile a to-be-closed variable"); break;
  case OP_TFORPREP: pl_refuse(t, "cannot compile a generic for: write a numeric for"); break;
  case OP_MMBIN:
  case OP_MMBINI:
  case OP_MMBINK:
  case OP_VARARGPREP:
  case OP_EXTRAARG: break;
  default:
    if (code->op >= OP_EQ)
      run_test(t, code);
    else if (code->op >= OP_ADDI)
      *a = run_arithmetic(t, code);
    else if (code->op >= OP_SETTABUP && code->op <= OP_SETFIELD)
      run_store(t, code);
    else
      *a = run_load(t, code);
  }
}

static void run_until(pl_translator *t, int end) {
  // Each loop costs another attempt, and helpers that call others twice double at each level.
  enum { MOST_EFFORT = 2'000'000 };
  pl_frame *frame = t->now.frame;
  for (; frame->pc < end; frame->pc++) {
    if (++t->effort > MOST_EFFORT)
      pl_refuse_now(t, "cannot compile a function with so many loops and calls; split it");
    const pl_bytecode *code = &frame->closure->prototype->code[frame->pc];
    pl_arrive(t);
    if (t->now.path.block && (code->starts_loop || frame->float_loop == frame->pc))
      pl_open_loop(t, frame->pc, nullptr);
    if (code->op == OP_FORLOOP && pl_in_for(t, code->wide - 1))
      pl_close_for(t, code->wide - 1);
    else if (t->now.path.block)
      run_instruction(t, code);
  }
}

int pl_call_term(pl_translator *t, pl_term callee, pl_term values[PL_MAX_VALUES], int count) {
  if (callee.species == V_INPUT) {
    values[0] = pl_call_input(t, callee, values, count);
    return 1;
  }
  if (callee.species == V_FORMAT ||
      (callee.species == V_CAPTURED && t->found[callee.id].guard.sort == PL_IS_BUILTIN))
    return pl_call_builtin(t, callee, values, count);
  const pl_closure *closure = pl_closure_of(t, callee);
  if (!closure) pl_misuse(t, callee, "call");
  pl_frame *caller = t->now.frame;
  for (const pl_frame *it = caller; closure && it; it = it->caller)
    if (it->closure->identity == closure->identity)
      pl_refuse(t, "cannot compile a recursive call: write a loop");
  if (!closure || !t->now.path.block) return 0;

  const pl_prototype *prototype = closure->prototype;
  pl_arena *arena = &t->body->arena;
  pl_frame frame = {caller,
                    closure,
                    caller ? pl_site_in(caller->site, (uint64_t)caller->pc) : 1,
                    t->now.cells,
                    .float_loop = -1,
                    .jumps = PL_TAKE(arena, pl_jump *, prototype->count + 1),
                    .loop = PL_TAKE(arena, pl_loop *, 2 * prototype->count)};
  frame.extras = count > prototype->parameters ? count - prototype->parameters : 0;
  frame.extra = values + prototype->parameters;
  t->now.cells += prototype->registers + PL_SPARE_REGISTERS;
  if (t->now.cells > PL_MAX_CELLS)
    pl_refuse_now(t, "cannot compile calls that are nested so deeply");
  for (int cell = frame.base; cell < t->now.cells; cell++) {
    int index = cell - frame.base;
    t->site_of[cell] = frame.site + (uint64_t)index;
    t->now.path.cell[cell] = index < prototype->parameters ? values[index] : (pl_term){};
  }
  t->now.frame = &frame;
  run_until(t, prototype->count);
  leave_scope(t, 0, true);
  pl_arrive(t);
  memcpy(values, pl_register(t, 0), (size_t)frame.results * sizeof *values);
  t->now.frame = caller;
  t->now.cells = frame.base;
  return frame.results;
}
