// The GPU's schedule for reductions. Each team shares the elements of its outputs.
//   PL_ALONG: packs lie along the reduced axes and a team has one output. Otherwise they lie along
//             the kept axes, and a team has a pack of outputs.
//   PL_IN_TURN: each member takes one run of the elements, since their order matters
//   PL_TO_HOST: the one result goes to a host that is watching for it

struct pl_arguments {
  pl_uniforms uniforms;
  pl_data data;
  pl_group<PL_KEPT_AXES> kept;
  pl_group<PL_REDUCED_AXES> reduced;
  pl_crew crew;
};

// Takes in the share of packs or rows that falls to one of so many `takers`.
PL_FUNCTION void pl_gather(const pl_arguments &arguments, pl_states &states, pl_index output,
                           pl_index taker, pl_index takers) {
  const pl_data &data = arguments.data;
  const pl_uniforms *uniforms = &arguments.uniforms;
  const pl_index points = (pl_index)arguments.reduced.points;
#if PL_ALONG
  const pl_place origin = pl_locate(arguments.kept, output, pl_place{});
  const pl_index loads = points / PL_PACK;
#define PL_LOAD(packs, i) pl_load(packs, data, arguments.reduced, (i) * PL_PACK, origin)
#else
  const pl_index loads = points;
#define PL_LOAD(packs, i)                                                                          \
  pl_load(packs, data, arguments.kept, output, pl_locate(arguments.reduced, i, pl_place{}))
#endif

  const pl_index share = PL_IN_TURN ? (loads + takers - 1) / takers : 1;
  const pl_index first = taker * share, stride = PL_IN_TURN ? 1 : takers;
  const pl_index count = PL_IN_TURN && first + share < loads ? first + share : loads;
  for (pl_index i = first; i < count; i += PL_UNROLL * stride) {
    pl_packs loaded[PL_UNROLL];
#pragma unroll
    for (int u = 0; u < PL_UNROLL; u++)
      if (u == 0 || i + u * stride < count) PL_LOAD(loaded[u], i + u * stride);
#pragma unroll
    for (int u = 0; u < PL_UNROLL; u++) {
      if (u > 0 && i + u * stride >= count) break;
      const pl_packs &packs = loaded[u];
#pragma unroll
      for (int j = 0; j < PL_PACK; j++)
        states.of[j % PL_OUTPUTS] =
            pl_step(uniforms, states.of[j % PL_OUTPUTS], PL_ELEMENT_OF_PACKS);
    }
  }
#if PL_ALONG && PL_PACK > 1
  for (pl_index i = loads * PL_PACK; taker == takers - 1 && i < points; i++) {
    const pl_place place = pl_locate(arguments.reduced, i, origin);
    states.of[0] = pl_step(uniforms, states.of[0], PL_ELEMENT_AT_PLACE);
  }
#endif
}

extern "C" __global__ void __launch_bounds__(PL_THREADS, PL_RESIDENT)
    pl_kernel(pl_arguments arguments) {
  pl_await_earlier_kernels();
  const pl_uniforms *uniforms = &arguments.uniforms;
  const pl_data &data = arguments.data;
  const u32 teams = (u32)arguments.crew.teams, members = (u32)arguments.crew.members;
  const u32 splits = (u32)arguments.crew.splits, sets = gridDim.x / splits;
  // Neighbouring threads, and then neighbouring blocks, read neighbouring memory.
  const u32 team = PL_ALONG ? threadIdx.x / members : threadIdx.x % teams;
  const u32 member = PL_ALONG ? threadIdx.x % members : threadIdx.x / teams;
  const pl_index output = ((pl_index)(blockIdx.x % sets) * teams + team) * PL_OUTPUTS;
  const bool has_output = output < (pl_index)arguments.kept.points;

  pl_states states = pl_start_all(uniforms);
  if (has_output)
    pl_gather(arguments, states, output, blockIdx.x / sets * members + member, splits * members);
  if (!pl_join(uniforms, arguments.crew, states, team, member, PL_ALONG ? 1 : teams) || !has_output)
    return;
#pragma unroll
  for (int j = 0; j < PL_OUTPUTS; j++) {
    const pl_output result = pl_finish(uniforms, states.of[j]);
    if (PL_TO_HOST)
      pl_send(data.base[PL_OUTPUT], arguments.crew, 0, result);
    else
      PL_AT(PL_OUTPUT, pl_output)
    [pl_locate(arguments.kept, output + j, pl_place{}).offset[PL_OUTPUT]] = result;
  }
}
