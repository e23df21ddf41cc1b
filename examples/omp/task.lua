-- task: recursion that the team shares. Small cases are not worth a task.
local omp = require("parlua").omp

local function fibonacci(n)
  if n < 15 then
    return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
  end
  local first = omp.task(function()
    return fibonacci(n - 1)
  end)
  return fibonacci(n - 2) + first:wait()
end

omp.parallel(function()
  omp.single(function()
    print(fibonacci(25))
  end)
end)
