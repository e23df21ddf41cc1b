-- par.perf.bandwidth

local par = require "parlua"

local BYTES = 1 << 28 -- more than any cache holds

---@type table<string, number>
local measured = {}

---@param device string?
---@return number
return function(device)
  device = par.zeros(0, "u8", device).device
  if not measured[device] then
    local from <close>, to = par.zeros(BYTES, "u8", device), par.zeros(BYTES, "u8", device)
    measured[device] = 2 * BYTES / par.time(function()
      to:assign(from)
    end)
    from:close()
    to:close()
    par.trim() -- or the pool would keep both, on every rank
  end
  return measured[device]
end
