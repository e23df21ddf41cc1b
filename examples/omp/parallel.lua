-- parallel: each thread runs the body, and the caller gets their results in order.
local omp = require("parlua").omp

local greeting = "hello"
local lines = omp.parallel(function()
  return ("%s from thread %d of %d"):format(greeting, omp.thread_num(), omp.num_threads())
end, { threads = 4 })
print(table.concat(lines, "\n"))
