-- ordered: the work overlaps, and the output is still in order.
local par = require "parlua"
local omp = par.omp

omp.parallel(function()
  omp.loop(1, 5, function(i)
    par.sleep(0.01 * (5 - i))
    omp.ordered(function()
      print(("*"):rep(i))
    end)
  end, { ordered = true })
end, { threads = 4 })
