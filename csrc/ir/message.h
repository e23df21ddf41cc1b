// What kernels say when they fail or print. A kernel sends only a number and some values; the host
// has the words.
//
// A message is a printf format whose conversions take the report's notes in turn: integers as 64
// bits, floats as doubles. `%L` is a float as Lua's tostring gives it, and `%B` is a boolean.
#pragma once

#include "core/status.h"
#include "ir/kernels/abi.h"

#include <stdio.h>

// The messages of one kernel, numbered from 0 through all its books.
typedef struct {
  int books;
  struct {
    const char *messages; // `count` strings, one after another
    int count;
    bool placed; // whether they start with the user's file and line
  } book[72];
} pl_catalogue;

// Returns the number of the book's first message.
int pl_catalogue_add(pl_catalogue *catalogue, const char *messages, int count, bool placed);

// A message, from malloc, that says `words` and then `text` just as it is.
char *pl_message_quoting(const char *words, const char *text);

// Writes the line to the standard output, whole even if other threads are writing too.
void pl_report_print(const pl_catalogue *catalogue, const pl_report *report);
// Makes the report the engine's message, and returns the status to fail with.
pl_status pl_report_failure(const pl_catalogue *catalogue, const pl_report *report);
