-- for: a schedule decides which thread runs which iteration.
local par = require "parlua"
local omp = par.omp

local owner = par.zeros(18, "i64", "cpu")
for _, options in ipairs { { schedule = "static" }, { schedule = "static", chunk = 3 } } do
  omp.parallel(function()
    omp.loop(1, #owner, function(i)
      owner[i] = omp.thread_num()
    end, options)
  end, { threads = 4 })
  print(table.concat(owner:totable(), " "))
end
