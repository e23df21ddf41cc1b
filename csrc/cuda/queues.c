// A real GPU's side of queue/queues.h.
#include "cuda/runtime.h"

#ifdef PL_HAVE_CUDA

#include "cuda/driver.h"
#include "queue/queues.h"

#define RETURN_CALL(doing, call) PL_RETURN_DRIVER_CALL((pl_cuda *)device, doing, pl_driver.call)

// ---- Streams

static pl_status create_stream(pl_device *device, unsigned flags, void **stream) {
  RETURN_CALL("make a stream", cuStreamCreate((CUstream *)stream, flags));
}

static pl_status new_stream(pl_device *device, void **stream) {
  return create_stream(device, CU_STREAM_DEFAULT, stream);
}

static pl_status sync_stream(pl_device *device, void *stream) {
  RETURN_CALL("wait for a stream", cuStreamSynchronize(stream));
}

static pl_status wait(pl_device *device, void *stream, void *event) {
  RETURN_CALL("order two streams", cuStreamWaitEvent(stream, event, 0));
}

// ---- Events

static pl_status new_event(pl_device *device, bool timed, void **event) {
  RETURN_CALL("make an event",
              cuEventCreate((CUevent *)event, timed ? 0 : CU_EVENT_DISABLE_TIMING));
}

static pl_status free_event(pl_device *device, void *event) {
  RETURN_CALL("free an event", cuEventDestroy(event));
}

static pl_status record(pl_device *device, void *event, void *stream) {
  RETURN_CALL("record an event", cuEventRecord(event, stream));
}

static pl_status sync_event(pl_device *device, void *event) {
  RETURN_CALL("wait for an event", cuEventSynchronize(event));
}

static pl_status elapsed(pl_device *device, void *earlier, void *later, float *milliseconds) {
  RETURN_CALL("time two events", cuEventElapsedTime(milliseconds, earlier, later));
}

// ---- Pinned memory

static pl_status new_pinned(pl_device *device, size_t bytes, void **data) {
  RETURN_CALL("allocate pinned memory", cuMemHostAlloc(data, bytes, CU_MEMHOSTALLOC_PORTABLE));
}

static pl_status free_pinned(pl_device *device, void *data) {
  RETURN_CALL("free pinned memory", cuMemFreeHost(data));
}

// ---- Graphs

// `*status` is that of the work, which makes no graph if it fails.
static CUresult capture_on(pl_stream stream, pl_work *work, void *data, pl_status *status,
                           void **out) {
  PL_DRIVER_TRY(pl_driver.cuStreamBeginCapture(stream.handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  pl_aside aside = pl_step_aside();
  pl_thread_stream = stream;
  *status = work(stream.device, data);
  pl_step_back(aside);
  CUgraph graph = nullptr;
  CUresult result = pl_driver.cuStreamEndCapture(stream.handle, &graph);
  CUgraphExec ready;
  if (result == CUDA_SUCCESS && *status == PL_OK) {
    result = pl_driver.cuGraphInstantiateWithFlags(&ready, graph, 0);
    if (result == CUDA_SUCCESS) *out = ready;
  }
  if (graph) pl_driver.cuGraphDestroy(graph);
  return *status == PL_OK ? result : CUDA_SUCCESS;
}

static pl_status capture(pl_device *device, pl_work *work, void *data, void **graph) {
  pl_cuda *cuda = (pl_cuda *)device;
  pl_stream stream = {device, .captures = true};
  bool displaced;
  PL_TRY(pl_cuda_enter(cuda, &displaced));
  // Non-blocking, or other threads' use of the default stream would spoil the capture.
  pl_status status = create_stream(device, CU_STREAM_NON_BLOCKING, &stream.handle);
  CUresult result = CUDA_SUCCESS;
  if (status == PL_OK) {
    result = capture_on(stream, work, data, &status, graph);
    pl_driver.cuStreamDestroy(stream.handle);
  }
  PL_TRY(pl_cuda_leave(cuda, displaced, result, "make a CUDA graph"));
  return status;
}

static pl_status launch_graph(pl_device *device, void *graph) {
  RETURN_CALL("launch a graph", cuGraphLaunch(graph, pl_stream_handle(device)));
}

static pl_status free_graph(pl_device *device, void *graph) {
  RETURN_CALL("free a graph", cuGraphExecDestroy(graph));
}

const pl_queues pl_cuda_queues = {.new_stream = new_stream,
                                  .sync_stream = sync_stream,
                                  .wait = wait,
                                  .new_event = new_event,
                                  .free_event = free_event,
                                  .record = record,
                                  .sync_event = sync_event,
                                  .elapsed = elapsed,
                                  .new_pinned = new_pinned,
                                  .free_pinned = free_pinned,
                                  .start_copy = pl_cuda_start_copy,
                                  .capture = capture,
                                  .launch_graph = launch_graph,
                                  .free_graph = free_graph};

#endif
