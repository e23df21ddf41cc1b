#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Fixed in size, so that running out of memory can be reported too.
static thread_local char message[8192];

void pl_set_message(const char *format, ...) {
  char text[sizeof message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(message, text, strlen(text) + 1);
}

const char *pl_message() { return message; }
