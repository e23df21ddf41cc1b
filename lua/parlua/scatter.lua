-- a:scatter_add, as a compiled loop: its updates are atomic, or go to a copy for each thread.
local core = require "parlua.core"
local native = core.open_selection()

local op, par = core.methods, core.functions

-- With fewer updates than one in so many rows, only the rows that they name are visited.
local SPARSE = 8

---@param a any
---@return boolean
local function holds_floats(a)
  return a.dtype == "f32" or a.dtype == "f64"
end

---The values as an array that has the shape of `a[indices]`.
---@param a any
---@param indices any
---@param values any
---@return any
local function spread(a, indices, values)
  if type(values) == "number" then
    local is_whole = math.tointeger(values) and not holds_floats(a)
    values = par.full({}, values, is_whole and "i64" or "f64", a.device)
  elseif not core.is_array(values) then
    core.expected(values, "scatter_add: values", "an array or a number")
  end
  if holds_floats(values) and not holds_floats(a) then
    core.raise(("scatter_add: expected integers to add to %s, got floats"):format(a.dtype))
  end
  if values.dtype == "bool" or (values.dtype == "u64" and holds_floats(a)) then
    values = values:astype(holds_floats(a) and "f64" or "u8")
  end
  local shape = indices.shape
  table.move(a.shape, 2, a.ndim, #shape + 1, shape)
  return native.as_signed(values):broadcast(shape)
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

-- The sums gather apart in 64 bits, so that each element is rounded or saturated once.
---@param a any
---@param indices any
---@param values any
---@return any
return function(a, indices, values)
  if not core.is_array(a) or a.ndim == 0 then
    core.expected(a, "scatter_add", "an array with at least one axis")
  elseif not core.is_array(indices) or indices.dtype == "bool" or holds_floats(indices) then
    core.expected(indices, "scatter_add: indices", "an array of integers")
  end
  values = spread(a, indices, values)
  native.check_indices(indices, #a)
  if values.size == 0 then
    return a
  end
  local target, sums = native.as_signed(a), native.unset_like(a, holds_floats(a) and "f64" or "i64")
  if indices.size * SPARSE < #a then
    sums[indices] = 0
    add_rows(sums, indices, values)
    target[indices] = target[indices] + sums[indices]
  else
    add_rows(op.assign(sums, 0), indices, values)
    op.assign(target, target + sums)
  end
  return a
end
