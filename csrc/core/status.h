// How the engine fails: a status comes back, and the reason waits in a per-thread message.
#pragma once

typedef enum {
  PL_OK,
  PL_FAILED,
  // The call changed nothing, so the caller may free memory and make it again.
  PL_NO_MEMORY,
  // The message already says where in the user's program the failure lies.
  PL_FAILED_THERE,
  PL_INTERRUPTED,
} pl_status;

#define PL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// The arguments may include pl_message(), to add context to an earlier failure.
void pl_set_message(const char *format, ...) PL_PRINTF(1);
const char *pl_message();

// Macros, so that the compiler and the analyser see which status results.
#define pl_fail(...) (pl_set_message(__VA_ARGS__), PL_FAILED)
#define pl_fail_memory(...) (pl_set_message(__VA_ARGS__), PL_NO_MEMORY)
// For a failure that errno tells of.
#define pl_fail_system(...) (errno == ENOMEM ? pl_fail_memory(__VA_ARGS__) : pl_fail(__VA_ARGS__))
#define pl_out_of_memory() pl_fail_memory("out of memory")

#define PL_TRY(call)                                                                               \
  do {                                                                                             \
    pl_status try_status = (call);                                                                 \
    if (try_status != PL_OK) return try_status;                                                    \
  } while (0)
