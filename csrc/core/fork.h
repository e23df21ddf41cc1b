// Lets a child of fork(), which has only the forking thread, go on using the CPU.
#pragma once

// Call this before any thread may start. Later calls do nothing.
void pl_guard_forks();
