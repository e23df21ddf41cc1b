-- Every rank sends a greeting to rank 0, which prints them in order.
--
--   mpirun -np 4 lua5.4 examples/mpi/hello.lua
local par = require "parlua"

local world = par.mpi.world
local greeting = ("Hello from rank %d of %d on %s"):format(
  world.rank,
  world.size,
  par.mpi.processor_name()
)

if world.rank == 0 then
  print(greeting)
  for source = 1, world.size - 1 do
    print((world:recv(source)))
  end
else
  world:send(greeting, 0)
end
