// Variables outside a loop's body that it writes. Each starts an iteration as a *carried* term,
// which stands for what the iterations before have made of it. If a carried term only ever has
// one commutative operation applied to it, the variable is a reduction; any other use is a race.
#include "compile/translator.h"

#include "core/util.h"

#include <string.h>

// Each has two cells and two fields: its value, and the last iteration that wrote it.
static int value_cell(int outer) { return 2 * outer; }
static int when_cell(int outer) { return 2 * outer + 1; }

static const char *name_of(pl_translator *t, int outer) {
  return t->out->capture[t->outer[outer].capture].name;
}

pl_term pl_race(pl_translator *t, int outer) {
  const char *name = name_of(t, outer);
  return (pl_term){
      V_UNUSABLE,
      .object =
          PL_TEXT(t,
                  "@%s: race on '%s': iterations run at the same time, so an outer variable "
                  "may only be reduced, as in `%s = %s + x` or `if x < %s then %s = x end` with a "
                  "local x, and not otherwise read. Make it local, or if its last value is wanted, "
                  "write it "
                  "before reading it and pass lastprivate = {\"%s\"}",
                  t->outer[outer].site, name, name, name, name, name, name)};
}

bool pl_may_act(pl_translator *t) {
  if (t->now.path.side) pl_usable(t, pl_race(t, t->now.contest.outer));
  return t->now.path.block;
}

void pl_declare_outers(pl_translator *t) {
  for (int i = 0; i < t->outers; i++) {
    pl_species species = t->outer[i].species;
    pl_term start = {species, .carried = i + 1};
    if (species != V_NIL) start.id = PUT(t, FIELD, pl_dtype_of(t, species), value_cell(i), 0);
    pl_new_cell(t, pl_site_in(0, value_cell(i)), start);
    pl_new_cell(t, pl_site_in(0, when_cell(i)),
                pl_term_of(t, PUT(t, FIELD, PL_I64, when_cell(i), 0)));
  }
}

static int find_outer(const pl_translator *t, int capture) {
  for (int i = 0; i < t->outers; i++)
    if (t->outer[i].capture == t->out->capture[capture].twin) return i;
  return -1;
}

pl_term pl_read_variable(pl_translator *t, int capture) {
  int outer = find_outer(t, capture);
  if (outer < 0) return pl_term_of_capture(t, capture);
  pl_term term = t->now.path.cell[value_cell(outer)];
  return term.carried && t->outer[outer].role != REDUCED ? pl_race(t, outer) : term;
}

[[noreturn]] static void add_outer(pl_translator *t, int capture) {
  if (t->outers == PL_COUNT(t->outer))
    pl_refuse_now(t, "cannot compile a function that writes more than %d outer variables",
                  t->outers);
  pl_outer *added = &t->outer[t->outers++];
  *added = (pl_outer){.capture = t->out->capture[capture].twin,
                      .site = pl_arena_text(&t->body->lasting, "%s", pl_line(t, 1))};
  pl_sort sort = t->found[capture].guard.sort;
  if (sort <= PL_IS_FLOAT) added->species = (pl_species)sort;
  for (int i = 0; i < t->out->request.last_count; i++)
    if (strcmp(t->last[i], t->out->capture[capture].name) == 0) added->role = LAST;
  if (added->role == LAST) added->species = V_NIL;
  pl_start_over(t);
}

// Starts over if the variable's type cannot hold the term.
static void make_room(pl_translator *t, int outer, pl_term term) {
  pl_species *species = &t->outer[outer].species;
  if (term.species == *species || (term.species == V_INTEGER && *species == V_FLOAT)) return;
  if (term.species == V_NIL || term.species > V_FLOAT ||
      (*species != V_NIL && (*species == V_BOOLEAN || term.species == V_BOOLEAN))) {
    if (pl_usable(t, term))
      pl_refuse(t,
                "cannot compile the writing of a %s value to '%s': an outer variable takes only "
                "numbers or only booleans",
                pl_type_name(t, term), name_of(t, outer));
    return;
  }
  *species = term.species;
  pl_start_over(t);
}

void pl_write_variable(pl_translator *t, int capture, pl_term term) {
  int outer = find_outer(t, capture);
  if (outer < 0) add_outer(t, capture);
  const pl_outer *own = &t->outer[outer];
  if (own->role == FOLLOWS && !t->now.path.side) term = pl_race(t, outer);
  if (own->role != REDUCED && pl_usable(t, term)) {
    make_room(t, outer, term);
    pl_value value = pl_as_element(t, term, pl_dtype_of(t, term.species));
    term = pl_term_of(t, value);
  }
  t->now.path.cell[value_cell(outer)] = term;
  t->now.path.cell[when_cell(outer)] = pl_term_of(t, PUT(t, POSITION, PL_I64, 0, 0));
}

static pl_term carrying(pl_term term, int carried, pl_op op) {
  term.carried = carried;
  term.applied = op + 1;
  return term;
}

pl_term pl_accumulate(pl_translator *t, pl_op op, pl_term a, pl_term b) {
  pl_term *so_far = a.carried ? &a : &b;
  int carried = so_far->carried;
  pl_op family = op == PL_OP_SUB && a.carried ? PL_OP_ADD : op;
  bool commutes = family == PL_OP_ADD || op == PL_OP_MUL || op == PL_OP_AND || op == PL_OP_OR ||
                  op == PL_OP_XOR || op == PL_OP_MIN || op == PL_OP_MAX;
  if (!commutes || (a.carried && b.carried) || (so_far->applied && so_far->applied != family + 1))
    return pl_race(t, carried - 1);
  so_far->carried = so_far->applied = 0;
  if (so_far->species == V_NIL) so_far->id = t->outer[carried - 1].capture;
  if (so_far->species == V_FLOAT && !pl_ops[op].for_floats)
    return pl_refuse(t, "cannot compile a bitwise reduction of '%s', which holds a float",
                     name_of(t, carried - 1));
  return carrying(pl_arithmetic(t, op, a, b), carried, family);
}

bool pl_adopt(pl_translator *t, pl_term carried, pl_term *plain) {
  if (t->outer[carried.carried - 1].role != REDUCED) {
    if (plain->species == V_UNUSABLE) return false;
    plain->carried = carried.carried;
    return true;
  }
  // `if c then found = true end` is `found = found or c`.
  pl_scalar truth;
  if (carried.species != V_BOOLEAN || plain->species != V_BOOLEAN || plain->otherwise ||
      !pl_is_constant(t, plain->id, &truth))
    return false;
  *plain = carrying(*plain, carried.carried, truth.u8 ? PL_OP_OR : PL_OP_AND);
  return true;
}

// ---- Tests on carried values

static pl_op mirrored(pl_op op) {
  return op == PL_OP_LT   ? PL_OP_GT
         : op == PL_OP_LE ? PL_OP_GE
         : op == PL_OP_GT ? PL_OP_LT
                          : PL_OP_LE;
}

static pl_op negated(pl_op op) {
  return op == PL_OP_LT   ? PL_OP_GE
         : op == PL_OP_LE ? PL_OP_GT
         : op == PL_OP_GT ? PL_OP_LE
                          : PL_OP_LT;
}

pl_value pl_open_contest(pl_translator *t, pl_op op, pl_term a, pl_term b) {
  pl_term *so_far = a.carried ? &a : &b, *candidate = a.carried ? &b : &a;
  bool tests_truth = op == PL_OP_COUNT;
  int outer = so_far->carried - 1;
  if (t->now.contest.jumps > 0 || op == PL_OP_EQ ||
      (!tests_truth && (candidate->carried || !pl_is_number(*so_far)))) {
    pl_usable(t, pl_race(t, t->now.contest.jumps > 0 ? t->now.contest.outer : outer));
    return pl_truth(t, true);
  }
  t->now.contest = (pl_contest){outer, tests_truth || candidate == &a ? op : mirrored(op),
                                candidate->id, so_far->id, 0};
  so_far->carried = so_far->applied = 0;
  return tests_truth ? pl_is_true(t, a) : pl_compare(t, op, a, b);
}

// How a cell fared on the paths under the test.
typedef struct {
  bool differs;
  pl_term kept;      // the carried term that some have
  uint64_t replaced; // a bit for each that has a term of this iteration's instead
  pl_side side;      // of those
  bool is_tangled;
} outcome;

static outcome outcome_of(const pl_jump *paths, int cell) {
  outcome result = {};
  const pl_term *first = nullptr;
  int index = 0;
  for (const pl_jump *one = paths; one; one = one->next) {
    const pl_term *term = &one->path.cell[cell];
    if (!one->path.side) continue;
    first = first ? first : term;
    result.differs |= memcmp(first, term, sizeof *term) != 0;
    if (term->carried) {
      result.is_tangled |= result.kept.carried && memcmp(&result.kept, term, sizeof *term) != 0;
      result.kept = *term;
    } else {
      result.is_tangled |= index >= 64 || (result.side && result.side != one->path.side);
      result.replaced |= UINT64_C(1) << index % 64;
      result.side = one->path.side;
    }
    index++;
  }
  result.is_tangled |= !result.kept.carried || result.side == EITHER_SIDE;
  return result;
}

// The comparison or boolean operation by which the cell is a reduction, or PL_OP_COUNT.
static pl_op reduction_in(pl_translator *t, const pl_jump *paths, int cell, const outcome *fared) {
  const pl_contest *contest = &t->now.contest;
  if (fared->is_tangled || fared->kept.carried != contest->outer + 1 ||
      fared->kept.id != contest->so_far)
    return PL_OP_COUNT;
  // `found = found or c` replaces the value only where it was false.
  if (contest->op == PL_OP_COUNT) return fared->side == FALSE_SIDE ? PL_OP_OR : PL_OP_AND;
  for (const pl_jump *one = paths; one; one = one->next) {
    const pl_term *term = &one->path.cell[cell];
    if (one->path.side && !term->carried &&
        (!pl_is_number(*term) || term->id != contest->candidate))
      return PL_OP_COUNT;
  }
  return fared->side == TRUE_SIDE ? contest->op : negated(contest->op);
}

// Notes that the variable takes a value whenever the tested one does.
static void follow(pl_translator *t, int outer) {
  pl_outer *own = &t->outer[outer];
  if (own->role == FOLLOWS) return;
  own->role = FOLLOWS;
  own->leader = t->now.contest.outer;
  own->species = V_NIL;
  pl_start_over(t);
}

void pl_settle_contest(pl_translator *t, pl_jump *paths, bool is_last) {
  int leader = t->now.contest.outer;
  outcome lead = outcome_of(paths, value_cell(leader));
  bool can_lead = is_last && t->now.contest.op != PL_OP_COUNT &&
                  reduction_in(t, paths, value_cell(leader), &lead) != PL_OP_COUNT;
  unsigned followers = 0;
  bool has_reduced = false;
  for (int cell = 0; cell < t->now.cells; cell++) {
    outcome fared = outcome_of(paths, cell);
    int outer = cell < 2 * t->outers ? cell / 2 : -1;
    if (!fared.differs || (outer >= 0 && cell == when_cell(outer))) continue;
    if (can_lead && outer >= 0 && outer != leader && !fared.is_tangled &&
        fared.replaced == lead.replaced && fared.kept.carried == outer + 1 && !fared.kept.applied &&
        t->outer[outer].role != LAST) {
      follow(t, outer);
      followers |= 1U << outer;
      if (t->outer[outer].leader == leader) continue;
    }
    pl_op op = is_last ? reduction_in(t, paths, cell, &fared) : PL_OP_COUNT;
    has_reduced |= op != PL_OP_COUNT;
    for (pl_jump *one = paths; one; one = one->next) {
      pl_term *term = &one->path.cell[cell];
      if (op == PL_OP_COUNT)
        *term = pl_race(t, leader);
      else if (one->path.side && !term->carried)
        *term = carrying(*term, leader + 1, op);
    }
  }
  // A follower that some new bests passed over would depend on the order of the iterations.
  pl_outer *own = &t->outer[leader];
  if (has_reduced && t->now.has_led >> leader & 1 && own->followers != followers)
    pl_refuse_now(t, "%s", (const char *)pl_race(t, leader).object);
  if (has_reduced) own->followers = followers;
  t->now.has_led |= (unsigned)has_reduced << leader;
}

// ---- The loop's state

static pl_op applied_to(const pl_term *final, int outer) {
  return final[outer].applied ? (pl_op)(final[outer].applied - 1) : PL_OP_COUNT;
}

static bool is_comparison(pl_op op) {
  return op < PL_TABLE_OPS && pl_ops[op].rule == PL_RULE_COMPARE;
}

// A sum starts from nothing and joins the old value at the end. Where a value may count twice, it
// starts from the old one.
static void emit_start(pl_translator *t, const pl_term *final) {
  pl_ir *tail = &t->body->tail;
  pl_ir_function(tail, PL_START);
  for (int i = 0; i < t->outers; i++) {
    const pl_outer *own = &t->outer[i];
    pl_dtype type = pl_dtype_of(t, own->species);
    pl_op op = applied_to(final, i);
    const pl_guard *old = &t->found[own->capture].guard;
    bool joins = op == PL_OP_ADD || op == PL_OP_MUL || op == PL_OP_XOR;
    pl_value start;
    if (own->role != REDUCED || op == PL_OP_COUNT || joins) {
      start = pl_ir_number(tail, type, op == PL_OP_MUL ? 1 : -0.0);
    } else if (type == PL_BOOL) {
      start = pl_ir_number(tail, type, old->flag);
    } else {
      pl_dtype given = old->sort == PL_IS_FLOAT ? t->real : PL_I64;
      pl_value scalar =
          pl_scalar_from(t, (pl_source){own->capture, PL_ITS_NUMBER, 0, false}, given);
      start = pl_ir_cast(
          tail, pl_ir_read(tail, PL_OP_SCALAR, given, t->body->ir.code[scalar].number), type);
    }
    pl_ir_write(tail, PL_OP_SET_FIELD, value_cell(i), start);
    pl_ir_write(tail, PL_OP_SET_FIELD, when_cell(i), pl_ir_number(tail, PL_I64, -1));
    if (own->role != REDUCED || op != PL_OP_COUNT)
      t->out->outcome[t->out->outcomes++] =
          (pl_outcome){own->capture, value_cell(i), type, joins ? op : PL_OP_COUNT,
                       own->role == REDUCED ? -1 : when_cell(i)};
  }
}

typedef struct {
  pl_value own, other;
} pair;

// Whether the other state's value wins.
static pl_value other_wins(pl_translator *t, int outer, pl_op op, const pair *field) {
  pl_ir *tail = &t->body->tail;
  if (t->outer[outer].role == LAST)
    return PL_EMIT(tail, GT, field[when_cell(outer)].other, field[when_cell(outer)].own);
  pair value = field[value_cell(outer)];
  bool seeks_least = op == PL_OP_LT || op == PL_OP_LE,
       first_wins = op == PL_OP_LT || op == PL_OP_GT;
  pl_value better =
      pl_ir_apply(tail, seeks_least ? PL_OP_LT : PL_OP_GT, (pl_value[]){value.other, value.own});
  if (!t->outer[outer].followers) return better;
  pair when = field[when_cell(__builtin_ctz(t->outer[outer].followers))];
  pl_value in_turn =
      pl_ir_apply(tail, first_wins ? PL_OP_LT : PL_OP_GT, (pl_value[]){when.other, when.own});
  return PL_EMIT(tail, OR, better,
                 PL_EMIT(tail, AND, PL_EMIT(tail, EQ, value.other, value.own), in_turn));
}

static void emit_merge(pl_translator *t, const pl_term *final) {
  pl_ir *tail = &t->body->tail;
  pl_ir_function(tail, PL_MERGE);
  pair field[PL_MAX_FIELDS] = {};
  for (int i = 0; i < 2 * t->outers; i++) {
    pl_dtype type = i == when_cell(i / 2) ? PL_I64 : pl_dtype_of(t, t->outer[i / 2].species);
    field[i].own = pl_ir_read(tail, PL_OP_FIELD, type, i);
    field[i].other = pl_ir_read(tail, PL_OP_OTHER_FIELD, type, i);
  }
  for (int i = 0; i < t->outers; i++) {
    int judge = t->outer[i].role == FOLLOWS ? t->outer[i].leader : i;
    pl_op op = applied_to(final, judge);
    pair value = field[value_cell(i)], when = field[when_cell(i)];
    if (t->outer[i].role == LAST || is_comparison(op)) {
      pl_value wins = other_wins(t, judge, op, field);
      pl_ir_write(tail, PL_OP_SET_FIELD, value_cell(i),
                  PL_EMIT(tail, WHERE, wins, value.other, value.own));
      pl_ir_write(tail, PL_OP_SET_FIELD, when_cell(i),
                  PL_EMIT(tail, WHERE, wins, when.other, when.own));
    } else if (op != PL_OP_COUNT) {
      pl_ir_write(tail, PL_OP_SET_FIELD, value_cell(i),
                  pl_ir_apply(tail, op, (pl_value[]){value.own, value.other}));
    }
  }
}

void pl_finish_outers(pl_translator *t) {
  pl_term final[PL_COUNT(t->outer)] = {};
  for (int i = 0; t->now.path.block && i < t->outers; i++) {
    const pl_outer *own = &t->outer[i];
    pl_term *term = &final[i];
    *term = t->now.path.cell[value_cell(i)];
    if (!term->carried) pl_adopt(t, (pl_term){own->species, .carried = i + 1}, term);
    if (term->carried != i + 1) pl_usable(t, term->species == V_UNUSABLE ? *term : pl_race(t, i));
    if (!t->now.path.block || term->species == V_NIL) continue;
    pl_term value = *term;
    value.carried = value.applied = 0;
    make_room(t, i, value);
    PUT(t, SET_FIELD, pl_dtype_of(t, own->species), value_cell(i),
        pl_as_element(t, value, pl_dtype_of(t, own->species)));
    if (own->role != REDUCED)
      PUT(t, SET_FIELD, PL_I64, when_cell(i), t->now.path.cell[when_cell(i)].id);
  }
  if (t->now.error || t->outers == 0) return;
  t->body->fields = 2 * t->outers;
  emit_start(t, final);
  emit_merge(t, final);
}
