// The translator runs a function's bytecode once, in order, on values that stand for IR. Calls are
// inlined. Where paths meet, values that differ become variables. What a loop will change is not
// known at its head, so the translator assumes nothing does, and starts over when it learns more.
#pragma once

#include "compile/body.h"
#include "compile/bytecode.h"

typedef enum {
  V_NIL,
  V_BOOLEAN,
  V_INTEGER,
  V_FLOAT,
  V_TEXT,     // `object` is a pl_text
  V_CAPTURED, // a table, function or other value from outside; `id` is the capture
  V_VIEW,     // `object` is a pl_view
  V_SHAPE,    // that view's shape
  V_CLOSURE,  // a function made in the kernel; `object` is a pl_closure
  V_TABLE,    // a table made in the kernel; `object` is a pl_table
  V_FORMAT,   // string.format, reached as a method
  V_INPUT,    // of a stencil; `id` is the capture, and `present` its number among the inputs
  V_UNUSABLE, // paths disagree; `object` is the error for whoever uses it; `id` is an offer, or 0
} pl_species;

typedef struct {
  uint8_t species;
  // Unless `present` holds, a number, boolean or local table is instead: nil, false, or a float too
  // large to be the integer that math.floor gives.
  enum { ALWAYS, OR_NIL, OR_FALSE, OR_HUGE } otherwise : 8;
  // Not 0 for a value that earlier iterations had a part in: its outer variable plus 1, and the
  // operation plus 1 that this iteration has applied, if any.
  uint8_t carried, applied;
  pl_value id, present;
  pl_value as_float; // what math.floor found, which floats may use unchecked
  const void *object;
} pl_term;

typedef struct {
  const char *format; // as in ir/message.h
  int count;
  pl_value note[PL_MAX_NOTES];
} pl_text;

// Which way a test on a carried value went, until its paths have all met again.
typedef enum { NO_SIDE, TRUE_SIDE, FALSE_SIDE, EITHER_SIDE } pl_side;

// Cells hold what can change: first outer variables and local tables' fields, then registers.
typedef struct {
  pl_term *cell;
  const pl_block *block; // nullptr where no path comes
  pl_side side;
} pl_path;

typedef struct pl_jump {
  pl_path path;
  int label; // -1 for the path that runs straight on
  struct pl_jump *next;
} pl_jump;

typedef struct pl_loop pl_loop;

// A register that a closure has captured.
typedef struct pl_link {
  int cell;
  pl_term first; // its value then, which serves after its scope has ended unless it changed
  bool closed, changed;
  struct pl_link *next;
} pl_link;

typedef struct {
  pl_link *link; // or else upvalue `index` of capture `function`
  int function, index;
} pl_reference;

typedef struct {
  const pl_prototype *prototype;
  const void *identity;
  pl_reference upvalue[];
} pl_closure;

typedef struct pl_frame {
  struct pl_frame *caller;
  const pl_closure *closure;
  uint64_t site; // the same for this call each time the translator starts over
  int base, pc;
  int top;         // the end of the values from a call or `...` that gives all it has
  pl_jump **jumps; // to each pc, and past the last for returns
  pl_loop **loop;  // two for each pc: the loop that jumps back to it, and the `for` it opens
  pl_link *links;
  int float_loop; // where the body of the latest `for` over floats starts
  int extras, results;
  pl_term *extra; // the arguments that `...` gives
} pl_frame;

// A variable outside the function that it writes. This outlasts starting over.
typedef struct {
  int capture;
  const char *site;
  pl_species species;
  enum { REDUCED, LAST, FOLLOWS } role;
  int leader;         // the variable that it follows
  unsigned followers; // a bit for each that follows it
} pl_outer;

// The test on a carried value that is open.
typedef struct {
  int outer;
  pl_op op; // how the candidate compares with the value so far; PL_OP_COUNT for a boolean's test
  pl_value candidate, so_far;
  int jumps; // how many under it are waiting
} pl_contest;

typedef struct pl_table pl_table;

// Something learned that holds the next time too. Zeroed at first.
typedef struct pl_lesson {
  uint64_t site;
  bool learned;
  pl_term like; // what a cell is like at a loop's head; a table's elements
  int keys;
  pl_literal *key; // of a table's fields
  pl_table *table;
  int offer; // of a stand-in where paths meet, from 1
  bool wanted;
  struct pl_lesson *next;
} pl_lesson;

// The nest of loops that is being unrolled.
typedef struct {
  pl_lesson *outermost; // nullptr if there is none; `learned` once that loop must stay rolled
  int rounds;
} pl_unrolling;

enum { PL_MAX_CELLS = 4096, PL_SPARE_REGISTERS = 2 * PL_MAX_RESULTS, PL_BUCKETS = 256 };

typedef struct {
  pl_translation *out;
  pl_program_body *body;
  const pl_environment *environment;
  const char *const *last;
  pl_dtype real;
  jmp_buf escape;

  // These outlast starting over.
  pl_found found[PL_MAX_CAPTURES];
  const pl_closure *closure_of[PL_MAX_CAPTURES];
  pl_lesson *lessons[PL_BUCKETS];
  pl_lesson **offer;
  int offers, originals; // the second counts the tables that have stand-ins
  bool unrolls, has_unrolled;
  int attempts, outers, field_room;
  int effort; // bytecodes that all attempts have passed
  pl_outer outer[PL_MAX_FIELDS / 2];

  pl_term cell[PL_MAX_CELLS]; // of the current path
  uint64_t site_of[PL_MAX_CELLS];

  struct pl_attempt {
    const char *error; // the first; its path ended there, and starting over may undo it
    pl_frame *frame;
    pl_path path;
    int fields, cells;
    int epoch, loops;
    pl_unrolling unrolling;
    int captures_before; // that earlier attempts took
    pl_contest contest;
    unsigned has_led;       // a bit for each outer variable that a test has reduced
    bool takes_own_channel; // a stencil has read an input with channels, and named none
    pl_value random;        // the variable with the generator's state
    pl_view *whole[PL_MAX_CAPTURES];
    pl_table *newest_table;
    struct pl_known *known[PL_BUCKETS];
  } now;
} pl_translator;

#define PL_NEW(t, T) PL_TAKE(&(t)->body->arena, T, 1)
#define PL_TEXT(t, ...) pl_arena_text(&(t)->body->arena, __VA_ARGS__)

// ---- emit.c: instructions, messages and errors

// Ends this path with an error at the current line. Returns a harmless value to go on with.
pl_term pl_refuse(pl_translator *t, const char *format, ...) PL_PRINTF(2);
[[noreturn]] void pl_refuse_now(pl_translator *t, const char *format, ...) PL_PRINTF(2);
[[noreturn]] void pl_start_over(pl_translator *t);
enum { PL_ESCAPE_AGAIN = PL_ESCAPE_NO_MEMORY + 1, PL_ESCAPE_REFUSED };
pl_lesson *pl_find_lesson(const pl_translator *t, uint64_t site); // or nullptr
pl_lesson *pl_lesson_at(pl_translator *t, uint64_t site);
uint64_t pl_site_in(uint64_t site, uint64_t part);
// "file:line" of the current instruction, or of a caller's.
const char *pl_line(pl_translator *t, int level);

// Adds an instruction, or finds the same value among those that every path here has made.
pl_value pl_put(pl_translator *t, pl_instruction instruction);
#define PUT(t, op, type, number, ...)                                                              \
  pl_put(t, (pl_instruction){PL_OP_##op, type, number, {__VA_ARGS__}})
pl_value pl_operate(pl_translator *t, pl_op op, const pl_value *operands);
#define OPERATE(t, op, ...) pl_operate(t, PL_OP_##op, (const pl_value[3]){__VA_ARGS__})
pl_value pl_cast(pl_translator *t, pl_value value, pl_dtype type);
pl_value pl_integer(pl_translator *t, int64_t number);
pl_value pl_real(pl_translator *t, double number);
pl_value pl_truth(pl_translator *t, bool truth);
bool pl_is_constant(const pl_translator *t, pl_value value, pl_scalar *bits);
pl_dtype pl_type_of(const pl_translator *t, pl_value value);
pl_value pl_scalar_from(pl_translator *t, pl_source source, pl_dtype type);

// Adds a message for the host, after the line at `level` unless that is 0.
int pl_add_message(pl_translator *t, int level, const char *format);
// The kernel fails unless `condition` holds. The format may take two notes; pass 0 for none.
void pl_require(pl_translator *t, pl_value condition, const char *format, pl_value first,
                pl_value second);
// The text with each % doubled.
const char *pl_escaped(pl_translator *t, const char *text);

// ---- terms.c: Lua's values and operators

extern const char pl_no_integer[];

static inline bool pl_is_number(pl_term term) {
  return term.species == V_INTEGER || term.species == V_FLOAT;
}
pl_term pl_term_of(const pl_translator *t, pl_value value);
pl_term pl_term_of_literal(pl_translator *t, const pl_literal *literal);
pl_dtype pl_dtype_of(const pl_translator *t, pl_species species);
const char *pl_type_name(const pl_translator *t, pl_term term);
// Whether it is so on every path.
bool pl_is_nil_or_false(const pl_translator *t, pl_term term);
// Refuses a term that is unusable, or that earlier iterations had a part in.
bool pl_usable(pl_translator *t, pl_term term);
// "attempt to <doing> a nil value", with the variable's name if it has one.
pl_term pl_misuse(pl_translator *t, pl_term term, const char *doing);

// Makes the kernel fail where the term is nil or false after all.
pl_value pl_check_present(pl_translator *t, pl_term term, const char *doing);
// Each refuses other terms, or makes the kernel fail where only it can tell.
pl_value pl_as_number(pl_translator *t, pl_term term, const char *doing);
pl_value pl_as_real(pl_translator *t, pl_term term, const char *doing);
pl_value pl_as_whole(pl_translator *t, pl_term term, const char *doing, const char *complaint);
// A number or boolean, converted as storing converts it.
pl_value pl_as_element(pl_translator *t, pl_term term, pl_dtype type);
pl_value pl_is_true(pl_translator *t, pl_term term);

// For a unary operator `b` is `a` again.
pl_term pl_arithmetic(pl_translator *t, pl_op op, pl_term a, pl_term b);
pl_value pl_compare(pl_translator *t, pl_op op, pl_term a, pl_term b);

// ---- paths.c: jumps, meetings and loops

pl_term *pl_register(pl_translator *t, int index);
int pl_new_cell(pl_translator *t, uint64_t site, pl_term term);
void pl_enter_block(pl_translator *t, const pl_block *parent, pl_value condition, bool truth);
typedef struct {
  int index;    // of the register that is tested, or -1
  pl_term term; // what it holds
  int copy;     // of the register that takes its value along the jump, or -1
  bool contested;
} pl_test;
// Leaves for `pc` if `condition` is `when`.
void pl_branch(pl_translator *t, pl_value condition, bool when, int pc, pl_test test);
void pl_go_to(pl_translator *t, int pc);
// Joins the paths that wait for the current pc.
void pl_arrive(pl_translator *t);
pl_value pl_open_loop(pl_translator *t, int pc, const pl_value *bounds);
// Whether the numeric `for` whose FORPREP is at `pc` has been opened with integers.
bool pl_in_for(const pl_translator *t, int pc);
void pl_close_for(pl_translator *t, int pc);

// ---- unroll.c

typedef struct {
  int64_t first, step;
  int count;
  bool is_real;
  pl_unrolling before; // to restore after the last round
} pl_rounds;
// Whether to unroll the numeric `for` at the current pc, which has this first value, limit and
// step.
bool pl_plan_rounds(pl_translator *t, const pl_term *bounds, pl_rounds *rounds);
pl_term pl_counter_of_round(pl_translator *t, const pl_rounds *rounds, int round);

// ---- outers.c: reductions and other writes to outer variables

void pl_declare_outers(pl_translator *t);
pl_term pl_read_variable(pl_translator *t, int capture);
void pl_write_variable(pl_translator *t, int capture, pl_term term);
// The term for `op` applied to a carried operand.
pl_term pl_accumulate(pl_translator *t, pl_op op, pl_term a, pl_term b);
// Opens a test on a carried value, and returns its condition. `b` is ignored for a boolean's test.
pl_value pl_open_contest(pl_translator *t, pl_op op, pl_term a, pl_term b);
// Makes the cells that the test decided into reductions, or unusable, on each of the paths.
void pl_settle_contest(pl_translator *t, pl_jump *paths, bool is_last);
// Where a carried term meets one that is not: marks `plain` as carried too if that is a reduction.
bool pl_adopt(pl_translator *t, pl_term carried, pl_term *plain);
pl_term pl_race(pl_translator *t, int outer);
// Refuses an effect that would depend on a test of a carried value.
bool pl_may_act(pl_translator *t);
void pl_finish_outers(pl_translator *t);

// ---- captures.c, arrays.c and tables.c: indexing

// Finds, or takes, a step. Returns -1 after refusing.
int pl_capture_step(pl_translator *t, pl_capture step);
pl_term pl_term_of_capture(pl_translator *t, int capture);
const char *pl_name_of(pl_translator *t, int capture);
const pl_closure *pl_closure_of(pl_translator *t, pl_term term);
// Whether the key is a constant, as a table's field needs.
bool pl_as_key(pl_translator *t, pl_term term, pl_literal *key);
// The captured table as an array. Refuses if it is not lists of numbers, and accepts -1.
pl_term pl_elements_of(pl_translator *t, int table);
pl_term pl_get(pl_translator *t, pl_term object, pl_term key);
void pl_set(pl_translator *t, pl_term object, pl_term key, pl_term term);
pl_term pl_length(pl_translator *t, pl_term object);

pl_term pl_whole_array(pl_translator *t, int capture);
pl_term pl_widen(pl_translator *t, pl_value element);
pl_term pl_view_get(pl_translator *t, pl_term object, pl_term key);
void pl_view_put(pl_translator *t, const pl_view *view, pl_term key, pl_term term);
pl_term pl_view_length(pl_translator *t, pl_term object);
pl_term pl_view_atomic(pl_translator *t, int kind, const pl_term *arguments);

pl_term pl_new_table(pl_translator *t);
pl_term pl_table_get(pl_translator *t, const pl_table *table, pl_term key);
void pl_table_set(pl_translator *t, const pl_table *table, pl_term key, pl_term term);
pl_term pl_table_length(pl_translator *t, const pl_table *table);

// Where paths with different tables meet, a new one can stand in for them all. Most such cells are
// never read again, so one is first only offered, by the `id` of an unusable term.
int pl_offer_stand_in(pl_translator *t, uint64_t site);
// Starts over, unless the term's offer has been taken already.
void pl_want_stand_in(pl_translator *t, pl_term unusable);
// nullptr if none is wanted at the site.
pl_table *pl_new_stand_in(pl_translator *t, uint64_t site);
// Puts it in the place of `cells[cell]` if it can, with the fields that this table has in `from`.
void pl_stand_in(pl_translator *t, pl_table *stand_in, pl_term *cells, int cell,
                 const pl_term *from);

// ---- text.c

pl_term pl_literal_text(pl_translator *t, const char *text);
// The string, if the term is one that holds no number; else nullptr.
const char *pl_plain_text(pl_translator *t, pl_term term);
pl_term pl_to_text(pl_translator *t, pl_term term);
pl_term pl_concatenate(pl_translator *t, pl_term a, pl_term b);
pl_term pl_format(pl_translator *t, const pl_term *arguments, int count);
// Emits a FAIL or a PRINT.
void pl_speak(pl_translator *t, pl_op op, int level, pl_term text);
// An error that Lua would raise too. If only some paths come here, it waits until one does.
pl_term pl_fail_here(pl_translator *t, const char *text);

// ---- run.c, builtins.c and taps.c: calls

// The arguments are followed by nils. The results take their place; returns how many there are.
enum { PL_MAX_VALUES = 256 + PL_SPARE_REGISTERS };
int pl_call_term(pl_translator *t, pl_term callee, pl_term values[PL_MAX_VALUES], int count);
int pl_call_builtin(pl_translator *t, pl_term callee, pl_term values[PL_MAX_VALUES], int count);
int pl_call_maths(pl_translator *t, int builtin, pl_term values[PL_MAX_VALUES], int count);
pl_term pl_call_input(pl_translator *t, pl_term input, const pl_term *arguments, int count);
void pl_start_random(pl_translator *t);
