-- MPI, OpenMP and CUDA together count the whole-number points in a ball. The ranks take its slices
-- in turn, and each rank gives most of its own to its GPU and the rest to its threads.
--
--   mpirun -np 2 lua5.4 examples/mpi/hybrid.lua [RADIUS]
local par = require "parlua"

local omp, world = par.omp, par.mpi.world
local radius = tonumber(arg[1]) or 300
local side = 2 * radius + 1

local kernels = par.cuda.compile [[
  // A thread for each line along z, in each of the slices x = first, first + step, ...
  __global__ void count(unsigned long long *total, int radius, int first, int step, int slices) {
    int y = blockIdx.x * blockDim.x + threadIdx.x - radius, slice = blockIdx.y;
    if (y > radius || slice >= slices) return;
    int x = first + slice * step, points = 0;
    for (int z = -radius; z <= radius; z++) points += x * x + y * y + z * z <= radius * radius;
    atomicAdd(total, (unsigned long long)points);
  }
]]

local start = par.mpi.wtime()
local first, step = world.rank - radius, world.size
local slices = (side - world.rank + step - 1) // step
local on_gpu = par.cuda.available() and slices * 9 // 10 or slices // 10

-- The launch returns at once on a GPU. Where there is none, the same kernel runs on the CPU.
local gpu_total = par.zeros(1, "u64")
kernels.count:launch(
  { threads = { side, math.max(on_gpu, 1) }, block = { 128, 1 } },
  gpu_total,
  radius,
  first,
  step,
  on_gpu
)

local cpu_total = 0
local cpu_totals = omp.parallel(function()
  omp.loop({ slices - on_gpu, side }, function(slice, row)
    local x, y = first + (on_gpu + slice - 1) * step, row - 1 - radius
    for z = -radius, radius do
      if x * x + y * y + z * z <= radius * radius then
        cpu_total = cpu_total + 1
      end
    end
  end)
  -- Only thread 0 may call MPI.
  return omp.master(function()
    return world:allreduce(cpu_total, "sum")
  end)
end)

-- A message waits for the kernel that writes its array.
local points = world:allreduce(gpu_total, "sum")[1] + cpu_totals[1]
local shares = world:gather(("%s and %d threads"):format(par.device(), omp.max_threads()))

if world.rank == 0 then
  print(("%d points, so pi is near %.5f"):format(points, points * 3 / 4 / radius ^ 3))
  print(("in %.3f s, on %s"):format(par.mpi.wtime() - start, table.concat(shares, "; ")))
end
