-- Stencils and window filters in plain Lua, as the independent answer.
local assert = require "luassert"
local par = require "parlua"

local windows = { borders = { "reflect", "mirror", "nearest", "wrap", "constant" } }

--- Folds an index from 1 back into the array, a step at a time. Gives nil for the constant.
local function inside(border, i, n)
  while i < 1 or i > n do
    if border == "constant" then
      return nil
    elseif border == "nearest" or n == 1 then
      i = i < 1 and 1 or n
    elseif border == "wrap" then
      i = i < 1 and i + n or i - n
    elseif border == "reflect" then
      i = i < 1 and 1 - i or 2 * n + 1 - i
    else
      i = i < 1 and 2 - i or 2 * n - i
    end
  end
  return i
end

--- An array's shape and its elements in one list.
function windows.plain(array)
  return { shape = array.shape, values = array:reshape({ array.size }):totable() }
end

function windows.random(shape, dtype)
  local size, values = 1, {}
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  local top = dtype == "u16" and 65535 or dtype == "u8" and 255
  for i = 1, size do
    values[i] = top and math.random(0, top)
      or dtype:find "^i" and math.random(-128, 127)
      or dtype ~= "bool" and math.random() - 0.25
      or dtype == "bool" and math.random() < 0.6
  end
  return par.array(values, dtype):reshape(shape)
end

local function reader(input, dims, place, options)
  local shape, values = input.shape, input.values
  local channels = shape[dims + 1] or 1
  return function(...)
    local index = 0
    for axis = 1, dims do
      local i = inside(options.border or "reflect", place[axis] + select(axis, ...), shape[axis])
      if not i then
        return options.fill or 0
      end
      index = index * shape[axis] + i - 1
    end
    return values[index * channels + (select(dims + 1, ...) or math.min(place[dims + 1], channels))]
  end
end

--- Interprets `fn` at each sample of the inputs, or with `options.mixes` at each pixel. All its
--- results go into one list.
function windows.apply(fn, inputs, options)
  options = options or {}
  local place, readers, shape = {}, {}, {}
  local dims = options.dims or math.min(#inputs[1].shape, 2)
  for i, given in ipairs(inputs) do
    local input = type(given) == "userdata" and windows.plain(given) or given
    readers[i] = reader(input, dims, place, options)
    for axis = 1, options.mixes and dims or #input.shape do
      shape[axis] = math.max(shape[axis] or 0, input.shape[axis])
    end
  end
  local values = {}
  local function walk(axis)
    for i = 1, shape[axis] or 1 do
      place[axis] = i
      if axis <= dims then
        walk(axis + 1)
      else
        local results = { fn(table.unpack(readers)) }
        table.move(results, 1, #results, #values + 1, values)
        shape.results = #results
      end
    end
  end
  walk(1)
  shape[dims + 1], shape.results =
    (shape.results or 1) > 1 and shape.results or shape[dims + 1], nil
  return { shape = shape, values = values }
end

--- Asserts that `array` is within `tolerance` of the plain answer, clamped to its type.
function windows.agree(expected, array, tolerance, what)
  local got = windows.plain(array)
  assert.same(expected.shape, got.shape)
  local top = array.dtype == "u8" and 255 or array.dtype == "u16" and 65535
  for i, value in ipairs(expected.values) do
    value = top and math.max(0, math.min(value, top)) or value
    local mine = got.values[i]
    if mine ~= value and (mine == mine or value == value) then
      local is_near = type(value) == "number" and math.abs(mine - value) <= (tolerance or 0)
      if not is_near then
        local shape = table.concat(got.shape, "x")
        error(
          ("%s, %s %s: element %d is %s, not %s"):format(what, shape, array.dtype, i, mine, value),
          2
        )
      end
    end
  end
end

local function samples(p, rows, columns, mirrored)
  local list, shift = {}, mirrored and 1 or 0
  for i = 0, rows - 1 do
    for j = 0, columns - 1 do
      list[#list + 1] = p(i - (rows - shift) // 2, j - (columns - shift) // 2)
    end
  end
  return list
end

local function pair(size)
  if type(size) == "table" then
    return size[1], size[2]
  end
  return size, size
end

local function ranked(choose, mirrored)
  return function(img, size, options)
    local rows, columns = pair(size)
    return windows.apply(function(p)
      local list = samples(p, rows, columns, mirrored)
      for _, value in ipairs(list) do
        if value ~= value then
          return value
        end
      end
      table.sort(list)
      return list[choose(#list)]
    end, { img }, options)
  end
end

windows.erode = ranked(function()
  return 1
end)
windows.dilate = ranked(function(count)
  return count
end, true)
windows.median = ranked(function(count)
  return count // 2 + 1
end)

local function weighted(sign)
  return function(img, weights, options)
    return windows.apply(function(p)
      local sum = 0
      for i, row in ipairs(weights) do
        for j, weight in ipairs(row) do
          local dy, dx = i - 1 - #weights // 2, j - 1 - #row // 2
          sum = weight == 0 and sum or sum + weight * p(sign * dy, sign * dx)
        end
      end
      return sum
    end, { img }, options)
  end
end

windows.correlate, windows.convolve = weighted(1), weighted(-1)

local function separably(img, down, across, options)
  local column = {}
  for i, weight in ipairs(down) do
    column[i] = { weight }
  end
  return windows.correlate(windows.correlate(img, column, options), { across }, options)
end

local function normalised(count, weight)
  local weights, total = {}, 0
  for i = 1, count do
    total = total + weight(i)
  end
  for i = 1, count do
    weights[i] = weight(i) / total
  end
  return weights
end

local function bell(sigma)
  local radius = math.floor(4 * sigma + 0.5)
  return normalised(2 * radius + 1, function(i)
    return radius == 0 and 1 or math.exp(-((i - 1 - radius) / sigma) ^ 2 / 2)
  end)
end

function windows.gaussian(img, sigma, options)
  local down, across = pair(sigma)
  return separably(img, bell(down), bell(across), options)
end

function windows.box(img, size, options)
  local rows, columns = pair(size)
  local function one()
    return 1
  end
  return separably(img, normalised(rows, one), normalised(columns, one), options)
end

local function slopes(p)
  local down, across = 0, 0
  for i = -1, 1 do
    down = down + (2 - math.abs(i)) * (p(1, i) - p(-1, i))
    across = across + (2 - math.abs(i)) * (p(i, 1) - p(i, -1))
  end
  return down, across
end

function windows.sobel(img, options)
  return windows.apply(function(p)
    local down, across = slopes(p)
    return math.sqrt(down ^ 2 + across ^ 2)
  end, { img }, options)
end

function windows.harris(grey, size, k, white, options)
  local function product(first, second)
    local products = windows.apply(function(p)
      local both = { slopes(p) }
      return both[first] * both[second] / (4 * white) ^ 2
    end, { grey }, options)
    return windows.box(products, size, options)
  end
  return windows.apply(function(yy, xy, xx)
    return yy(0, 0) * xx(0, 0) - xy(0, 0) ^ 2 - k * (yy(0, 0) + xx(0, 0)) ^ 2
  end, { product(1, 1), product(1, 2), product(2, 2) })
end

function windows.bilateral(img, radius, sigma_space, sigma_range, options)
  local channels = img.shape[3] or 1
  return windows.apply(
    function(p)
      local sums, total = {}, 0
      for dy = -radius, radius do
        local half = math.floor(math.sqrt(radius ^ 2 - dy ^ 2))
        for dx = -half, half do
          local distance = 0
          for c = 1, channels do
            distance = distance + math.abs(p(dy, dx, c) - p(0, 0, c))
          end
          local weight =
            math.exp(-((dy ^ 2 + dx ^ 2) / sigma_space ^ 2 + (distance / sigma_range) ^ 2) / 2)
          total = total + weight
          for c = 1, channels do
            sums[c] = (sums[c] or 0) + weight * p(dy, dx, c)
          end
        end
      end
      for c = 1, channels do
        sums[c] = sums[c] / total
      end
      return table.unpack(sums)
    end,
    { img },
    { mixes = true, border = options and options.border, fill = options and options.fill }
  )
end

return windows
