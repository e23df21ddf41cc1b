-- A stencil with side effects must run just once for each sample, and now. So it becomes a loop, in
-- which each input is a function that applies the border rule itself.
local par = require "parlua"

---For each border, the index from 0 that stands for `i` along an axis of `n`.
---@type table<string, fun(i: integer, n: integer): integer>
local RULES = {
  reflect = function(i, n)
    return math.min(i % (2 * n), (-1 - i) % (2 * n))
  end,
  mirror = function(i, n)
    return n > 1 and math.min(i % (2 * n - 2), -i % (2 * n - 2)) or 0
  end,
  nearest = function(i, n)
    return math.max(0, math.min(i, n - 1))
  end,
  wrap = function(i, n)
    return i % n
  end,
}

---@class parlua.Grid
---@field dims integer
---@field extents integer[] slices, rows and pixels
---@field border string
---@field fill number|boolean?
---@field radius integer?

---Wraps `call`, which takes a sample's place and then some arguments, to put an input before those.
---@param call function
---@param input parlua.Array|number
---@param grid parlua.Grid
---@return function
local function with_input(call, input, grid)
  if type(input) == "number" then
    return function(z, y, x, c, ...)
      return call(z, y, x, c, input, ...)
    end
  end
  local depth, height, width = table.unpack(grid.extents)
  local channels = input.shape[grid.dims + 1] or 1
  local samples = input:copy():reshape { depth, height, width, channels }
  local is_line, is_volume, is_constant = grid.dims == 1, grid.dims == 3, grid.border == "constant"
  local rule, radius = RULES[grid.border] or RULES.nearest, grid.radius
  local fill = par.full(1, grid.fill or (input.dtype ~= "bool" and 0), input.dtype, input.device)
  return function(z, y, x, c, ...)
    local function read(dz, dy, dx, channel)
      if radius and math.max(math.abs(dz), math.abs(dy), math.abs(dx)) > radius then
        error(("stencil: an offset is beyond the radius, %d"):format(radius), 3)
      end
      local k, i, j = rule(z + dz, depth), rule(y + dy, height), rule(x + dx, width)
      if is_constant and (k ~= z + dz or i ~= y + dy or j ~= x + dx) then
        return fill[1]
      end
      return samples[k + 1][i + 1][j + 1][channel or math.min(c + 1, channels)]
    end
    return call(z, y, x, c, function(...)
      if is_volume then
        return read(...)
      elseif is_line then
        return read(0, 0, ...)
      end
      return read(0, ...)
    end, ...)
  end
end

---Wraps `store`, which takes an index and some results, to take one for `out` before those.
---@param store function
---@param out parlua.Array
---@return function
local function with_output(store, out)
  local rounds = out.dtype:find "^[iu]" ~= nil
  return function(i, value, ...)
    out[i] = rounds and math.type(value) == "float" and par.rint(value) or value
    store(i, ...)
  end
end

---@param types string[] of the results
---@param shape integer[] of each result; if `mixes`, of each channel of the one result
---@param dims integer
---@param mixes boolean
---@param options table?
---@param fn function
---@param ... parlua.Array|number
---@return parlua.Array ...
return function(types, shape, dims, mixes, options, fn, ...)
  options = options or {}
  local extents = table.move(shape, 1, dims, 4 - dims, { 1, 1, 1 })
  local grid = {
    dims = dims,
    extents = extents,
    border = options.border or "reflect",
    fill = options.fill,
    radius = options.radius and math.tointeger(options.radius),
  }
  local height, width, channels = extents[2], extents[3], shape[dims + 1] or 1
  local count, device = extents[1] * height * width * channels, nil
  local function call(_, _, _, _, ...)
    return fn(...)
  end
  for _, input in ipairs { ... } do
    call = with_input(call, input, grid)
    device = type(input) ~= "number" and input.device or device
  end

  local results, store = {}, function() end
  local joined = mixes and #types > 1 and par.zeros({ count, #types }, types[1], device)
  for i = #types, 1, -1 do
    results[i] = joined and joined[{ {}, i }] or par.zeros(count, types[i], device)
    store = with_output(store, results[i])
  end
  par.parallel_for(0, count - 1, function(i)
    local pixel = i // channels
    store(
      i + 1,
      call(pixel // width // height, pixel // width % height, pixel % width, i % channels)
    )
  end, { float = options.float, independent = options.independent })

  if joined then
    results, shape[dims + 1] = { joined }, #types
  end
  for i, result in ipairs(results) do
    results[i] = result:reshape(shape)
  end
  return table.unpack(results)
end
