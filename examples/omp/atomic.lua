-- atomic: threads draw tickets from one counter, and none is drawn twice.
local par = require "parlua"

local counter, drawn = par.zeros(1, "i64", "cpu"), par.zeros(4000, "i64", "cpu")
par.omp.parallel(function()
  for _ = 1, 1000 do
    local ticket = par.atomic.add(counter, 1, 1) + 1
    drawn[ticket] = drawn[ticket] + 1
  end
end, { threads = 4 })
print(("%d tickets, each drawn %d time"):format(counter[1], drawn:max()))
