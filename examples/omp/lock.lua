-- Locks: one for each account, taken in a fixed order so that no two threads wait for each other.
local par = require "parlua"
local omp = par.omp

local balance = par.full(3, 100, "i64", "cpu")
local locks = { omp.lock(), omp.lock(), omp.lock() }
omp.parallel(function()
  local from = omp.thread_num() + 1
  local to = from % 3 + 1
  for _ = 1, 10 * from do
    locks[math.min(from, to)]:set()
    locks[math.max(from, to)]:run(function()
      balance[from], balance[to] = balance[from] - 1, balance[to] + 1
    end)
    locks[math.min(from, to)]:unset()
  end
end, { threads = 3 })
print(table.concat(balance:totable(), " "))
