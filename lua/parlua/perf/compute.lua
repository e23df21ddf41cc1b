-- What is measured must have run.

local core = require "parlua.core"

--- Computes each array among the values, also inside tables, and tells whether there was one.
---@param values table
---@param seen table<table, boolean>
---@return boolean
local function compute(values, seen)
  local found = false
  seen[values] = true
  for _, value in next, values do
    if core.is_array(value) or rawget(debug.getmetatable(value) or {}, "__parlua") then
      found = core.methods.eval(value) and true
    elseif type(value) == "table" and not seen[value] then
      found = compute(value, seen) or found
    end
  end
  return found
end

return compute
