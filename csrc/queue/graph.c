#include "queue/graph.h"

#include "core/stats.h"
#include "queue/pinned.h"
#include "queue/queues.h"

#include <stdlib.h>

typedef struct step {
  const pl_action *action;
  void *data;
  struct step *next;
  // A run of steps that do not wait is one CUDA graph. Its first step has that, and its end.
  void *captured;
  struct step *after;
} step;

struct pl_graph {
  pl_keeper keeper; // first, so that the thread's keeper is the graph that it records
  pl_device *device;
  step *first, **end;
  int steps, version;
  pl_uses uses, host_uses;
};

static atomic_int kernels_version;

void pl_graphs_go_stale() { kernels_version++; }
pl_device *pl_graph_device(const pl_graph *graph) { return graph->device; }
int pl_graph_steps(const pl_graph *graph) { return graph->steps; }

// ---- Recording

pl_status pl_graph_new(pl_graph **out) {
  if (pl_is_recording()) return pl_fail("cannot record a graph while another is recorded");
  pl_graph *graph = *out = calloc(1, sizeof *graph);
  if (!graph) return pl_out_of_memory();
  graph->end = &graph->first;
  pl_start_queues();
  return PL_OK;
}

pl_keeper *pl_graph_keeper(pl_graph *graph) { return &graph->keeper; }

pl_status pl_graph_add(pl_device *device, const pl_uses *uses, const pl_action *action,
                       void *data) {
  pl_graph *graph = (pl_graph *)pl_thread_keeper;
  if (graph->device && graph->device != device)
    return pl_fail("a graph records work on one device, but this is on %s and the earlier on %s",
                   device->name, graph->device->name);
  step *added = malloc(sizeof *added);
  void *kept = added ? action->keep(data) : nullptr;
  if (!kept) {
    free(added);
    return pl_out_of_memory();
  }
  *added = (step){.action = action, .data = kept};
  *graph->end = added;
  graph->end = &added->next;
  graph->steps++;
  graph->device = device;
  for (int i = 0; i < uses->count; i++) pl_uses_add(&graph->uses, uses->use[i]);
  return PL_OK;
}

void pl_graph_reaches_host(pl_use use) {
  pl_uses_add(&((pl_graph *)pl_thread_keeper)->host_uses, use);
}

// ---- Launching

static void forget_captures(pl_graph *graph) {
  for (step *at = graph->first; at; at = at->next) {
    if (at->captured) graph->device->queues->free_graph(graph->device, at->captured);
    at->captured = nullptr;
  }
}

static pl_status replay_run(pl_device *device, void *data) {
  step *first = data, *at = first;
  do {
    PL_TRY(at->action->run(device, at->data));
    at = at->next;
  } while (at && !at->action->waits);
  first->after = at;
  return PL_OK;
}

typedef struct {
  pl_graph *graph;
  step *first;
} run;

static pl_status launch_captured(pl_device *device, void *data) {
  return device->queues->launch_graph(device, data);
}

static pl_status launch_run(pl_device *device, void *data) {
  const run *self = data;
  void **captured = &self->first->captured;
  if (!*captured) PL_TRY(device->queues->capture(device, replay_run, self->first, captured));
  return pl_fly(device, &self->graph->host_uses, launch_captured, *captured);
}

static pl_status launch_queued(pl_graph *graph) {
  static const pl_action action = {.run = launch_run, .kind = "graph"};
  for (step *at = graph->first; at; at = at->action->waits ? at->next : at->after) {
    if (!at->action->waits) {
      PL_TRY(pl_submit_using(graph->device, &graph->uses, &action, &(run){graph, at}));
      continue;
    }
    // Such a step submits its own launch.
    for (const pl_use *use = graph->uses.use; use < graph->uses.use + graph->uses.count; use++)
      pl_will_use((const void *)use->start, use->end - use->start, use->written);
    PL_TRY(at->action->run(graph->device, at->data));
  }
  return PL_OK;
}

static pl_status run_in_turn(pl_device *device, void *first) {
  for (const step *at = first; at; at = at->next) PL_TRY(at->action->run(device, at->data));
  return PL_OK;
}

pl_status pl_graph_launch(pl_graph *graph) {
  static const pl_action in_turn = {.run = run_in_turn, .kind = "graph"};
  if (pl_is_recording())
    return pl_fail("cannot launch a graph while another is recorded; call its function instead");
  if (!graph->first) return PL_OK;
  if (pl_thread_stream.device) PL_TRY(pl_check_stream(&pl_thread_stream, graph->device, "a graph"));
  int version = kernels_version;
  if (graph->version != version) forget_captures(graph);
  graph->version = version;
  pl_count(PL_LAUNCHES, 1);
  return graph->device->queues
             ? launch_queued(graph)
             : pl_submit_using(graph->device, &graph->uses, &in_turn, graph->first);
}

void pl_graph_free(pl_graph *graph) {
  if (!graph) return;
  forget_captures(graph);
  for (step *at = graph->first, *next; at; at = next) {
    next = at->next;
    if (at->action->drop) at->action->drop(at->data);
    free(at->data);
    free(at);
  }
  pl_keeper_release(&graph->keeper);
  free(graph);
}
