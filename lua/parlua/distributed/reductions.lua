-- Reductions. Along the first axis each rank reduces its block, and all get the joined result.
local Part = require "parlua.distributed.part"
local core = require "parlua.core"
local histogram = require "parlua.histogram"
local par = require "parlua"
local count_in_bins = core.open_levels().count

local reductions = {}

local KEEP = { keepdims = true }
local JOINS = { sum = "sum", prod = "prod", min = "min", max = "max", any = "lor", all = "land" }

---@class parlua.Reduction
---@field name string as the user called it
---@field part parlua.Part
---@field axes integer[]? nil for a Lua value
---@field bits integer a bit for each axis that is reduced
---@field count integer of the elements that give one result
---@field ddof integer

---@param how parlua.Reduction
---@return integer[]
local function axes_of(how)
  local axes = {}
  for axis = 1, #how.part.shape do
    axes[#axes + 1] = how.bits >> axis & 1 == 1 and axis or nil
  end
  return axes
end

---Reduces a block, and joins the ranks' results. Arrays keep their axes.
---@param how parlua.Reduction
---@param reducer string
---@param convert (fun(block: parlua.Array): parlua.Array)?
---@param axes integer[]?
---@return any joined
---@return any own
local function fold(how, reducer, convert, axes)
  local part, own = how.part, nil
  if not axes and part.dtype:find "^u" and not convert then
    -- Lua's integers do not hold every u64.
    return fold(how, reducer, nil, axes_of(how)):item()
  end
  part.team:agree(how.name, part, function()
    local block = part:settle()
    if part.count == 0 and (reducer == "min" or reducer == "max") then
      local worst = reducer == "min" and math.huge or part.dtype == "bool" and 0 or -math.huge
      block = par.full({ 1, table.unpack(part.shape, 2) }, worst, "f64", part.device)
      block = block:astype(part.dtype)
    end
    own = par[reducer](convert and convert(block) or block, axes, axes and KEEP)
    return how.bits | (how.axes and 1 or 0)
  end)
  return part.team.own:allreduce(own, JOINS[reducer]), own
end

---@param x any an array or a number
---@return any
local function widen(x)
  return type(x) == "number" and x + 0.0 or x:astype "f64"
end

---Each rank's share is rounded to f32 no sooner than the whole would be.
---@param how parlua.Reduction
---@param reducer string
---@return any
local function gather_wide(how, reducer)
  return (fold(how, reducer, how.axes and how.part.dtype == "f32" and widen or nil, how.axes))
end

---@param how parlua.Reduction
---@return any
local function mean(how)
  local may_wrap = how.part.dtype:find "^[iu]64"
  local sum = may_wrap and fold(how, "sum", widen, how.axes) or gather_wide(how, "sum")
  return widen(sum) / (how.count + 0.0)
end

---Two passes, as on one rank.
---@param how parlua.Reduction
---@return any
local function variance(how)
  local centre = mean(how)
  local squares = fold(how, "sum", function(block)
    return (widen(block) - centre) ^ 2
  end, how.axes)
  return squares / math.max(how.count - how.ddof + 0.0, 0.0)
end

---The ranks that hold the best value propose their first place of it, and the least wins.
---@param how parlua.Reduction
---@return any ...
local function position(how)
  local part, shape = how.part, how.part.shape
  local best, own = fold(how, how.name:sub(4), nil, axes_of(how))
  local before, place = part.split.first[part.team.rank] - 1, nil
  part.team:agree(how.name, part, function()
    local holds, block = own:eq(best) | own:ne(own), part:settle()
    place = how.axes and par.full(own.shape, math.maxinteger, "i64", part.device) or math.maxinteger
    if part.count > 0 and how.axes then
      place = par.where(holds, par[how.name](block, 1, KEEP) + before, place):eval()
    elseif part.count > 0 and holds:item() then
      place = 0
      for axis, index in ipairs { par[how.name](block) } do
        place = place * shape[axis] + index - 1 + (axis == 1 and before or 0)
      end
    end
  end)
  place = part.team.own:allreduce(place, "min")
  if how.axes then
    return place
  end
  local indices = {}
  for axis = #shape, 1, -1 do
    indices[axis], place = place % shape[axis] + 1, place // shape[axis]
  end
  return table.unpack(indices)
end

---@type table<string, fun(how: parlua.Reduction): ...>
reductions.across = {
  mean = mean,
  var = variance,
  std = function(how)
    local squared = variance(how)
    return how.axes and par.sqrt(squared) or math.sqrt(squared)
  end,
  argmin = position,
  argmax = position,
}
for name in pairs(JOINS) do
  reductions.across[name] = function(how)
    return (name == "sum" or name == "prod") and gather_wide(how, name)
      or (fold(how, name, nil, how.axes))
  end
end

---@param name string
---@param part parlua.Part
---@param axes any checked already, as are the options
---@param options table?
---@return parlua.Reduction
---@return integer[] shape of the result
local function read_arguments(name, part, axes, options)
  if type(axes) == "table" and rawlen(axes) == 0 then
    axes, options = nil, axes
  end
  local keeps, bits, count, shape = options and options.keepdims, axes and 0 or -1, 1, {}
  for _, axis in ipairs(type(axes) == "table" and axes or { axes }) do
    bits = bits | 1 << (axis < 0 and axis + #part.shape + 1 or axis)
  end
  for axis, extent in ipairs(part.shape) do
    local is_reduced = bits >> axis & 1 == 1
    count = is_reduced and count * extent or count
    shape[#shape + 1] = not is_reduced and extent or keeps and 1 or nil
  end
  local how = { name = name, part = part, bits = bits & ~1, count = count }
  how.ddof, how.axes = options and options.ddof or 0, (axes or keeps) and axes_of(how) or nil
  return how, shape
end

---@param name string
---@param fn function
---@param array any
---@return any ...
function reductions.builtin(name, fn, array, ...)
  local part, dtype = Part.check(name, array), nil
  if select("#", ...) > 0 then
    -- One element has the arguments checked, and shows the result's type.
    local ones = { table.unpack({ 1, 1, 1, 1, 1, 1, 1, 1 }, 1, #part.shape) }
    local sample = fn(par.zeros(ones, part.dtype, "cpu"), ...)
    dtype = core.is_array(sample) and sample.dtype
  end
  local how, shape = read_arguments(name, part, ...)
  if how.bits & 2 == 0 then
    return part:alike(fn(part:settle(), ...))
  elseif part:stand_in().size == 0 then
    return fn(par.zeros(part.shape, part.dtype, part.device), ...)
  elseif not how.axes then
    return reductions.across[name](how)
  end
  return reductions.across[name](how):astype(dtype):reshape(shape)
end

---No value is known to be neutral, so each rank starts from its first element.
---@param name string
---@param fn function par.reduce
---@return any
function reductions.custom(name, fn, join, start, array, options)
  local part, own = Part.check(name, array), {}
  part.team:agree(name, part, function()
    fn(join, start, par.zeros(0, part.dtype, part.device), options) -- checks the arguments
    local block = part:settle()
    if block.size > 0 then
      local flat = block:reshape { block.size }
      local first = flat[1]
      if math.type(start) == "float" then
        first = first + 0.0
      elseif part.dtype == "u64" then
        first = string.unpack("j", flat[{ { 1, 1 } }]:tobytes()) -- wrapped, as kernels read it
      end
      own = { fn(join, first, flat[{ { 2, #flat } }], options) }
    end
  end)
  local all, shares, is_unsigned = part.team.own:allgather(own), {}, part.dtype:find "^u" ~= nil
  for _, rank in ipairs(part.split.holders) do
    local share = all[rank + 1][1]
    shares[#shares + 1] = share
    is_unsigned = is_unsigned and math.type(share) == "integer" and share >= 0
  end
  if #shares == 0 then
    return start
  end
  -- A function need be associative only on values like the elements.
  return fn(join, start, par.array(shares, is_unsigned and "u64" or nil, part.device), options)
end

---@param name string
---@param array any
---@param options table?
---@return parlua.Array
function reductions.histogram(name, _, array, options)
  local part, own = Part.check(name, array), nil
  local bins, low, high, is_measured = histogram.binning(array, options)
  part.team:agree(name, part, function()
    own = count_in_bins(part:settle(), bins, low, high, is_measured)
    local from, to = string.unpack("jj", string.pack("dd", low, high))
    return part.team.mix(part.team.mix(#own, from), to)
  end)
  return part.team.own:allreduce(own, "sum")
end

return reductions
