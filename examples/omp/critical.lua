-- critical: one thread at a time, so that no doubling is lost.
local par = require "parlua"
local omp = par.omp

local shared = par.array({ 1 }, "i64", "cpu")
omp.parallel(function()
  omp.critical(function()
    shared[1] = shared[1] * 2
  end)
end, { threads = 4 })
print(shared[1])
