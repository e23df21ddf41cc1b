#include "array/plan.h"

#include "array/queued.h"
#include "array/stencil.h"
#include "core/stats.h"
#include "core/util.h"
#include "queue/trace.h"

void pl_plan_start(pl_planner *planner, pl_device *device, const pl_shape *shape,
                   unsigned reduced) {
  planner->device = device;
  planner->shape = shape;
  planner->listing = nullptr;

  // Field by field, because the job's tables are large and this is on the path of tiny arrays.
  pl_job *job = &planner->job;
  job->ir = (pl_ir){};
  job->cost = job->scalars = job->fields = job->stencil.planes = 0;
  job->ordered = job->in_turn = job->to_host = job->is_loop = false;
  job->traits = 0;
  job->bins = job->scan.room = job->scan.carried = 0;
  job->messages.books = 0;
  job->watch.look = nullptr;
  job->script = nullptr;
  job->operands = PL_FIRST_INPUT;
  job->data[PL_POSITION] = nullptr;
  job->type[PL_POSITION] = PL_I64;
  job->axes = shape->ndim;
  job->kept = shape->ndim - __builtin_popcount(reduced);
  for (int i = 0, next_kept = 0, next_reduced = job->kept; i < shape->ndim; i++) {
    planner->order[i] = reduced >> i & 1 ? next_reduced++ : next_kept++;
    pl_axis *axis = &job->axis[planner->order[i]];
    axis->extent = shape->extent[i];
    axis->stride[PL_POSITION] = 0;
  }
}

void pl_plan_operand(pl_planner *planner, int operand, void *base, pl_dtype type,
                     const pl_layout *layout) {
  pl_job *job = &planner->job;
  job->data[operand] = base ? (char *)base + layout->offset * pl_dtype_size(type) : nullptr;
  job->type[operand] = type;
  for (int i = 0, own = layout->shape.ndim - job->axes; i < job->axes; i++, own++) {
    bool moves = own >= 0 && layout->shape.extent[own] != 1;
    job->axis[planner->order[i]].stride[operand] = moves ? layout->stride[own] : 0;
  }
}

pl_value pl_plan_scalar(pl_planner *planner, pl_dtype type, pl_scalar value) {
  pl_job *job = &planner->job;
  job->scalar[job->scalars] = value;
  return pl_ir_read(&job->ir, PL_OP_SCALAR, type, job->scalars++);
}

static pl_value plan_leaf(pl_planner *planner, const pl_node *leaf) {
  int operand = planner->job.operands++;
  pl_plan_operand(planner, operand, leaf->buffer->data, leaf->dtype, &leaf->layout);
  return pl_ir_read(&planner->job.ir, PL_OP_INPUT, leaf->dtype, operand);
}

static pl_value plan_call(pl_job *job, const pl_node *node, const pl_value *arguments,
                          pl_value *results) {
  const pl_application *call = node->call;
  pl_scalar scalars[PL_MAX_ROUTINE_SCALARS];
  for (int i = 0; i < call->routine->scalars; i++) {
    const pl_node *leaf = call->argument[i].node;
    scalars[i] = call->argument[i].constant;
    if (leaf && pl_uses_queues())
      pl_elements_will_use(leaf->buffer, leaf->dtype, &leaf->layout, false);
    if (leaf)
      scalars[i].u64 =
          (uintptr_t)(leaf->buffer->data + leaf->layout.offset * pl_dtype_size(leaf->dtype));
  }
  pl_routine_splice_all(job, pl_job_admit(job, call->routine, scalars), arguments, results);
  return results[call->result];
}

pl_value pl_plan_operation(pl_planner *planner, pl_node *node, const pl_value *given,
                           pl_value results[PL_MAX_RESULTS]) {
  pl_ir *ir = &planner->job.ir;
  if (node->uses < UINT8_MAX && !planner->listing) node->uses++;
  if (node->call) return plan_call(&planner->job, node, given, results);
  pl_value operands[3] = {};
  for (int i = 0; i < node->edges; i++) {
    const pl_edge *edge = &node->edge[i];
    pl_dtype type = node->op == PL_OP_WHERE && i == 0 ? PL_BOOL : node->operand_type;
    operands[i] =
        edge->node ? pl_ir_cast(ir, given[i], type) : pl_plan_scalar(planner, type, edge->constant);
  }
  if (node->op == PL_OP_CAST) return operands[0];
  if (node->site) {
    planner->job.traits |= PL_SPEAKS | PL_SCALAR_ONLY;
    int message = pl_catalogue_add(&planner->job.messages, node->site, 1, false);
    pl_value is_safe = PL_EMIT(ir, NE, operands[1], pl_ir_number(ir, node->operand_type, 0));
    PL_FORM(ir, CHECK, PL_BOOL, message, is_safe, is_safe, is_safe);
  }
  planner->job.cost += pl_ops[node->op].cost;
  return pl_ir_apply(ir, node->op, operands);
}

// Plans the root's operands, whose values it leaves in `given`.
static void plan_operands(pl_planner *planner, pl_node *root, pl_value given[PL_MAX_INPUTS]) {
  pl_walk walk;
  pl_walk_start(&walk, root);
  pl_value values[PL_MAX_WALK], results[PL_MAX_RESULTS];
  for (int i = 0; i < walk.count; i++) {
    pl_node *node = walk.node[i];
    for (int k = 0; k < node->edges; k++)
      given[k] = node->edge[k].node ? values[node->edge[k].node->mark - 1] : 0;
    if (node != root)
      values[i] = pl_is_leaf(node) ? plan_leaf(planner, node)
                                   : pl_plan_operation(planner, node, given, results);
  }
  pl_walk_end(&walk);
}

pl_value pl_plan_graph(pl_planner *planner, pl_node *root) {
  if (pl_is_leaf(root)) return plan_leaf(planner, root);
  pl_value given[PL_MAX_INPUTS] = {}, results[PL_MAX_RESULTS];
  plan_operands(planner, root, given);
  return pl_plan_operation(planner, root, given, results);
}

void pl_plan_pair(pl_planner *planner, pl_node *pair, pl_value values[2]) {
  pl_value given[PL_MAX_INPUTS] = {};
  plan_operands(planner, pair, given);
  values[0] = given[0];
  values[1] = given[1];
}

pl_status pl_node_pair(pl_node **out, const pl_shape *shape, pl_array *first, pl_array *second) {
  pl_node *pair = pl_node_new(PL_OP_CAST, PL_F64, shape, second ? 2 : 1);
  if (!pair) return pl_out_of_memory();
  pl_status status = PL_OK;
  for (int i = 0; i < pair->edges; i++) {
    pl_node *node = pair->edge[i].node = pl_node_of(i ? second : first);
    if (status == PL_OK) status = node ? pl_node_prepare(node, first->device) : pl_out_of_memory();
  }
  if (status == PL_OK) status = pl_node_bound(pair, first->device);
  if (status == PL_OK) status = pl_node_prepare(pair, first->device);
  if (status != PL_OK) pl_node_release(pair);
  *out = pair;
  return status;
}

static pl_status run(pl_planner *planner) {
  pl_job *job = &planner->job;
  pl_device *device = planner->device;
  if (job->ir.failed) return pl_out_of_memory();
  if (planner->listing) return device->backend->print(device, job, planner->listing);
  PL_TRY(device->backend->run(device, job));
  pl_count(PL_LAUNCHES, 1);
  pl_count(PL_BYTES_MOVED, pl_job_traffic(job));
  return PL_OK;
}

pl_status pl_plan_run(pl_planner *planner) {
  pl_status status = pl_shape_size(planner->shape) > 0 ? run(planner) : PL_OK;
  pl_ir_release(&planner->job.ir);
  return status;
}

void pl_map_start(pl_planner *planner, pl_buffer *buffer, pl_dtype type, const pl_layout *layout) {
  pl_plan_start(planner, buffer->device, &layout->shape, 0);
  pl_plan_operand(planner, PL_OUTPUT, buffer->data, type, layout);
  pl_ir_function(&planner->job.ir, PL_ELEMENT);
}

pl_status pl_map_finish(pl_planner *planner, pl_value value) {
  pl_job *job = &planner->job;
  pl_ir_write(&job->ir, PL_OP_RESULT, 0, pl_ir_cast(&job->ir, value, job->type[PL_OUTPUT]));
  if (job->traits & PL_SPEAKS) {
    // Of several failures the first element's is reported, whichever thread finds it.
    pl_layout positions;
    pl_layout_dense(&positions, planner->shape);
    pl_plan_operand(planner, PL_POSITION, nullptr, PL_I64, &positions);
  }
  pl_job_simplify(job);
  return pl_plan_run(planner);
}

static pl_status run_graph(pl_node *node, pl_buffer *buffer, pl_dtype type, const pl_layout *layout,
                           FILE *listing) {
  if (node->stencils) {
    bool is_done;
    PL_TRY(pl_write_stencils(node, buffer, type, layout, listing, &is_done));
    if (is_done) return PL_OK;
    PL_TRY(pl_node_prepare(node, buffer->device)); // each part that was computed is another input
  }
  pl_planner planner;
  pl_map_start(&planner, buffer, type, layout);
  planner.listing = listing;
  return pl_map_finish(&planner, pl_plan_graph(&planner, node));
}

pl_status pl_node_print(pl_node *node, pl_device *device, FILE *out) {
  PL_TRY(pl_node_prepare_write(node, device));
  pl_layout layout;
  pl_layout_dense(&layout, &node->layout.shape);
  return run_graph(node, &(pl_buffer){.device = device}, node->dtype, &layout, out);
}

pl_status pl_node_write(pl_node *node, pl_buffer *buffer, pl_dtype type, const pl_layout *layout) {
  pl_device *device = buffer->device;
  if (pl_is_leaf(node) && node->dtype == type && pl_layout_is_dense(layout) &&
      pl_layout_is_dense(&node->layout) &&
      pl_shape_size(&node->layout.shape) == pl_shape_size(&layout->shape)) {
    int size = pl_dtype_size(type);
    char *to = buffer->data + layout->offset * size;
    const char *from = node->buffer->data + node->layout.offset * size;
    if (to == from || pl_node_bytes(node) == 0) return PL_OK;
    pl_count(PL_BYTES_MOVED, 2 * pl_node_bytes(node));
    return device->backend->copy(device, to, from, (size_t)pl_node_bytes(node), PL_WITHIN_DEVICE);
  }
  if (!node->origin) return run_graph(node, buffer, type, layout, nullptr);
  const char *outer = pl_thread_tracer.origin;
  pl_thread_tracer.origin = node->origin;
  pl_status status = run_graph(node, buffer, type, layout, nullptr);
  pl_thread_tracer.origin = outer;
  return status;
}

pl_status pl_node_compute(pl_node *node, pl_device *device) {
  node->uses = 0; // it is being kept now
  PL_TRY(pl_node_prepare_write(node, device));
  pl_layout layout;
  pl_layout_dense(&layout, &node->layout.shape);
  pl_buffer *buffer;
  PL_TRY(pl_scratch_new(device, pl_node_bytes(node), &buffer));
  pl_status status = pl_node_write(node, buffer, node->dtype, &layout);
  if (status == PL_OK) {
    pl_node_settle(node, buffer, &layout);
    node->is_result = true;
    atomic_store_explicit(&buffer->is_abandoned, true,
                          memory_order_relaxed); // until an array takes it
  }
  pl_buffer_release(buffer);
  return status;
}
