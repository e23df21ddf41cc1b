-- reduction and lastprivate: a loop's outer variables reach every thread, and the caller.
local par = require "parlua"
local omp = par.omp
par.use "cpu"

local x = par.array { 2, 4, 4, 4, 5, 5, 7, 9 }
local sum, squares, last = 0, 0, 0
omp.parallel(function()
  omp.loop(1, #x, function(i)
    sum = sum + x[i]
  end)
  local mean = sum / #x
  omp.loop(1, #x, function(i)
    last = x[i] - mean
    squares = squares + last ^ 2
  end, { lastprivate = { "last" } })
end)
print(("mean %g, deviation %g, the last is %g above"):format(sum / #x, (squares / #x) ^ 0.5, last))
