-- Stencils and window filters. A rank runs the ordinary function on its block, which gives all but
-- the rows within reach of another rank's. It gets those from a second, small call on the block's
-- edges and their halos.
local Part = require "parlua.distributed.part"
local core = require "parlua.core"
local elementwise = require "parlua.distributed.elementwise"
local exchange = require "parlua.distributed.exchange"
local halos = require "parlua.distributed.halos"
local mix = require("parlua.distributed.team").mix
local par = require "parlua"
local kinds = core.open_kinds()

local windows = {}

---@class parlua.WindowCall
---@field fn function
---@field values table its arguments, with `n`
---@field inputs table<integer, parlua.Part> by their places there
---@field ordinary table<integer, parlua.Array> the inputs that every rank has whole
---@field one parlua.Part
---@field plan parlua.HaloPlan|false
---@field halos table<integer, parlua.Strip> for each input; they have arrays if the plan is patched
---@field bodies parlua.Array[]|false the results for the block alone, if they are at hand

---@param fn function
---@param values table
---@param inputs table<integer, parlua.Part>
---@param ordinary table<integer, parlua.Array>
---@param one parlua.Part
---@return parlua.WindowCall
local function new_call(fn, values, inputs, ordinary, one)
  return {
    fn = fn,
    values = values,
    inputs = inputs,
    ordinary = ordinary,
    one = one,
    plan = false,
    halos = {},
    bodies = false,
  }
end

---Agrees with the other ranks, and gets the halos.
---@param name string
---@param call parlua.WindowCall
---@param survey fun(): integer, string?, boolean? gives the reach, the border and a wish
---@return boolean is_wished
local function fetch_halos(name, call, survey)
  local one, values, inputs, ordinary = call.one, call.values, call.inputs, call.ordinary
  local is_wished = one.team:agree(name, one, function()
    for i = 1, values.n do
      values[i] = inputs[i] and inputs[i]:settle() or values[i]
    end
    local reach, border, wishes = survey()
    local plan = halos.plan(one, reach, border == "wrap")
    local detail = 2 * reach + (border == "wrap" and 1 or 0)
    call.plan = plan
    for i = 1, values.n do
      local part = inputs[i]
      if part and plan.is_patched then
        call.halos[i] = halos.fill_strip(part, plan, i, ordinary[i])
      elseif part and (plan.gets[1] or plan.steps[1]) then
        call.halos[i] = halos.apart(part, plan, ordinary[i])
      end
      detail = part and not ordinary[i] and mix(detail, one.team.hash_of(part)) or detail
    end
    return detail, wishes
  end)
  for i = 1, values.n do
    local halo = not ordinary[i] and call.halos[i]
    if halo then
      exchange.run(one.team, call.plan, halo.incoming, halo.outgoing)
    end
  end
  return is_wished
end

---Replaces each input by a copy of its block, between its halos.
---@param call parlua.WindowCall
local function surround(call)
  local gets, place = call.plan.gets, 1
  while gets[place] and gets[place].range <= 2 do
    place = place + 1
  end
  for i, part in pairs(call.inputs) do
    local list = table.move(call.halos[i].incoming, 1, #gets, 1, {})
    table.insert(list, place, part.block)
    call.values[i] = par.concat(list)
  end
end

---@param call parlua.WindowCall
---@return any[] arrays
local function run(call)
  return { call.fn(table.unpack(call.values, 1, call.values.n)) }
end

---@param call parlua.WindowCall
---@param results any[] arrays for the block and its halos, which are replaced
---@return parlua.Distributed ...
local function without_halos(call, results)
  local one, plan = call.one, call.plan
  ---@cast plan parlua.HaloPlan
  for k = 1, #results do
    local array = results[k]
    results[k] = not plan.gets[1] and one:alike(array)
      or one:alike(nil, { { array = array, offset = -plan.above, first = 1, last = one.count } })
  end
  return table.unpack(results)
end

---@param call parlua.WindowCall whose function cannot fail
---@return parlua.Distributed ...
local function apply(call)
  local one, plan, bodies = call.one, call.plan, call.bodies
  ---@cast plan parlua.HaloPlan
  ---@cast bodies parlua.Array[]
  if not plan.gets[1] then
    return without_halos(call, bodies)
  elseif not plan.is_patched then
    surround(call)
    return without_halos(call, run(call))
  end
  for i = 1, call.values.n do
    call.values[i] = call.halos[i] and call.halos[i].array or call.values[i]
  end
  local results, top, last = run(call), plan.top, one.count - plan.bottom
  for k = 1, #results do
    local edges = results[k]:eval() -- so that the strip is free for the next step
    local body = { array = bodies[k], offset = 0, first = top + 1, last = last }
    local head = top > 0 and { array = edges, offset = -plan.above, first = 1, last = top }
    local pieces = head and { head, body, nil } or { body, nil }
    if last < one.count then
      local offset = -halos.bottom_offset(one, plan)
      pieces[head and 3 or 2] =
        { array = edges, offset = offset, first = last + 1, last = one.count }
    end
    results[k] = one:alike(nil, pieces)
  end
  return table.unpack(results)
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
    surround(call)
    local rows = call.plan.above + one.count + call.plan.below
    local mask = par.zeros({ rows, table.unpack({ 1, 1 }, 1, traits.dims - 1) }, "bool", one.device)
    mask[{ { call.plan.above + 1, call.plan.above + one.count } }] = true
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
  local one, options, traits
  for i = 1, values.n do
    inputs[i] = Part.of(values[i])
    one, options = one or inputs[i], type(values[i]) == "table" and values[i] or options
  end
  one, inputs[1] = one or Part.refuse(name), nil
  ---@cast one parlua.Part
  for i = 2, values.n do
    local part = inputs[i]
    ordinary[i] = not part and core.is_array(values[i]) and values[i] or nil
    local shape = part and part.shape or ordinary[i] and values[i].shape
    if shape and shape[1] ~= one.shape[1] then
      local text = "stencil: expected inputs of one size, got the shapes %s and %s"
      core.raise(text:format(elementwise.format(one.shape), elementwise.format(shape)))
    elseif shape and part ~= one then
      inputs[i] = elementwise.operand(name, values[i], one.team, one.split, #shape)
    end
  end

  local call = new_call(fn, values, inputs, ordinary, one)
  local function take_findings(reach, is_plain, ...)
    if not reach then
      elementwise.refuse_writes(name)
    end
    call.bodies, traits = is_plain and { ... }, not is_plain and (...) or nil
    return reach, options and options.border, not is_plain
  end
  local may_fail = fetch_halos(name, call, function()
    return take_findings(kinds.survey_stencil(table.unpack(values, 1, values.n)))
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
  local call = new_call(fn, values, { one }, {}, one)
  fetch_halos(name, call, function()
    call.bodies = run(call) -- which checks the arguments
    local reach, options = windows.reaches[name](table.unpack(values, 2, values.n))
    return math.floor(reach), options and options.border
  end)
  return (apply(call))
end

return windows
