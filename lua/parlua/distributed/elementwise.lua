-- Functions that take each element by itself. Their operands are brought under one split, and each
-- rank then calls the ordinary function on its rows.
local Part = require "parlua.distributed.part"
local Split = require "parlua.distributed.split"
local core = require "parlua.core"
local exchange = require "parlua.distributed.exchange"
local kinds = core.open_kinds()

local elementwise = {}

local MISMATCH = "shapes %s and %s do not broadcast: counted from the last axis, sizes must be "
  .. "equal or 1"

---@param shape integer[]
---@return string
local function format(shape)
  return "{" .. table.concat(shape, ", ") .. "}"
end
elementwise.format = format

---@param a integer[]
---@param b integer[]
---@return integer[]? shape nil if they do not broadcast
function elementwise.broadcast(a, b)
  if #a < #b then
    a, b = b, a
  end
  local shape = a
  for i = 1, #b do
    local axis = #a - #b + i
    if a[axis] ~= b[i] and b[i] ~= 1 then
      if a[axis] ~= 1 then
        return nil
      end
      shape = shape == a and { table.unpack(a) } or shape
      shape[axis] = b[i]
    end
  end
  return shape
end

---@param name string
---@param team parlua.Team
---@param part parlua.Part
function elementwise.check_team(name, team, part)
  if part.team ~= team then
    core.raise(name .. ": expected distributed arrays of one communicator, got those of two")
  end
end

---A value as an operand of a result with that split and so many axes.
---@param name string
---@param value any
---@param team parlua.Team
---@param split parlua.Split
---@param ndim integer
---@return parlua.Part? part if the value has a row for each of the result's
---@return any otherwise what serves every row
function elementwise.operand(name, value, team, split, ndim)
  local part = Part.of(value)
  if part then
    elementwise.check_team(name, team, part)
    if #part.shape == ndim and part.shape[1] == split.rows then
      return exchange.align(name, part, split)
    end
    return nil, exchange.gather(name, part)
  elseif not core.is_array(value) then
    return nil, value
  elseif value.ndim == ndim and #value == split.rows then
    return Part.new(team, split, kinds.rows(value, split.first[team.rank], split.last[team.rank]))
  end
  return nil, value:eval() -- if it fails, then on ranks with no rows too
end

---The result takes the split of the first distributed operand that has its rows.
---@param name string
---@param values table the arguments, with `n`; those that are not parts stay there
---@return table<integer, parlua.Part> parts by their places
---@return parlua.Part one of them
local function line_up(name, values)
  local shape, team, split = {}, nil, nil
  for i = 1, values.n do
    local part = Part.of(values[i])
    local its = part and part.shape or core.is_array(values[i]) and values[i].shape
    team = team or part and part.team
    if its then
      shape = elementwise.broadcast(shape, its)
        or core.raise(MISMATCH:format(format(shape), format(its)))
    end
  end
  for i = values.n, 1, -1 do
    local part = Part.of(values[i])
    split = part and #part.shape == #shape and part.shape[1] == shape[1] and part.split or split
  end
  if not team then
    Part.refuse(name)
  end
  ---@cast team parlua.Team
  split = split or Split.even(team.size, shape[1])
  local parts, one = {}, nil
  for i = 1, values.n do
    parts[i], values[i] = elementwise.operand(name, values[i], team, split, #shape)
    one = parts[i] or one
  end
  return parts, one
end

---@param values table
---@param parts table<integer, parlua.Part>
---@return any ... the arguments, with each part's block
local function with_blocks(values, parts)
  for i, part in pairs(parts) do
    values[i] = part:settle()
  end
  return table.unpack(values, 1, values.n)
end

---Calls `fn` for each run of rows in which no operand changes piece. A call takes all the rows that
---its pieces have in common, right or not, as cutting a stencil's result would compute it.
---@param fn function
---@param values table
---@param parts table<integer, parlua.Part>
---@param count integer
---@return parlua.Piece[][] pieces of each result
local function by_pieces(fn, values, parts, count)
  local results, current, first = {}, {}, 1
  while first <= count do
    local last, low, high = count, 1, count
    for i, part in pairs(parts) do
      local piece = part:piece_at(first)
      current[i], last = piece, math.min(last, piece.last)
      low, high = math.max(low, piece.offset + 1), math.min(high, piece.offset + #piece.array)
    end
    for i, piece in pairs(current) do
      values[i] = Part.cut(piece, low, high)
    end
    for k, array in ipairs { fn(table.unpack(values, 1, values.n)) } do
      results[k] = results[k] or {}
      table.insert(results[k], { array = array, offset = low - 1, first = first, last = last })
    end
    first = last + 1
  end
  return results
end

---@param fn function that cannot fail on any data
---@param values table
---@param parts table<integer, parlua.Part>
---@param one parlua.Part
---@return parlua.Distributed[]
local function lazily(fn, values, parts, one)
  local are_blocks = true
  for _, part in pairs(parts) do
    are_blocks = are_blocks and part.block ~= nil
  end
  local results = are_blocks and { fn(with_blocks(values, parts)) }
    or by_pieces(fn, values, parts, one.count)
  for k, result in ipairs(results) do
    results[k] = are_blocks and one:alike(result) or one:alike(nil, result)
  end
  return results
end

---For a function that may fail, which must do so while the other ranks listen.
---@param one parlua.Part
---@param ... parlua.Array
---@return parlua.Distributed[]
local function computed(one, ...)
  local results = {}
  for k, block in ipairs { ... } do
    results[k] = one:alike(block:eval())
  end
  return results
end

---@param name string
---@param fn function
---@return parlua.Distributed ...
function elementwise.apply(name, fn, ...)
  local values = table.pack(...)
  local parts, one = line_up(name, values)
  return table.unpack(lazily(fn, values, parts, one))
end

---@param value any
---@return boolean
local function holds_floats(value)
  local is_array = core.is_array(value) or Part.of(value) ~= nil
  return math.type(value) == "float" or is_array and value.dtype:find "^f" ~= nil
end

---`//` and `%`, which fail where an integer divisor is 0.
---@param name string
---@param fn function
---@return parlua.Distributed
function elementwise.divide(name, fn, a, b)
  if type(b) ~= "userdata" or holds_floats(a) or holds_floats(b) then
    return elementwise.apply(name, fn, a, b)
  end
  local values, results = { a, b, n = 2 }, {}
  local parts, one = line_up(name, values)
  one.team:agree(name, nil, function()
    results = computed(one, fn(with_blocks(values, parts)))
  end)
  return results[1]
end

---Runs a compiled function's call, which takes one seed from math.random. Ranks that were seeded
---alike get different seeds, and stay in step.
---@param team parlua.Team
---@param is_random boolean
---@param fn function
---@return parlua.Array ...
function elementwise.with_own_seed(team, is_random, fn, ...)
  local results
  for rank = 0, team.size - 1 do
    if rank == team.rank then
      results = { fn(...) }
    elseif is_random then
      math.random(0)
    end
  end
  return table.unpack(results)
end

---@param name string
function elementwise.refuse_writes(name)
  Part.refuse(name .. " with a function that writes to outer variables or arrays")
end

---@param name string
---@param fn function par.map
---@return parlua.Distributed ...
function elementwise.map(name, fn, ...)
  local values, results = table.pack(...), {}
  local parts, one = line_up(name, values)
  one.team:agree(name, nil, function()
    for i, part in pairs(parts) do
      values[i] = part:blank(0)
    end
    local reach, is_plain, traits = kinds.survey_map(table.unpack(values, 1, values.n))
    if not reach then
      elementwise.refuse_writes(name)
    end
    results = is_plain and lazily(fn, values, parts, one)
      or computed(
        one,
        elementwise.with_own_seed(one.team, traits.is_random, fn, with_blocks(values, parts))
      )
  end)
  return table.unpack(results)
end

---For a function of whole blocks that gives a Lua value, such as par.dot.
---@param operation string which joins the ranks' values
---@param name string
---@param fn function
---@return any
function elementwise.join(operation, name, fn, ...)
  local values, own = table.pack(...), nil
  local parts, one = line_up(name, values)
  one.team:agree(name, nil, function()
    own = fn(with_blocks(values, parts))
  end)
  return one.team.own:allreduce(own, operation)
end

return elementwise
