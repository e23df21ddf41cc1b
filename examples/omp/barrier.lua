-- barrier: no thread reads its neighbour's element until all have written their own.
local par = require "parlua"
local omp = par.omp

local ring = par.zeros(4, "i64", "cpu")
local neighbours = omp.parallel(function()
  local own = omp.thread_num() + 1
  ring[own] = own * 10
  omp.barrier()
  return ring[own % #ring + 1]
end, { threads = #ring })
print(table.concat(neighbours, " "))
