-- A master deals ranges to whichever worker is free, and the workers count the primes in them.
--
--   mpirun -np 4 lua5.4 examples/mpi/workers.lua [LIMIT]
local par = require "parlua"

local world = par.mpi.world
local limit, pieces = tonumber(arg[1]) or 10000000, 100

local function count_primes(range)
  local count = 0
  par.parallel_for(range.first, range.last, function(n)
    local divisor = 2
    while divisor * divisor <= n and n % divisor ~= 0 do
      divisor = divisor + 1
    end
    if n >= 2 and divisor * divisor > n then
      count = count + 1
    end
  end)
  return count
end

local function range_of(piece)
  return { first = limit * (piece - 1) // pieces + 1, last = limit * piece // pieces }
end

-- A worker asks for a range by sending its last result, and stops when the answer is nil.
local function work()
  local range = world:sendrecv(0, 0, 0)
  while range do
    range = world:sendrecv(count_primes(range), 0, 0)
  end
end

local function deal()
  local total = 0
  for piece = 1, pieces + world.size - 1 do
    local count, status = world:recv() -- from any worker
    total = total + count
    world:send(piece <= pieces and range_of(piece) or nil, status.source)
  end
  return total
end

if world.rank > 0 then
  work()
else
  local start = par.mpi.wtime()
  local total = world.size > 1 and deal() or count_primes { first = 1, last = limit }
  print(("%d primes up to %d"):format(total, limit))
  print(("%d workers in %.3f s"):format(world.size - 1, par.mpi.wtime() - start))
end
