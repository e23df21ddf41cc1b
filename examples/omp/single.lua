-- single: one thread does the work, and all get its result. master: thread 0 alone, with no wait.
local omp = require("parlua").omp

omp.parallel(function()
  local settings = omp.single(function()
    print "reading the settings once"
    return { size = 8 }
  end)
  omp.master(function()
    print(("each of %d threads has size %d"):format(omp.num_threads(), settings.size))
  end)
end, { threads = 4 })
