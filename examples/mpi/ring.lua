-- A token goes round a ring of ranks, and then all the ranks pass arrays on at once.
--
--   mpirun -np 4 lua5.4 examples/mpi/ring.lua [LAPS]
local par = require "parlua"

local laps = tonumber(arg[1]) or 1000
local ring = par.mpi.world:cart { dims = { 0 }, periods = true }
local left, right = ring:shift(1)

-- One message at a time: each rank adds its number to the token.
local token, start = { hops = 0, total = 0 }, par.mpi.wtime()
for _ = 1, laps do
  if ring.rank > 0 then
    token = ring:recv(left)
  end
  ring:send({ hops = token.hops + 1, total = token.total + ring.rank }, right)
  if ring.rank == 0 then
    token = ring:recv(left)
  end
end
local seconds = par.mpi.wtime() - start

-- If every rank sent a large array before it received, all would wait for ever. sendrecv does both.
local passing = par.full(100000, ring.rank + 1)
local sum = passing
for _ = 2, ring.size do
  passing = ring:sendrecv(passing, right, left)
  sum = sum + passing
end

if ring.rank == 0 then
  print(("the token made %d hops and gathered %d"):format(token.hops, token.total))
  print(("the arrays add up to %d"):format(sum:max()))
  print(("a hop took %.2f µs"):format(seconds / token.hops * 1e6))
end
