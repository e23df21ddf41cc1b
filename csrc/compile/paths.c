// Control flow: jumps, the places where paths meet, and loops.
#include "compile/translator.h"

#include <string.h>

// A cell that is held in variables where paths meet.
typedef struct {
  int cell;
  pl_term like;
  pl_value value, present; // the variables, or 0 where every path has the same
} meeting;

typedef struct {
  int cell;
  pl_table *table;
} replacement;

struct pl_loop {
  uint64_t site;
  const pl_block *outside, *head;
  pl_term *at_head;
  int fields, cells;
  int label; // -1 for a numeric `for`
  int count;
  meeting *varying;
  int stand_ins;
  replacement *stand_in;
};

pl_term *pl_register(pl_translator *t, int index) {
  return &t->now.path.cell[t->now.frame->base + index];
}

int pl_new_cell(pl_translator *t, uint64_t site, pl_term term) {
  if (t->now.fields == t->field_room) {
    if (t->field_room >= PL_MAX_CELLS / 4)
      pl_refuse_now(t, "cannot compile so many local tables: the limit is %d fields in all",
                    t->field_room);
    t->field_room = t->field_room ? 4 * t->field_room : 16;
    pl_start_over(t);
  }
  t->site_of[t->now.fields] = site;
  t->now.path.cell[t->now.fields] = term;
  return t->now.fields++;
}

void pl_enter_block(pl_translator *t, const pl_block *parent, pl_value condition, bool truth) {
  pl_block *block = PL_NEW(t, pl_block);
  *block = (pl_block){parent, parent->depth + 1, condition, truth};
  t->now.path.block = block;
}

static pl_term *copy_cells(pl_translator *t) {
  pl_term *copy = PL_TAKE(&t->body->arena, pl_term, t->now.cells);
  return memcpy(copy, t->now.path.cell, (size_t)t->now.cells * sizeof *copy);
}

// ---- What two terms have in common

static bool same_term(pl_term a, pl_term b) { return memcmp(&a, &b, sizeof a) == 0; }

// A term's likeness leaves out which values it has. It keeps that it is the constant false, and
// for a row its array as `id` and its indices' count as `present`.
static pl_term likeness(const pl_translator *t, pl_term term) {
  const pl_view *view = term.object;
  if (term.species == V_VIEW) return (pl_term){V_VIEW, .id = view->capture, .present = view->axes};
  if (term.species == V_NIL) return (pl_term){V_NIL, OR_NIL, term.carried, .id = 0};
  if (pl_is_nil_or_false(t, term)) return (pl_term){V_NIL, OR_FALSE, .id = 0};
  if (term.species == V_UNUSABLE) return term;
  return (pl_term){term.species, term.otherwise, term.carried, term.applied,
                   .object = term.species == V_TABLE ? term.object : nullptr};
}

static pl_term unusable(const char *reason) { return (pl_term){V_UNUSABLE, .object = reason}; }

static uint64_t site_in_cell(const pl_translator *t, uint64_t place, int cell) {
  return pl_site_in(place, t->site_of[cell]);
}

// The likeness that serves for both likenesses. `site` is for a table that could stand in.
static pl_term widen(pl_translator *t, pl_term a, pl_term b, uint64_t site) {
  static const char mixed[] =
      "cannot compile a variable that holds different kinds of value on different paths, or "
      "different arrays, functions, strings, outer tables or tables that a variable indexes: use "
      "each on its own path, or make them rows of one array";
  if (a.species == V_UNUSABLE || b.species == V_UNUSABLE) return a.species == V_UNUSABLE ? a : b;
  if (a.carried != b.carried || (a.applied && b.applied && a.applied != b.applied))
    return pl_race(t, (a.carried ? a.carried : b.carried) - 1);
  if (a.species == V_VIEW && same_term(a, b)) return a;
  bool is_one_table = a.species == V_TABLE && a.object == b.object;
  if (!is_one_table && (a.species == V_TABLE || b.species == V_TABLE))
    return (pl_term){V_UNUSABLE, .id = pl_offer_stand_in(t, site), .object = mixed};
  if (!is_one_table && (a.species > V_FLOAT || b.species > V_FLOAT)) return unusable(mixed);
  if (a.species > b.species) return widen(t, b, a, site);

  pl_term both = b;
  both.applied = a.applied ? a.applied : b.applied;
  if (a.species == V_BOOLEAN && b.species != V_BOOLEAN) return unusable(mixed);
  if (b.species == V_NIL && a.otherwise != b.otherwise)
    return (pl_term){V_BOOLEAN, OR_NIL, .id = 0};
  // Beside a boolean, false is just its value. Beside a float, a huge integer is.
  int theirs = a.otherwise == (b.species == V_BOOLEAN ? OR_FALSE
                               : b.species == V_FLOAT ? OR_HUGE
                                                      : ALWAYS)
                   ? ALWAYS
                   : a.otherwise;
  if (theirs && both.otherwise && theirs != OR_HUGE && both.otherwise != OR_HUGE &&
      theirs != both.otherwise)
    return unusable(mixed);
  if (theirs && (!both.otherwise || both.otherwise == OR_HUGE)) both.otherwise = theirs;
  return both;
}

static bool needs_variables(pl_term like) {
  return like.species >= V_BOOLEAN && like.species <= V_FLOAT;
}

// A row has a variable for its offset, and after it one for each index.
static void declare(pl_translator *t, meeting *it) {
  for (int i = 0; it->like.species == V_VIEW && i <= it->like.present; i++) {
    pl_value variable = PUT(t, VARIABLE, PL_I64, 0, 0);
    if (i == 0) it->value = variable;
  }
  if (needs_variables(it->like))
    it->value = PUT(t, VARIABLE, pl_dtype_of(t, it->like.species), 0, 0);
  if (it->like.otherwise && it->like.species != V_NIL)
    it->present = PUT(t, VARIABLE, PL_BOOL, 0, 0);
}

// Sets the variables from one path's term.
static void bring(pl_translator *t, const meeting *it, pl_term term) {
  if (term.species == V_TABLE && it->present)
    PUT(t, SET, PL_BOOL, 0, it->present, pl_is_true(t, term));
  if (!it->value) return;
  if (term.species == V_VIEW) {
    const pl_view *view = term.object;
    for (int i = 0; i <= view->axes; i++)
      PUT(t, SET, PL_I64, 0, it->value + i, i ? view->index[i - 1] : view->offset);
    return;
  }
  pl_dtype type = pl_type_of(t, it->value);
  bool is_absent = term.species == V_NIL || (term.species == V_BOOLEAN && type != PL_BOOL);
  if (term.as_float && type != PL_I64) term = pl_term_of(t, term.as_float);
  if (term.otherwise == OR_HUGE && it->like.otherwise != OR_HUGE) {
    // The cell may be a dead temporary, so this check counts only if the variable is read.
    PUT(t, CHECK, PL_BOOL, pl_add_message(t, 1, pl_no_integer), term.present, it->value, it->value);
    term = pl_term_of(t, term.id);
  }
  PUT(t, SET, type, 0, it->value, pl_cast(t, is_absent ? pl_integer(t, 0) : term.id, type));
  if (it->present)
    PUT(t, SET, PL_BOOL, 0, it->present, term.otherwise ? term.present : pl_truth(t, !is_absent));
}

static pl_term fetch(pl_translator *t, const meeting *it) {
  pl_term term = it->like;
  if (term.species == V_VIEW) {
    pl_view *view = PL_NEW(t, pl_view);
    *view = (pl_view){term.id, term.present, .offset = PUT(t, GET, PL_I64, 0, it->value)};
    for (int i = 0; i < view->axes; i++) view->index[i] = PUT(t, GET, PL_I64, 0, it->value + 1 + i);
    return (pl_term){V_VIEW, .object = view};
  }
  if (term.species == V_NIL)
    return term.otherwise == OR_FALSE ? pl_term_of(t, pl_truth(t, false))
                                      : (pl_term){.carried = term.carried};
  if (it->value) term.id = PUT(t, GET, pl_type_of(t, it->value), 0, it->value);
  if (it->present) term.present = PUT(t, GET, PL_BOOL, 0, it->present);
  return term;
}

// ---- Forward jumps

static uint64_t site_of_meeting(const pl_translator *t, int cell) {
  return site_in_cell(t, pl_site_in(t->now.frame->site, ~(uint64_t)t->now.frame->pc), cell);
}

static int count_holders(const pl_translator *t) {
  return t->now.cells - t->field_room + t->now.fields;
}

// The cells that may hold a table, registers first. The fields of a new stand-in join at the end,
// so that tables within tables are reached too.
static int holder(const pl_translator *t, int step) {
  return (t->field_room + step) % t->now.cells;
}

static void replace_tables(pl_translator *t, pl_jump *paths) {
  for (int step = 0; step < count_holders(t); step++) {
    int cell = holder(t, step);
    const pl_jump *with_table = paths;
    while (with_table && with_table->path.cell[cell].species != V_TABLE)
      with_table = with_table->next;
    pl_table *stand_in = with_table ? pl_new_stand_in(t, site_of_meeting(t, cell)) : nullptr;
    for (pl_jump *one = paths; stand_in && one; one = one->next)
      pl_stand_in(t, stand_in, one->path.cell, cell, one->path.cell);
  }
}

// Fills `it` and returns true if the paths differ in the cell.
static bool compare_paths(pl_translator *t, pl_jump *paths, int cell, meeting *it) {
  pl_term carried = {};
  bool differs = false;
  for (pl_jump *one = paths; one; one = one->next) {
    differs |= !same_term(one->path.cell[cell], paths->path.cell[cell]);
    if (one->path.cell[cell].carried) carried = one->path.cell[cell];
  }
  if (!differs) return false;
  *it = (meeting){.cell = cell};
  uint64_t site = site_of_meeting(t, cell);
  for (pl_jump *one = paths; one; one = one->next) {
    pl_term *term = &one->path.cell[cell];
    if (carried.carried && !term->carried) pl_adopt(t, carried, term);
    it->like = one == paths ? likeness(t, *term) : widen(t, it->like, likeness(t, *term), site);
  }
  return true;
}

static const pl_block *last_in_common(const pl_block *a, const pl_block *b) {
  while (a != b) {
    if (a->depth > b->depth)
      a = a->parent;
    else
      b = b->parent;
  }
  return a;
}

static pl_side settle_sides(pl_translator *t, pl_jump *paths) {
  pl_side side = paths->path.side;
  for (const pl_jump *one = paths; one; one = one->next) {
    t->now.contest.jumps -= one->label >= 0 && one->path.side;
    if (one->path.side != side) side = EITHER_SIDE;
  }
  if (side == EITHER_SIDE && paths->next) pl_settle_contest(t, paths, t->now.contest.jumps == 0);
  return t->now.contest.jumps > 0 ? side : NO_SIDE;
}

// Each path sets the variables just before the meeting place, where their types are known.
static void join(pl_translator *t, pl_jump *paths) {
  pl_term *cells = t->now.path.cell;
  pl_side side = settle_sides(t, paths);
  const pl_block *common = paths->path.block;
  for (const pl_jump *one = paths; one; one = one->next)
    common = last_in_common(common, one->path.block);

  meeting *meetings = nullptr, it;
  int count = 0;
  bool has_variables = false;
  t->now.path.block = common;
  if (paths->next) replace_tables(t, paths);
  for (int cell = 0; paths->next && cell < t->now.cells; cell++) {
    if (!compare_paths(t, paths, cell, &it)) continue;
    declare(t, &it);
    has_variables |= it.value || it.present;
    *PL_PUSH(&t->body->arena, meetings, count) = it;
  }
  int after = has_variables ? t->body->ir.labels++ : -1;
  for (const pl_jump *one = paths; one; one = one->next) {
    t->now.path.block = one->path.block;
    if (one->label >= 0) PUT(t, LABEL, PL_BOOL, one->label, 0);
    for (int i = 0; i < count; i++) bring(t, &meetings[i], one->path.cell[meetings[i].cell]);
    if (has_variables && one->next) PUT(t, JUMP, PL_BOOL, after, 0);
  }
  pl_enter_block(t, common, 0, false);
  if (has_variables) PUT(t, LABEL, PL_BOOL, after, 0);
  t->now.path.side = side;
  memmove(cells, paths->path.cell, (size_t)t->now.cells * sizeof *cells);
  for (int i = 0; i < count; i++) cells[meetings[i].cell] = fetch(t, &meetings[i]);
}

void pl_arrive(pl_translator *t) {
  pl_frame *frame = t->now.frame;
  pl_jump straight = {t->now.path, -1, frame->jumps[frame->pc]};
  if (straight.next) join(t, straight.path.block ? &straight : straight.next);
}

// Saves the current path, which has just jumped to `label`.
static void wait_at(pl_translator *t, int pc, int label) {
  pl_jump *jump = PL_NEW(t, pl_jump), **list = &t->now.frame->jumps[pc];
  *jump = (pl_jump){t->now.path, label, *list};
  jump->path.cell = copy_cells(t);
  t->now.contest.jumps += jump->path.side != NO_SIDE;
  *list = jump;
}

// ---- Loops

// Returns whether it learned anything.
static bool learn(pl_translator *t, const pl_loop *loop, int cell, pl_term old) {
  pl_lesson *lesson = pl_lesson_at(t, site_in_cell(t, loop->site, cell));
  pl_term *term = &t->now.path.cell[cell];
  if (old.carried && !term->carried) pl_adopt(t, old, term);
  pl_term like = widen(t, lesson->learned ? lesson->like : likeness(t, old), likeness(t, *term),
                       site_in_cell(t, ~loop->site, cell));
  if (lesson->learned && same_term(like, lesson->like)) return false;
  if (like.species == V_UNUSABLE)
    like.object = pl_arena_text(&t->body->lasting, "%s", (const char *)like.object);
  lesson->like = like;
  lesson->learned = true;
  return true;
}

// Sets the loop's variables for its next round.
static void go_round(pl_translator *t, const pl_loop *loop) {
  if (!pl_may_act(t)) return;
  // The path may go on past the jump back, with the tables that it had.
  const pl_term *before = loop->stand_ins ? copy_cells(t) : nullptr;
  for (int i = 0; i < loop->stand_ins; i++)
    pl_stand_in(t, loop->stand_in[i].table, t->now.path.cell, loop->stand_in[i].cell, before);
  bool learned = false;
  for (int cell = 0, i = 0; cell < loop->cells; cell++) {
    if (cell >= loop->fields && cell < t->field_room) continue; // of a table made in the loop
    pl_term *term = &t->now.path.cell[cell];
    bool varies = i < loop->count && loop->varying[i].cell == cell;
    i += varies;
    if (varies || !same_term(*term, loop->at_head[cell]))
      learned |= learn(t, loop, cell, loop->at_head[cell]);
  }
  if (learned) pl_start_over(t);
  for (int i = 0; i < loop->count; i++)
    bring(t, &loop->varying[i], t->now.path.cell[loop->varying[i].cell]);
  if (before) memcpy(t->now.path.cell, before, (size_t)t->now.cells * sizeof *before);
}

static void fetch_all(pl_translator *t, const pl_loop *loop) {
  t->now.epoch++;
  for (int i = 0; i < loop->count; i++)
    t->now.path.cell[loop->varying[i].cell] = fetch(t, &loop->varying[i]);
}

// With `bounds`, a first value, limit and step, it is a numeric `for` whose counter is returned.
pl_value pl_open_loop(pl_translator *t, int pc, const pl_value *bounds) {
  if (!pl_may_act(t)) return 0;
  pl_loop *loop = t->now.frame->loop[2 * pc + !!bounds] = PL_NEW(t, pl_loop);
  *loop = (pl_loop){pl_site_in(t->now.frame->site, 2 * (uint64_t)pc + !!bounds), t->now.path.block,
                    .cells = t->now.cells, .label = -1};
  for (int step = 0; step < count_holders(t); step++) {
    int cell = holder(t, step);
    pl_table *table = pl_new_stand_in(t, site_in_cell(t, ~loop->site, cell));
    if (!table) continue;
    pl_stand_in(t, table, t->now.path.cell, cell, t->now.path.cell);
    *PL_PUSH(&t->body->arena, loop->stand_in, loop->stand_ins) = (replacement){cell, table};
  }
  loop->fields = t->now.fields;
  for (int cell = 0; cell < loop->cells; cell++) {
    if (cell >= loop->fields && cell < t->field_room) continue;
    const pl_lesson *lesson = pl_find_lesson(t, site_in_cell(t, loop->site, cell));
    if (!lesson || !lesson->learned) continue;
    pl_term *term = &t->now.path.cell[cell];
    learn(t, loop, cell, lesson->like);
    meeting *it = PL_PUSH(&t->body->arena, loop->varying, loop->count);
    *it = (meeting){.cell = cell, .like = lesson->like};
    declare(t, it);
    bring(t, it, *term);
  }
  pl_value counter = bounds ? PUT(t, FOR, PL_I64, 0, bounds[0], bounds[1], bounds[2]) : 0;
  pl_enter_block(t, loop->outside, counter, true);
  loop->head = t->now.path.block;
  if (!bounds) PUT(t, LABEL, PL_BOOL, loop->label = t->body->ir.labels++, 0);
  if (bounds) PUT(t, POLL, PL_BOOL, 0, 0);
  fetch_all(t, loop);
  loop->at_head = copy_cells(t);
  t->now.loops++;
  return counter;
}

void pl_close_for(pl_translator *t, int pc) {
  const pl_loop *loop = t->now.frame->loop[2 * pc + 1];
  if (t->now.path.block) go_round(t, loop);
  pl_enter_block(t, loop->outside, 0, false);
  PUT(t, END_FOR, PL_BOOL, 0, 0);
  memcpy(t->now.path.cell, loop->at_head, (size_t)loop->cells * sizeof *loop->at_head);
  t->now.path.side = NO_SIDE;
  fetch_all(t, loop);
}

bool pl_in_for(const pl_translator *t, int pc) { return t->now.frame->loop[2 * pc + 1]; }

static void jump_back(pl_translator *t, int pc) {
  const pl_loop *loop = t->now.frame->loop[2 * pc];
  if (!loop || last_in_common(t->now.path.block, loop->head) != loop->head) {
    pl_refuse(t, "cannot compile a loop that a goto enters in the middle");
    return;
  }
  go_round(t, loop);
  PUT(t, POLL, PL_BOOL, 0, 0);
  PUT(t, JUMP, PL_BOOL, loop->label, 0);
}

// ---- Branches

void pl_go_to(pl_translator *t, int pc) {
  if (!t->now.path.block) return;
  if (pc <= t->now.frame->pc) {
    jump_back(t, pc);
  } else {
    int label = t->body->ir.labels++;
    PUT(t, JUMP, PL_BOOL, label, 0);
    wait_at(t, pc, label);
  }
  t->now.path.block = nullptr;
}

// Takes one side of a test, on which the tested register is known better.
static void take_side(pl_translator *t, pl_path before, pl_value condition, bool truth,
                      pl_test test) {
  pl_enter_block(t, before.block, condition, truth);
  t->now.path.side = !test.contested ? before.side : truth ? TRUE_SIDE : FALSE_SIDE;
  if (test.index < 0) return;
  pl_term *term = pl_register(t, test.index);
  *term = test.term;
  if (term->carried) return;
  if (term->species == V_BOOLEAN && (truth || !term->otherwise))
    *term = pl_term_of(t, pl_truth(t, truth));
  else if (truth && term->species == V_TABLE)
    *term = (pl_term){V_TABLE, .object = term->object};
  else if (truth && term->otherwise != OR_HUGE)
    *term = pl_term_of(t, term->id);
}

void pl_branch(pl_translator *t, pl_value condition, bool when, int pc, pl_test test) {
  pl_path before = t->now.path;
  if (!before.block) return;
  pl_scalar bits;
  if (pl_is_constant(t, condition, &bits)) {
    if (bits.u8 == when && test.copy >= 0) *pl_register(t, test.copy) = test.term;
    if (bits.u8 == when) pl_go_to(t, pc);
    return;
  }
  // A jump back sets the loop's variables first, so it is the other side that takes the label.
  bool back = pc <= t->now.frame->pc;
  int label = t->body->ir.labels++;
  PUT(t, JUMP_IF, PL_BOOL, label, when != back ? condition : OPERATE(t, NOT, condition));
  pl_term spared = test.copy >= 0 ? *pl_register(t, test.copy) : test.term;
  take_side(t, before, condition, when, test);
  if (test.copy >= 0) *pl_register(t, test.copy) = *pl_register(t, test.index);
  if (back)
    jump_back(t, pc);
  else
    wait_at(t, pc, label);
  if (test.copy >= 0) *pl_register(t, test.copy) = spared;
  take_side(t, before, condition, !when, test);
  if (back) PUT(t, LABEL, PL_BOOL, label, 0);
}
