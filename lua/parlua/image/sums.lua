-- Running sums of counts, on their own device.
local core = require "parlua.core"
local par = require "parlua"
local native = core.open_levels()

local GROUP = 64
local FEW = 256 -- for so few, each sum is quickest added up from the start

---@param counts parlua.Array integers along one axis
---@return parlua.Array sums element `i` is the sum of those before `i`, so it has one more
local function sums_before(counts)
  local n, dtype, device = #counts, counts.dtype, counts.device
  local sums = native.blank(n + 1, dtype, device)
  if n <= FEW then
    par.parallel_for(1, n + 1, function(i)
      local sum = 0
      for k = 1, i - 1 do
        sum = sum + counts[k]
      end
      sums[i] = sum
    end)
    return sums
  end

  local groups = n // GROUP + 1
  local totals <close> = native.blank(groups, dtype, device)
  par.parallel_for(1, groups, function(group)
    local sum = 0
    for k = (group - 1) * GROUP + 1, math.min(group * GROUP, n) do
      sum = sum + counts[k]
    end
    totals[group] = sum
  end)
  local starts <close> = sums_before(totals)
  par.parallel_for(1, groups, function(group)
    local sum = starts[group]
    for k = (group - 1) * GROUP + 1, math.min(group * GROUP, n + 1) do
      sums[k] = sum
      sum = sum + counts[math.min(k, n)]
    end
  end)
  return sums
end

return sums_before
