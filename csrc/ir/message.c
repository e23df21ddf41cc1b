#include "ir/message.h"

#include "core/dtype.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int pl_catalogue_add(pl_catalogue *catalogue, const char *messages, int count, bool placed) {
  int first = 0;
  for (int i = 0; i < catalogue->books; i++) {
    if (catalogue->book[i].messages == messages) return first;
    first += catalogue->book[i].count;
  }
  assert((size_t)catalogue->books < sizeof catalogue->book / sizeof *catalogue->book);
  catalogue->book[catalogue->books].messages = messages;
  catalogue->book[catalogue->books].count = count;
  catalogue->book[catalogue->books++].placed = placed;
  return first;
}

char *pl_message_quoting(const char *words, const char *text) {
  char *message = malloc(strlen(words) + 2 * strlen(text) + 1);
  if (!message) return nullptr;
  char *to = stpcpy(message, words);
  do {
    if (*text == '%') *to++ = '%';
    *to++ = *text;
  } while (*text++);
  return message;
}

static const char *find(const pl_catalogue *catalogue, long long number, bool *placed) {
  int book = 0;
  while (number >= catalogue->book[book].count) number -= catalogue->book[book++].count;
  const char *message = catalogue->book[book].messages;
  while (number-- > 0) message += strlen(message) + 1;
  *placed = catalogue->book[book].placed;
  return message;
}

// `options` are the flags, width and precision, of which the translator allows few.
static void write_note(FILE *out, const char *options, int length, char conversion,
                       pl_scalar note) {
  char format[32], text[32];
  bool is_text = conversion == 'L' || conversion == 'B', is_whole = strchr("dioxX", conversion);
  snprintf(format, sizeof format, "%%%.*s%s%c", length, options, is_whole ? "ll" : "",
           is_text ? 's' : conversion);
  if (conversion == 'L') {
    snprintf(text, sizeof text, "%.14g", note.f64);
    if (!text[strspn(text, "-0123456789")])
      snprintf(text, sizeof text, "%.1f", note.f64); // the locale's point, as in Lua
  }
  if (is_text)
    fprintf(out, format, conversion == 'L' ? text : note.u64 ? "true" : "false");
  else if (is_whole)
    fprintf(out, format, (long long)note.i64);
  else if (conversion == 'c')
    fprintf(out, format, (int)note.u8);
  else
    fprintf(out, format, note.f64);
}

static void write_message(FILE *out, const char *message, const pl_report *report) {
  const unsigned long long *note = report->note;
  for (const char *at = message; *at; at++) {
    if (*at != '%' || *++at == '%') {
      fputc(*at, out);
      continue;
    }
    int length = (int)strspn(at, "-+ #.0123456789");
    write_note(out, at, length, at[length], (pl_scalar){.u64 = *note++});
    at += length;
  }
}

void pl_report_print(const pl_catalogue *catalogue, const pl_report *report) {
  bool placed;
  flockfile(stdout);
  write_message(stdout, find(catalogue, report->message, &placed), report);
  fputc('\n', stdout);
  fflush(stdout);
  funlockfile(stdout);
}

pl_status pl_report_failure(const pl_catalogue *catalogue, const pl_report *report) {
  char text[4096] = "";
  FILE *out = fmemopen(text, sizeof text - 1, "w");
  if (!out) return pl_fail("a kernel failed, and there is no memory left to say how");
  bool placed;
  write_message(out, find(catalogue, report->message, &placed), report);
  fclose(out);
  pl_set_message("%s", text);
  return placed ? PL_FAILED_THERE : PL_FAILED;
}
