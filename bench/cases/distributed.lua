-- A step of heat diffusion on a distributed array, beside the same in C with MPI. Each rank has one
-- thread. RANKS lists the sizes of the jobs; by default, those of 1, 4 and 16 that have the cores.
local par = require "parlua"

local STEP = [[
  par.omp.set_num_threads(1)
  local world = par.mpi.world
  local plate, spare = world:distribute(a), world:zeros(a.shape)
  local function diffuse(p)
    return p(0, 0) + 0.2 * (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1) - 4 * p(0, 0))
  end
  return function()
    spare:assign(par.stencil(diffuse, plate, { border = "constant" }))
    plate, spare = spare, plate
    return plate.block
  end]]

local cases, listed = {}, (os.getenv "RANKS" or ""):match ".*%d.*"
for _, side in ipairs { 4096, 1024 } do
  for word in (listed or "1 4 16"):gmatch "%d+" do
    local ranks = tonumber(word)
    cases[#cases + 1] = (listed or ranks <= par.omp.num_procs())
        and {
          name = ("heat, %d² f64, %d rank%s"):format(side, ranks, ranks > 1 and "s" or ""),
          device = "cpu",
          ranks = ranks,
          inputs = { a = { shape = { side, side }, dtype = "f64" } },
          parlua = STEP,
          C = "heat.c " .. side,
          target = { within = 1.1 },
        }
      or nil
  end
end
return cases
