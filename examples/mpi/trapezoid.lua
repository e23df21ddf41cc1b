-- The area under sin x from 0 to pi, by the trapezoid rule. Each rank takes a run of the strips.
--
--   mpirun -np 4 lua5.4 examples/mpi/trapezoid.lua [STRIPS]
local par = require "parlua"

local world = par.mpi.world
local job = world:bcast(
  world.rank == 0 and { from = 0, to = math.pi, strips = tonumber(arg[1]) or 100000000 }
)

local function f(x)
  return math.sin(x)
end

local from, width = job.from, (job.to - job.from) / job.strips
local first, last =
  job.strips * world.rank // world.size, job.strips * (world.rank + 1) // world.size

local start = par.mpi.wtime()
-- A point between two strips counts half for each. The loop uses this rank's share of the cores.
local sum = (f(from + last * width) - f(from + first * width)) / 2
par.parallel_for(first, last - 1, function(i)
  sum = sum + f(from + i * width)
end)
local area = world:reduce(sum * width, "sum")

if world.rank == 0 then
  print(("the area is %.15f"):format(area))
  print(("%d strips on %d ranks in %.3f s"):format(job.strips, world.size, par.mpi.wtime() - start))
end
