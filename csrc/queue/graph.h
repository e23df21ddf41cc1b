// Work that is recorded once and launched many times. A graph is a list of steps, which the CPU
// and the emulator run in turn, and which a GPU captures as CUDA graphs.
#pragma once

#include "queue/work.h"

typedef struct pl_graph pl_graph;

pl_status pl_graph_new(pl_graph **graph);
// While this is pl_thread_keeper, the thread's work is recorded and not run.
pl_keeper *pl_graph_keeper(pl_graph *graph);
void pl_graph_free(pl_graph *graph);

// That of its steps, and so nullptr if it has none.
pl_device *pl_graph_device(const pl_graph *graph);
int pl_graph_steps(const pl_graph *graph);

pl_status pl_graph_launch(pl_graph *graph);

// Call this when kernels move or go, so that every graph captures its steps afresh.
void pl_graphs_go_stale();

// These add to the graph that is being recorded.
pl_status pl_graph_add(pl_device *device, const pl_uses *uses, const pl_action *action, void *data);
void pl_graph_reaches_host(pl_use use);
