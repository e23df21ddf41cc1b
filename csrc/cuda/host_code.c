// Neither NVRTC nor g++ can compile a CUDA program's host side, and Lua takes its place. This reads
// declarations without a preprocessor, and blanks the functions and variables that are not marked
// for the device, with the types and constants that need the host's libraries.
#include "cuda/tokens.h"

static const char device_words[] = "__device__ __global__ __constant__ __shared__ __managed__ ";
static const char host_words[] =
    "FILE timeval timespec time_t clock_t pthread_* cublas* cufft* cusparse* cusolver* cudnn* "
    "curandGenerator_t curandStatus_t cudaError* cudaEvent* cudaStream* cudaGraph* cudaArray* "
    "cudaDeviceProp cudaMemcpy* cudaChannel* cudaResource* cudaTextureDesc CUresult MPI_* GLuint "
    "thrust chrono StopWatchInterface ";
// These count where a type or a namespace may stand, as a variable may have such a name.
static const char host_types[] =
    "string vector map unordered_map set list deque queue array pair tuple function unique_ptr "
    "shared_ptr mt19937* ostream istream ifstream ofstream fstream stringstream runtime_error "
    "exception high_resolution_clock steady_clock system_clock time_point duration cv boost ";
static const char device_std[] =
    "size_t ptrdiff_t int* uint* numeric_limits min max is_* enable_if* conditional* true_type "
    "false_type decay_t remove_* make_unsigned_t common_type_t ";
// Their parentheses are not a function's.
static const char attributes[] =
    "__attribute__ __declspec __align__ alignas decltype __launch_bounds__ sizeof ";

enum { DEEPEST = 64, MOST_DOUBTFUL = 256 };

typedef struct {
  token first, last, name;
  bool is_member, is_device, needs_host;
  bool is_const, is_constexpr, is_pointer, is_alias, is_class, is_enum;
  bool is_function, has_value, is_defaulted, has_body;
  bool is_aligned;
  bool is_doubtful; // a constant that may need the host to compute or hold it
} declaration;

typedef struct {
  char *text;
  token at, previous;
  pl_names *dropped, dropped_types, kept_types;
  pl_names macros, device_macros, whole_macros; // the last are declarations by themselves
  declaration doubtful[MOST_DOUBTFUL];
  int doubtful_count;
  bool aligns_fields;
  pl_status status;
} reader;

static bool has(const pl_names *names, token word) {
  for (int i = 0; i < names->count; i++)
    if (*names->items[i] == *word.start && is(word, names->items[i])) return true;
  return false;
}

static void add(reader *self, pl_names *names, token word) {
  if (word.start && pl_names_add(names, "%.*s", length_of(word), word.start) != PL_OK)
    self->status = PL_NO_MEMORY;
}

static bool is_device_word(const reader *self, token word) {
  return is_among(word, device_words) || has(&self->device_macros, word);
}

// ---- Moving through the code

static void read_macro(reader *self, token name) {
  add(self, &self->macros, name);
  token last = name;
  for (token at = next_token(name); *at.start && *at.start != '\n'; at = next_token(last = at))
    if (is_device_word(self, at)) add(self, &self->device_macros, name);
  if (*last.start == '}' || *last.start == ';') add(self, &self->whole_macros, name);
}

// The next token that is not in a directive.
static token next_code(token at) {
  do {
    at = next_token(at);
    if (*at.start == '#') at = end_of_line(at);
  } while (*at.start == '\n');
  return at;
}

static void advance(reader *self) {
  self->previous = self->at;
  self->at = next_code(self->at);
}

static bool sees(const reader *self, char mark) { return *self->at.start == mark; }

static void blank(reader *self, token from, token to) {
  for (token at = from; at.start <= to.start && *at.start; at = next_token(at)) {
    bool is_directive = *at.start == '#';
    token whole = {at.start, is_directive ? end_of_line(at).start : at.end};
    if (!is_directive || is(next_token(at), "pragma"))
      for (char *c = self->text + (whole.start - self->text); c < whole.end; c++)
        if (*c != '\n') *c = ' ';
    at = whole;
  }
}

// ---- Reading a declaration

static bool names_host(const reader *self, const declaration *it) {
  token word = self->at, next = next_code(word);
  if (is(word, "std") && *next.start == ':')
    return !is_among(next_code(next_code(next)), device_std);
  if (has(&self->kept_types, word)) return false;
  bool as_type = *next.start == '<' || *next.start == ':' || is_word_part(*next.start) ||
                 is(self->previous, "namespace");
  return is_among(word, host_words) || has(&self->dropped_types, word) ||
         (as_type && is_among(word, host_types)) ||
         (it->has_value && !it->is_member && !it->is_enum && has(self->dropped, word));
}

static void take(reader *self, declaration *it) {
  if (is_word_part(*self->at.start)) {
    it->is_device |= is_device_word(self, self->at);
    it->needs_host |= names_host(self, it);
    it->is_aligned |= is_among(self->at, "alignas __align__ aligned __aligned__ ") &&
                      !is_among(self->previous, "struct class union ");
  }
  advance(self);
}

static void take_group(reader *self, declaration *it, char open, char close) {
  int depth = 0;
  do {
    depth += sees(self, open) - sees(self, close);
    take(self, it);
  } while (depth > 0 && *self->at.start);
}

static void take_parentheses(reader *self, declaration *it) {
  token before = self->previous;
  bool is_pointer = *next_code(self->at).start == '*';
  bool is_macro = has(&self->macros, before), starts = before.start == it->first.start;
  if (it->has_value)
    it->is_doubtful |= is_word_part(*before.start) && !is_macro && !is(before, "sizeof");
  else if (!is_among(before, attributes) && !is_pointer)
    it->is_function |= !is_macro || starts;
  it->is_pointer |= is_pointer && !it->has_value;
  take_group(self, it, '(', ')');
}

static void take_word(reader *self, declaration *it) {
  token word = self->at;
  it->is_defaulted |= *self->previous.start == '=' && is_among(word, "default delete ");
  if (!it->has_value && !it->is_function) {
    it->is_const |= is(word, "const");
    it->is_constexpr |= is(word, "constexpr");
    it->is_alias |= is_among(word, "typedef using static_assert namespace ");
    it->is_class |= is_among(word, "struct class union enum ");
    it->is_enum |= is(word, "enum");
    bool is_base = it->is_class && it->name.start && it->needs_host;
    if (!is_base && !is_among(word, "public private protected final std ") &&
        !is_among(word, attributes))
      it->name = word;
  }
  take(self, it);
  if (is(word, "template") && sees(self, '<')) take_group(self, it, '<', '>');
  if (!is(word, "operator")) return;
  while (*self->at.start && !sees(self, '(')) advance(self);
  it->is_function = true;
}

static void read_scope(reader *self, int depth);

// Returns whether the declaration ends with them.
static bool take_braces(reader *self, declaration *it, int depth) {
  if (it->is_class && !it->is_enum && !it->is_function && !it->has_value && depth < DEEPEST) {
    if (!it->needs_host) add(self, &self->kept_types, it->name);
    advance(self);
    read_scope(self, depth + 1);
    advance(self);
    it->has_body = true;
    return false;
  }
  declaration inside = {};
  bool is_body = it->is_function && !it->has_value;
  take_group(self, is_body ? &inside : it, '{', '}');
  it->has_body |= is_body || it->is_enum;
  // Braces may also initialise a constructor's members.
  return is_body && !sees(self, ',') && !sees(self, '{') && !is(self->at, "catch");
}

static void read_declaration(reader *self, declaration *it, int depth) {
  for (bool ended = false; !ended && *self->at.start && !sees(self, '}');) {
    if (sees(self, '{')) {
      ended = take_braces(self, it, depth);
    } else if (sees(self, '(')) {
      bool is_whole =
          self->previous.start == it->first.start && has(&self->whole_macros, it->first);
      take_parentheses(self, it);
      ended = is_whole;
    } else if (sees(self, '[')) {
      it->is_doubtful = true;
      take_group(self, it, '[', ']');
    } else if (is_word_part(*self->at.start)) {
      take_word(self, it);
    } else {
      ended = sees(self, ';');
      it->is_pointer |= sees(self, '*') && !it->has_value;
      it->has_value |= sees(self, '=');
      advance(self);
    }
  }
  it->last = self->previous;
}

// ---- Deciding

static bool is_hosts(const reader *self, const declaration *it) {
  if (it->is_device) return false;
  if (it->needs_host) return true;
  if (it->is_alias || it->is_constexpr || it->is_defaulted) return false;
  // What a macro declares is unknown.
  if (has(&self->macros, it->first) && it->name.start == it->first.start && !it->has_body)
    return false;
  if (it->is_function) return true;
  if (it->is_member || !it->name.start) return false;
  if (it->is_class && !it->has_value && !it->is_pointer) return false;
  return !it->is_const || it->is_pointer;
}

static void settle(reader *self, const declaration *it) {
  self->aligns_fields |= it->is_member && it->is_aligned;
  if (is_hosts(self, it)) {
    bool is_type = !it->is_function && (it->is_alias || (it->is_class && it->has_body));
    if (!it->is_member) add(self, is_type ? &self->dropped_types : self->dropped, it->name);
    blank(self, it->first, it->last);
  } else if (it->is_const && it->is_doubtful && !it->is_device && !it->is_member && !it->is_alias &&
             self->doubtful_count < MOST_DOUBTFUL) {
    self->doubtful[self->doubtful_count++] = *it;
  }
}

// Passes over `namespace a::b {`, `extern "C" {` and `public:`, if one comes next.
static bool skip_heading(reader *self) {
  token at = is(self->at, "inline") ? next_code(self->at) : self->at, next = next_code(at);
  if (is(at, "namespace"))
    while (is_word_part(*next.start) || *next.start == ':') next = next_code(next);
  else if (is(at, "extern") && *next.start == '"')
    next = next_code(next);
  else if (!is_among(at, "public private protected "))
    return false;
  if (*next.start != '{' && *next.start != ':') return false;
  self->at = next;
  advance(self);
  return true;
}

// A depth above 0 is a struct's body, which ends at its brace.
static void read_scope(reader *self, int depth) {
  while (*self->at.start && !(depth > 0 && sees(self, '}'))) {
    if (sees(self, '}')) {
      advance(self);
    } else if (!skip_heading(self)) {
      declaration it = {.first = self->at, .is_member = depth > 0};
      read_declaration(self, &it, depth);
      settle(self, &it);
    }
  }
}

static bool is_used(const reader *self, token name) {
  size_t length = (size_t)length_of(name);
  for (token at = first_token(self->text); *at.start; at = next_token(at))
    if (at.start != name.start && length_of(at) == (int)length &&
        memcmp(at.start, name.start, length) == 0)
      return true;
  return false;
}

pl_status pl_blank_host_code(pl_source *source, char *text) {
  reader self = {.text = text, .at = {text, text}, .dropped = &source->host_names};
  for (token at = first_token(text); *at.start; at = next_token(at)) {
    if (*at.start == '#' && is(next_token(at), "define"))
      read_macro(&self, next_token(next_token(at)));
    // The emulator catches inline PTX by its usual keyword.
    if (is_among(at, "__asm__ __asm "))
      memcpy(text + (at.start - text), "asm    ", (size_t)length_of(at));
  }
  advance(&self);
  read_scope(&self, 0);
  for (const declaration *it = self.doubtful + self.doubtful_count; it-- > self.doubtful;)
    if (!is_used(&self, it->name)) blank(&self, it->first, it->last);
  pl_names *lists[] = {&self.dropped_types, &self.kept_types,   &self.macros,
                       &self.device_macros, &self.whole_macros, nullptr};
  for (pl_names **list = lists; *list; list++) pl_names_free(*list);
  source->aligns_fields = self.aligns_fields;
  return self.status;
}
