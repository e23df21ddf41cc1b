// The tokens of CUDA C: words, quoted text, and single characters, among them the end of a line.
#pragma once

#include "cuda/source.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *start, *end; // equal at the end of the text
} token;

static inline bool is_word_part(char c) { return isalnum((unsigned char)c) || c == '_'; }

static inline const char *skip_blanks(const char *at) {
  for (;;) {
    at += strspn(at, " \t\r\f\v");
    if (at[0] == '\\' && at[1 + (at[1] == '\r')] == '\n') {
      at = strchr(at, '\n') + 1;
    } else if (at[0] == '/' && at[1] == '/') {
      at = strchrnul(at, '\n');
    } else if (at[0] == '/' && at[1] == '*') {
      const char *end = strstr(at + 2, "*/");
      at = end ? end + 2 : strchr(at, '\0');
    } else {
      return at;
    }
  }
}

static inline const char *skip_raw_string(const char *quote) {
  char closing[24];
  snprintf(closing, sizeof closing, ")%.*s\"", (int)strcspn(quote + 1, "("), quote + 1);
  const char *end = strstr(quote, closing);
  return end ? end + strlen(closing) : quote;
}

static inline token next_token(token last) {
  const char *start = skip_blanks(last.end), *end = start + (*start != '\0');
  if (is_word_part(*start)) {
    // A number may have separators, as in 1'000.
    while (is_word_part(*end) || (*end == '\'' && isdigit((unsigned char)*start))) end++;
    if (end[-1] == 'R' && *end == '"') end = skip_raw_string(end);
  } else if (*start == '"' || *start == '\'') {
    while (*end && *end != '\n' && *end != *start) end += 1 + (end[0] == '\\' && end[1]);
    end += *end == *start;
  }
  return (token){start, end};
}

static inline token first_token(const char *text) { return next_token((token){text, text}); }
static inline int length_of(token word) { return (int)(word.end - word.start); }

static inline bool is(token word, const char *text) {
  return (size_t)length_of(word) == strlen(text) && memcmp(word.start, text, strlen(text)) == 0;
}

static inline token end_of_line(token at) {
  while (*at.start && *at.start != '\n') at = next_token(at);
  return at;
}

// Whether it is in a list of words that each end with a space. One that ends with * is a prefix.
static inline bool is_among(token word, const char *list) {
  for (size_t length; *list; list += length + 1) {
    length = strcspn(list, " ");
    size_t stem = length - (list[length - 1] == '*'), own = (size_t)length_of(word);
    if ((stem < length ? own >= stem : own == stem) && memcmp(word.start, list, stem) == 0)
      return true;
  }
  return false;
}

// The name in `"name"` or `<name>`, from the token that opens it.
static inline token included_name(token at) {
  return (token){at.start + 1, at.start + 1 + strcspn(at.start + 1, "\">\n")};
}

// ---- scan.c

enum { PL_PATH_BYTES = PATH_MAX + NAME_MAX + 2 };

// Looks for the file that opens at `at`: beside `includer`, which may be nullptr, and in the
// folders.
bool pl_find_include(const pl_names *folders, const char *includer, token at,
                     char path[PL_PATH_BYTES]);
