-- a:scatter_add for integers on a GPU. Their order cannot matter, so this is a compiled loop whose
-- updates are atomic, or go to copies. bind/selection.c has checked the arguments.
local core = require "parlua.core"
local native = core.open_selection()

local op, par = core.methods, core.functions

-- With fewer updates than one in so many rows, only the rows that they name are visited.
local SPARSE = 8

---The values as an array that has the shape of `a[indices]`.
---@param a any
---@param indices any
---@param values any
---@return any
local function spread(a, indices, values)
  local shape = indices.shape
  table.move(a.shape, 2, a.ndim, #shape + 1, shape)
  while values.ndim > #shape do
    values = values:reshape { table.unpack(values.shape, 2) }
  end
  return native.as_signed(values.dtype == "bool" and values:astype "u8" or values):broadcast(shape)
end

---@param sums any
---@param indices any
---@param values any
local function add_rows(sums, indices, values)
  local count, width = indices.size, sums.size // #sums
  local at = indices:reshape { count }
  if width == 1 then
    local to, from = sums:reshape { #sums }, values:reshape { count }
    par.parallel_for(1, count, function(i)
      local k = at[i]
      to[k] = to[k] + from[i]
    end)
  else
    local to, from = sums:reshape { #sums, width }, values:reshape { count, width }
    par.parallel_for({ count, width }, function(i, j)
      local k = at[i]
      to[k][j] = to[k][j] + from[i][j]
    end)
  end
end

-- The sums gather apart in 64 bits, so that each element is saturated once.
---@param a any
---@param indices any
---@param values any
return function(a, indices, values)
  values = spread(a, indices, values)
  if values.size == 0 then
    return
  end
  local target, sums = native.as_signed(a), native.unset_like(a, "i64")
  indices = native.as_signed(indices)
  if indices.size * SPARSE < #a then
    sums[indices] = 0
    add_rows(sums, indices, values)
    target[indices] = target[indices] + sums[indices]
  else
    add_rows(op.assign(sums, 0), indices, values)
    op.assign(target, target + sums)
  end
end
