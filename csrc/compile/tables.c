// Tables made inside the function. While all its keys are constants, a table's fields are cells
// like registers. Once a key varies, the table is a list in memory, of numbers or of booleans.
#include "compile/translator.h"

#include <string.h>

// It lasts as its lesson does, so that what loops learn may refer to it.
struct pl_table {
  pl_lesson *lesson;  // `learned` once it is a list
  uint64_t originals; // a bit for each table that it may really be; 0 until it has a stand-in
  pl_table *older;
  int loops;        // how many had been opened when it was made
  int *cell, cells; // for each of the lesson's keys
  pl_value list, length;
};

static uint64_t site_of_key(const pl_table *table, int key) {
  return pl_site_in(table->lesson->site, (uint64_t)key);
}

static pl_table *make_table(pl_translator *t, pl_lesson *lesson) {
  if (!lesson->table) lesson->table = PL_TAKE(&t->body->lasting, pl_table, 1);
  pl_table *table = lesson->table;
  *table = (pl_table){lesson, table->originals, t->now.newest_table, .loops = t->now.loops};
  t->now.newest_table = table;
  for (int key = 0; key < lesson->keys; key++)
    *PL_PUSH(&t->body->arena, table->cell, table->cells) =
        pl_new_cell(t, site_of_key(table, key), (pl_term){});
  if (lesson->learned) {
    table->list = PUT(t, LOCAL, pl_dtype_of(t, lesson->like.species), 0, 0);
    table->length = PUT(t, VARIABLE, PL_I64, 0, 0);
    PUT(t, SET, PL_I64, 0, table->length, pl_integer(t, 0));
  }
  return table;
}

pl_term pl_new_table(pl_translator *t) {
  const pl_frame *frame = t->now.frame;
  pl_lesson *lesson = pl_lesson_at(t, pl_site_in(~frame->site, (uint64_t)frame->pc));
  return (pl_term){V_TABLE, .object = make_table(t, lesson)};
}

static int find_key(const pl_table *table, const pl_literal *key) {
  for (int i = 0; i < table->cells; i++) {
    const pl_literal *own = &table->lesson->key[i];
    if (own->sort == key->sort &&
        (key->text ? strcmp(own->text, key->text) == 0 : own->number.i64 == key->number.i64))
      return i;
  }
  return -1;
}

// Whether the key goes to the list; if not, it is the constant `field`.
static bool is_for_list(pl_translator *t, const pl_table *table, pl_term key, pl_literal *field) {
  if (pl_as_key(t, key, field)) return !field->text && table->list;
  if (!table->list && pl_is_number(key)) {
    table->lesson->learned = true;
    pl_start_over(t);
  }
  return true;
}

// The address of an entry from 1 to `limit`.
static pl_value entry(pl_translator *t, const pl_table *table, pl_value index, pl_value limit,
                      const char *complaint) {
  pl_value offset = OPERATE(t, SUB, index, pl_integer(t, 1));
  pl_require(t, OPERATE(t, BELOW, offset, limit), complaint, index, limit);
  return PUT(t, ADDRESS, pl_type_of(t, table->list), 0, table->list, offset);
}

pl_term pl_table_get(pl_translator *t, const pl_table *table, pl_term key) {
  pl_literal field;
  if (!is_for_list(t, table, key, &field)) {
    int found = find_key(table, &field);
    return found < 0 ? (pl_term){} : t->now.path.cell[table->cell[found]];
  }
  pl_value index = pl_as_whole(t, key, "index a table with", nullptr);
  if (table->lesson->like.species == V_NIL)
    return pl_refuse(t, "cannot compile a read of a list that nothing fills");
  pl_value at = entry(t, table, index, PUT(t, GET, PL_I64, 0, table->length),
                      "index %d is out of range: the local table runs from 1 to %d");
  return pl_term_of(t, PUT(t, LOAD, pl_type_of(t, table->list), 0, at));
}

static int cell_for(pl_translator *t, pl_table *table, const pl_literal *field) {
  int found = find_key(table, field);
  if (found >= 0) return table->cell[found];
  pl_literal *key = PL_PUSH(&t->body->lasting, table->lesson->key, table->lesson->keys);
  *key = *field;
  if (key->text) key->text = pl_arena_text(&t->body->lasting, "%s", key->text);
  // A loop that has begun since the table was made must know of the field from its start.
  if (t->now.loops != table->loops) pl_start_over(t);
  int cell = pl_new_cell(t, site_of_key(table, table->cells), (pl_term){});
  return *PL_PUSH(&t->body->arena, table->cell, table->cells) = cell;
}

// A stand-in is a copy, so a write leaves the field unknown in every table that may be this one.
static void set_field(pl_translator *t, pl_table *table, const pl_literal *field, pl_term term) {
  bool is_older = false;
  for (pl_table *other = t->now.newest_table; table->originals && other; other = other->older) {
    is_older |= other == table;
    if (other != table && other->originals & table->originals &&
        (is_older ? table : other)->lesson->wanted)
      t->now.path.cell[cell_for(t, other, field)] =
          (pl_term){V_UNUSABLE, .object = PL_TEXT(t,
                                                  "cannot compile a read of a field that %s may "
                                                  "have written through another variable: make a "
                                                  "new table there instead",
                                                  pl_line(t, 1))};
  }
  t->now.path.cell[cell_for(t, table, field)] = term;
}

void pl_table_set(pl_translator *t, const pl_table *table, pl_term key, pl_term term) {
  pl_literal field;
  if (!is_for_list(t, table, key, &field)) {
    set_field(t, (pl_table *)table, &field, term);
    return;
  }
  pl_value index = pl_as_whole(t, key, "index a table with", nullptr);
  uint8_t *species = &table->lesson->like.species;
  bool fits_in = pl_is_number(term) ? *species != V_BOOLEAN
                                    : term.species == V_BOOLEAN && *species <= V_BOOLEAN;
  if (pl_usable(t, term) && !fits_in)
    pl_refuse(t,
              "cannot compile a local table that is indexed by a variable and holds a %s value: it "
              "takes only "
              "numbers or only booleans",
              pl_type_name(t, term));
  if (!pl_may_act(t)) return;
  if (term.species > *species) {
    *species = term.species;
    pl_start_over(t);
  }
  pl_dtype type = pl_type_of(t, table->list);
  pl_value element = pl_as_element(t, term, type), length = PUT(t, GET, PL_I64, 0, table->length);
  pl_value room =
      OPERATE(t, MIN, OPERATE(t, ADD, length, pl_integer(t, 1)), pl_integer(t, PL_MAX_LOCAL_TABLE));
  const char *complaint =
      PL_TEXT(t,
              "index %%d is out of range: a local table is filled in order from 1, to at most %d "
              "entries, and this one can take 1 to %%d",
              PL_MAX_LOCAL_TABLE);
  PUT(t, STORE, type, 0, entry(t, table, index, room, complaint), element);
  PUT(t, SET, PL_I64, 0, table->length, OPERATE(t, MAX, length, index));
}

pl_term pl_table_length(pl_translator *t, const pl_table *table) {
  if (table->list) return pl_term_of(t, PUT(t, GET, PL_I64, 0, table->length));
  pl_literal key = {PL_IS_INTEGER, {1}, nullptr};
  for (int found; (found = find_key(table, &key)) >= 0; key.number.i64++) {
    pl_term term = t->now.path.cell[table->cell[found]];
    if (term.species == V_NIL || (term.species == V_UNUSABLE && !pl_usable(t, term))) break;
    if (term.otherwise != OR_NIL) continue;
    table->lesson->learned = true;
    pl_start_over(t);
  }
  return pl_term_of(t, pl_integer(t, key.number.i64 - 1));
}

// ---- Stand-ins

int pl_offer_stand_in(pl_translator *t, uint64_t site) {
  pl_lesson *lesson = pl_lesson_at(t, site);
  if (!lesson->offer) {
    *PL_PUSH(&t->body->lasting, t->offer, t->offers) = lesson;
    lesson->offer = t->offers;
  }
  return lesson->offer;
}

void pl_want_stand_in(pl_translator *t, pl_term unusable) {
  pl_lesson *lesson = t->offer[unusable.id - 1];
  if (lesson->wanted || !t->now.path.block) return;
  lesson->wanted = true;
  // What loops have learned of tables may no longer hold.
  for (int i = 0; i < PL_BUCKETS; i++)
    for (pl_lesson *it = t->lessons[i]; it; it = it->next)
      if (it->like.species == V_TABLE || it->like.species == V_UNUSABLE) it->learned = false;
  pl_start_over(t);
}

pl_table *pl_new_stand_in(pl_translator *t, uint64_t site) {
  pl_lesson *lesson = t->offers ? pl_lesson_at(t, site) : nullptr;
  return lesson && lesson->wanted && !lesson->learned ? make_table(t, lesson) : nullptr;
}

void pl_stand_in(pl_translator *t, pl_table *stand_in, pl_term *cells, int cell,
                 const pl_term *from) {
  pl_term term = cells[cell];
  pl_table *original = term.species == V_TABLE ? (pl_table *)term.object : nullptr;
  if (original ? original->list : !pl_is_nil_or_false(t, term)) return;
  int otherwise = original ? term.otherwise : term.species == V_NIL ? OR_NIL : OR_FALSE;
  cells[cell] =
      (pl_term){V_TABLE, otherwise, .present = original ? term.present : pl_truth(t, false),
                .object = stand_in};
  for (int i = 0; i < stand_in->cells; i++) cells[stand_in->cell[i]] = (pl_term){};
  if (!original) return;
  for (int i = 0; i < original->cells; i++)
    cells[cell_for(t, stand_in, &original->lesson->key[i])] = from[original->cell[i]];

  if (!original->originals && !original->lesson->wanted)
    original->originals = UINT64_C(1) << t->originals++ % 64;
  bool is_news = original->originals & ~stand_in->originals;
  stand_in->originals |= original->originals;
  if (is_news && t->now.loops != stand_in->loops) pl_start_over(t);
}
