-- Stencils and window filters. A rank runs the ordinary function on its block, which gives all but
-- the rows within reach of another rank's. It gets those from a second, small call on the block's
-- edges and their halos.
local Part = require "parlua.distributed.part"
local core = require "parlua.core"
local elementwise = require "parlua.distributed.elementwise"
local exchange = require "parlua.distributed.exchange"
local mix = require("parlua.distributed.team").mix
local par = require "parlua"
local kinds = core.open_kinds()

local windows = {}

-- A block of fewer rows than so many reaches is cheaper to copy than to patch.
local SHORT <const> = 16

---The rows above a rank's block are ranges 1 and 2, and those below it 3 and 4. Other borders need
---only rows that lie within reach anyway, so the ordinary function sees to them.
---@param split parlua.Split
---@param rank integer
---@param reach integer
---@param wraps boolean
---@return integer[][]
local function halo_ranges(split, rank, reach, wraps)
  local first, last, rows = split.first[rank], split.last[rank], split.rows
  if first > last or last - first + 1 == rows then
    return {}
  end
  wraps = wraps and reach < rows -- a longer reach takes in all rows as they are
  return {
    { rows + first - reach, wraps and rows or 0 },
    { math.max(first - reach, 1), first - 1 },
    { last + 1, math.min(last + reach, rows) },
    { 1, wraps and last + reach - rows or 0 },
  }
end

---@param part parlua.Part
---@param reach integer
---@param wraps boolean
---@return parlua.Plan
local function plan_halos(part, reach, wraps)
  return exchange.plan(part.team, part.split, function(rank)
    return halo_ranges(part.split, rank, reach, wraps)
  end)
end

---@class parlua.WindowCall
---@field fn function
---@field values table its arguments, with `n`
---@field inputs table<integer, parlua.Part> by their places there
---@field ordinary table<integer, parlua.Array> the inputs that every rank has whole
---@field one parlua.Part
---@field reach integer
---@field plan parlua.Plan
---@field halos table<integer, parlua.Array[]> for each input, and each of the plan's `gets`
---@field above integer how many rows of halo there are
---@field below integer

---Agrees with the other ranks, and gets the halos.
---@param name string
---@param call parlua.WindowCall
---@param survey fun(): integer, string?, boolean? gives the reach, the border and a wish
---@return boolean is_wished
local function fetch_halos(name, call, survey)
  local one, outgoing = call.one, {}
  local is_wished = one.team:agree(name, one, function()
    for i, part in pairs(call.inputs) do
      call.values[i] = part:settle()
    end
    local reach, border, wishes = survey()
    local wraps = border == "wrap"
    local plan =
      one.split:recall((wraps and "wrap " or "halo ") .. reach, plan_halos, one, reach, wraps)
    local detail = 2 * reach + (wraps and 1 or 0)
    call.reach, call.plan, call.halos = reach, plan, {}
    for i = 1, call.values.n do
      local part = call.inputs[i]
      if call.ordinary[i] then
        call.halos[i] = {}
        for k, move in ipairs(plan.gets) do
          local before = one.split.first[move.rank] - 1
          call.halos[i][k] = kinds.rows(call.ordinary[i], before + move.first, before + move.last)
        end
      elseif part then
        call.halos[i], outgoing[i] = exchange.prepare(part, plan)
        detail = mix(detail, one.team.hash_of(part))
      end
    end
    return detail, wishes
  end)
  for i = 1, call.values.n do
    if outgoing[i] then
      exchange.run(one.team, call.plan, call.halos[i], outgoing[i])
    end
  end
  call.above, call.below = 0, 0
  for _, move in ipairs(call.plan.gets) do
    local side = move.range <= 2 and "above" or "below"
    call[side] = call[side] + move.last - move.first + 1
  end
  return is_wished
end

---Replaces each input by some of its block's rows, between its halos.
---@param call parlua.WindowCall
---@param top integer how many of the first rows
---@param bottom integer and of the last
local function surround(call, top, bottom)
  local count, gets = call.one.count, call.plan.gets
  for i, part in pairs(call.inputs) do
    local list, halos, k = {}, call.halos[i], 1
    while gets[k] and gets[k].range <= 2 do
      list[k], k = halos[k], k + 1
    end
    list[#list + 1] = top > 0 and part:rows(1, top) or nil
    list[#list + 1] = bottom > 0 and part:rows(count - bottom + 1, count) or nil
    call.values[i] = par.concat(table.move(halos, k, #halos, #list + 1, list))
  end
end

---@param call parlua.WindowCall
---@return parlua.Array[]
local function run(call)
  return { call.fn(table.unpack(call.values, 1, call.values.n)) }
end

---@param call parlua.WindowCall
---@param results parlua.Array[] for the block and its halos
---@return parlua.Distributed ...
local function without_halos(call, results)
  local one, objects = call.one, {}
  for k, array in ipairs(results) do
    objects[k] = one.count == #array and one:alike(array)
      or one:alike(nil, { { array = array, offset = -call.above, first = 1, last = one.count } })
  end
  return table.unpack(objects)
end

---@param call parlua.WindowCall whose function cannot fail
---@param bodies parlua.Array[]? its results for the block alone, if they are at hand
---@return parlua.Distributed ...
local function apply(call, bodies)
  local count, reach = call.one.count, call.reach
  if not call.plan.gets[1] then
    return without_halos(call, bodies or run(call))
  elseif count < SHORT * reach then
    surround(call, count, 0)
    return without_halos(call, run(call))
  end
  bodies = bodies or run(call)
  local top, bottom = call.above > 0 and reach or 0, call.below > 0 and reach or 0
  surround(call, 2 * top, 2 * bottom)
  local objects = {}
  for k, edges in ipairs(run(call)) do
    local pieces = { { array = bodies[k], offset = 0, first = top + 1, last = count - bottom } }
    if top > 0 then
      local array = kinds.rows(edges, call.above + 1, call.above + top)
      table.insert(pieces, 1, { array = array, offset = 0, first = 1, last = top })
    end
    if bottom > 0 then
      local last, offset = #edges - call.below, count - bottom
      local array = kinds.rows(edges, last - bottom + 1, last)
      table.insert(pieces, { array = array, offset = offset, first = offset + 1, last = count })
    end
    objects[k] = call.one:alike(nil, pieces)
  end
  return table.unpack(objects)
end

-- ---- par.stencil

---Makes `fn` take a mask first, and run only where that is true. The halo's own windows are wrong,
---so a function that may fail or has side effects must not see them.
---@param fn function
---@param traits table as the survey gives them
---@return function
local function guarded(fn, traits)
  local nothing = function() end
  for k = #traits, 1, -1 do
    local rest, value = nothing, traits[k] ~= "bool" and 0
    nothing = function()
      return value, rest()
    end
  end
  local is_line, is_volume, mixes = traits.dims == 1, traits.dims == 3, traits.mixes
  local function is_wanted(mask, ...)
    if is_line then
      return mask(0, ...)
    elseif is_volume then
      return mask(0, 0, 0, ...)
    end
    return mask(0, 0, ...)
  end
  return function(mask, ...)
    if mixes and is_wanted(mask, 1) or not mixes and is_wanted(mask) then
      return fn(...)
    end
    return nothing()
  end
end

---The arguments without the option `dtype`, which hides what the function itself returns.
---@param values table
---@return any ...
local function untyped(values)
  local plain = {}
  for i = 1, values.n do
    plain[i] = values[i]
    if type(values[i]) == "table" then
      plain[i] = {}
      for key, option in pairs(values[i]) do
        plain[i][key] = key ~= "dtype" and option or nil
      end
    end
  end
  return table.unpack(plain, 1, values.n)
end

---@param call parlua.WindowCall
---@param traits table
---@return parlua.Array[] results computed, for the block and its halos
local function run_guarded(call, traits)
  local one, values = call.one, call.values
  if call.plan.gets[1] then
    traits = select(3, kinds.survey_stencil(untyped(values)))
    surround(call, one.count, 0)
    local rows = call.above + one.count + call.below
    local mask = par.zeros({ rows, table.unpack({ 1, 1 }, 1, traits.dims - 1) }, "bool", one.device)
    mask[{ { call.above + 1, call.above + one.count } }] = true
    mask = mask:broadcast { rows, table.unpack(one.shape, 2, traits.dims) }
    values = table.pack(guarded(values[1], traits), mask, table.unpack(values, 2, values.n))
  end
  local results = {
    elementwise.with_own_seed(
      one.team,
      traits.is_random,
      call.fn,
      table.unpack(values, 1, values.n)
    ),
  }
  for _, result in ipairs(results) do
    result:eval()
  end
  return results
end

---@param name string
---@param fn function par.stencil
---@return parlua.Distributed ...
function windows.stencil(name, fn, ...)
  local values, inputs, ordinary = table.pack(...), {}, {}
  local leader, options
  for i = values.n, 1, -1 do
    leader = Part.of(values[i]) and values[i] or leader
    options = options or type(values[i]) == "table" and values[i] or nil
  end
  local one = Part.check(name, leader)
  for i = 2, values.n do
    local part = Part.of(values[i])
    ordinary[i] = not part and core.is_array(values[i]) and values[i] or nil
    local shape = part and part.shape or ordinary[i] and values[i].shape
    if shape and shape[1] ~= one.shape[1] then
      local text = "stencil: expected inputs of one size, got the shapes %s and %s"
      core.raise(text:format(elementwise.format(one.shape), elementwise.format(shape)))
    end
    inputs[i] = shape and elementwise.operand(name, values[i], one.team, one.split, #shape) or nil
  end

  local call = { fn = fn, values = values, inputs = inputs, ordinary = ordinary, one = one }
  local traits
  local may_fail = fetch_halos(name, call, function()
    local reach, is_plain
    reach, is_plain, traits = kinds.survey_stencil(table.unpack(values, 1, values.n))
    if not reach then
      elementwise.refuse_writes(name)
    end
    return reach, options and options.border, not is_plain
  end)
  if not may_fail then
    return apply(call)
  end
  local results
  one.team:agree(name, one, function()
    results = traits and { without_halos(call, run_guarded(call, traits)) } or { apply(call) }
  end)
  return table.unpack(results)
end

-- ---- The filters of par.image

---@param value number|number[] for both axes, or for each
---@return number
local function vertical(value)
  return type(value) == "table" and value[1] or value --[[@as number]]
end

local function half_size(size, options)
  return vertical(size) // 2, options
end

local function half_weights(weights, options)
  return #weights // 2, options
end

---From a filter's checked arguments, no less than how many rows it reaches, and its options.
---@type table<string, fun(...): number, table?>
windows.reaches = {
  ["image.box"] = half_size,
  ["image.dilate"] = half_size,
  ["image.erode"] = half_size,
  ["image.median"] = half_size,
  ["image.convolve"] = half_weights,
  ["image.correlate"] = half_weights,
  ["image.gaussian"] = function(sigma, options)
    return 4 * vertical(sigma) + 0.5, options
  end,
  ["image.sobel"] = function(options)
    return 1, options
  end,
  ["image.bilateral"] = function(sigma_space, _, options)
    return 1.5 * sigma_space + 1, options
  end,
  ["image.harris"] = function(options)
    return 1 + (options and options.size or 3) // 2, options
  end,
}

---@param name string
---@param fn function
---@param image any
---@return parlua.Distributed
function windows.filter(name, fn, image, ...)
  local one, values = Part.check(name, image), table.pack(image, ...)
  local call = { fn = fn, values = values, inputs = { one }, ordinary = {}, one = one }
  local bodies
  fetch_halos(name, call, function()
    bodies = run(call) -- which checks the arguments
    local reach, options = windows.reaches[name](table.unpack(values, 2, values.n))
    return math.floor(reach), options and options.border
  end)
  return (apply(call, bodies))
end

return windows
