// From a pipeline to a stencil job.
#include "array/stencil.h"

#include "array/pipeline.h"
#include "core/util.h"

// Makes the planner place operands that broadcast to `frame` along the grid's axes.
static void look_through(pl_planner *planner, const pl_shape *frame, int dims) {
  planner->job.axes = frame->ndim;
  for (int i = 0; i < frame->ndim; i++) planner->order[i] = PL_CHANNEL_AXIS - dims + i;
}

static void start_grid(pl_planner *planner, const pl_pipeline *pipeline, const pl_shape *shape) {
  pl_job *job = &planner->job;
  const pl_stencil *stencil = &job->stencil;
  for (int i = 0; i < PL_GRID_AXES; i++) {
    int own = i - (PL_CHANNEL_AXIS - pipeline->dims);
    job->axis[i] = (pl_axis){.extent = own >= 0 && own < shape->ndim ? shape->extent[own] : 1};
  }
  // Streams must know of all the channels that the kernel reaches.
  long long *channels = &job->axis[PL_CHANNEL_AXIS].extent;
  for (int n = 0; n < stencil->sources; n++)
    *channels = pl_max(*channels, stencil->plane[n].channels);
  job->kept = PL_GRID_AXES;
  job->scalars = stencil->planes;
}

static void start_plane(pl_job *job, const pl_part *part, int n) {
  pl_dtype type = job->stencil.plane[n].type;
  pl_ir_function(&job->ir, n < job->stencil.sources ? PL_SOURCE : PL_STAGE);
  double fill = pl_is_float(type) ? part->fill : __builtin_rint(part->fill);
  job->scalar[n] = pl_scalar_cast((pl_scalar){.f64 = fill}, PL_F64, type);
  pl_ir_read(&job->ir, PL_OP_SCALAR, type, n);
}

static void plan_source(pl_planner *planner, const pl_pipeline *pipeline, int n) {
  pl_job *job = &planner->job;
  const pl_part *part = &pipeline->part[n];
  int first_input = job->operands;
  start_plane(job, part, n);
  job->stencil.plane[n].is_input = pl_is_leaf(part->node);
  look_through(planner, part->frame, pipeline->dims);
  pl_ir_write(&job->ir, PL_OP_RESULT, 0, pl_plan_graph(planner, part->node));
  for (int k = first_input; k < job->operands; k++) job->stencil.source_of[k] = (uint8_t)n;
}

static bool compares_only(const pl_ir *ir, pl_value first, pl_dtype type) {
  if (ir->failed || (type != PL_BOOL && type != PL_U8 && type != PL_U16)) return false;
  for (const pl_instruction *it = ir->code + first; it < ir->code + ir->count; it++) {
    bool picks = it->op == PL_OP_LESSER || it->op == PL_OP_GREATER || it->op == PL_OP_PUT ||
                 it->op == PL_OP_CONSTANT || it->op == PL_OP_SCALAR ||
                 (it->op >= PL_OP_VARIABLE && it->op <= PL_OP_SET);
    if (it->op == PL_OP_TAP ? it->type != type
                            : !picks && it->type == type && it->op != PL_OP_END_FOR)
      return false;
    for (int i = 0; !picks && i < pl_ir_arity(it); i++)
      if (ir->code[it->operand[i]].type == type) return false;
  }
  return true;
}

static void plan_stage(pl_planner *planner, const pl_pipeline *pipeline, int n) {
  pl_job *job = &planner->job;
  pl_ir *ir = &job->ir;
  pl_plane *stage = &job->stencil.plane[n];
  start_plane(job, &pipeline->part[n], n);
  pl_value first = ir->count, here = pl_ir_number(ir, PL_I32, 0);
  pl_value values[PL_MAX_WALK], results[PL_MAX_RESULTS] = {};
  int place = pipeline->part[n].node->mark - 1;
  for (int i = 0; i <= place; i++) {
    pl_node *node = pipeline->walk.node[i];
    if (pipeline->at[i].owner != place) continue;
    pl_value operands[PL_MAX_INPUTS];
    for (int k = 0; k < node->edges; k++) {
      const pl_node *operand = node->edge[k].node;
      int plane = operand ? pl_plane_of(pipeline, node, k) : -1;
      operands[k] = pl_is_stencil(node) || !operand ? plane
                    : plane < 0 ? values[operand->mark - 1]
                                : PL_FORM(ir, TAP, operand->dtype, plane, here, here, here);
    }
    values[i] = pl_plan_operation(planner, node, operands, results);
  }
  bool is_last = n == job->stencil.planes - 1;
  if (!is_last || job->stencil.results == 1) results[0] = values[place];
  if (is_last) stage->type = job->type[PL_OUTPUT];
  for (int i = 0; i < (is_last ? job->stencil.results : 1); i++) {
    pl_value result = pl_ir_cast(ir, results[i], pipeline->part[n].node->dtype);
    pl_ir_write(ir, PL_OP_PUT, i, pl_ir_cast(ir, result, stage->type));
  }
  stage->is_guarded = is_last && job->traits & (PL_SPEAKS | PL_UNEVEN);
  stage->compares_only = !stage->is_guarded && compares_only(ir, first, stage->type);
}

static void plan_planes(pl_planner *planner, const pl_pipeline *pipeline) {
  const pl_stencil *stencil = &planner->job.stencil;
  const pl_walk *walk = &pipeline->walk;
  for (int n = 0; n < stencil->sources; n++) plan_source(planner, pipeline, n);
  for (int i = 0; i < walk->count; i++) walk->node[i]->mark = i + 1;
  for (int n = stencil->sources; n < stencil->planes; n++) plan_stage(planner, pipeline, n);
  pl_walk_end(walk);
  planner->job.axes = PL_GRID_AXES;
}

pl_status pl_write_stencils(pl_node *root, pl_buffer *buffer, pl_dtype type,
                            const pl_layout *layout, FILE *listing, bool *is_done) {
  pl_planner planner;
  pl_pipeline pipeline;
  const pl_shape *shape = &root->layout.shape;
  pl_plan_start(&planner, buffer->device, shape, 0);
  planner.listing = listing;
  for (;;) {
    pl_find_pipeline(&pipeline, &planner.job.stencil, root, buffer->device);
    if (pipeline.dims > 0 && !pipeline.obstacle &&
        (!pl_shape_equal(&layout->shape, shape) || pl_lies_across(layout, shape, pipeline.dims)))
      PL_TRY(pl_node_compute(root, buffer->device));
    else if (pipeline.obstacle)
      PL_TRY(pl_node_compute(pipeline.obstacle, buffer->device));
    else
      break;
  }
  *is_done = pipeline.dims > 0;
  if (!*is_done) return PL_OK;
  start_grid(&planner, &pipeline, shape);
  look_through(&planner, shape, pipeline.dims);
  pl_plan_operand(&planner, PL_OUTPUT, buffer->data, type, layout);
  plan_planes(&planner, &pipeline);
  return pl_plan_run(&planner);
}
