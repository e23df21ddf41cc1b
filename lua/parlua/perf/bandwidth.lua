-- par.perf.bandwidth

local core = require "parlua.core"
local par = require "parlua"

local BYTES = 1 << 28 -- more than any cache holds

---@type table<string, number>
local measured = {}

---@param device string
---@return number
local function measure(device)
  local from <close> = par.zeros(BYTES, "u8", device)
  local to <close> = par.zeros(BYTES, "u8", device)
  return 2 * BYTES / par.time(function()
    to:assign(from)
  end)
end

---@param device string?
---@return number
return function(device)
  device = par.zeros(0, "u8", device).device
  if not measured[device] then
    measured[device] = core.uncounted(measure, device)
    par.trim() -- or the pool would keep both, on every rank
  end
  return measured[device]
end
