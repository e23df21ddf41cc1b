-- Arrays that are split by rows over the ranks of a communicator: the object, the ways to make one,
-- and which function of distributed/ takes over each array function.
local Part = require "parlua.distributed.part"
local Split = require "parlua.distributed.split"
local Team = require "parlua.distributed.team"
local core = require "parlua.core"
local elementwise = require "parlua.distributed.elementwise"
local exchange = require "parlua.distributed.exchange"
local par = require "parlua"
local reductions = require "parlua.distributed.reductions"
local views = require "parlua.distributed.views"
local windows = require "parlua.distributed.windows"
local kinds = core.open_kinds()

-- ---- Array functions

---@type table<string, fun(name: string, fn: function, ...): ...>
local takers = {
  ["//"] = elementwise.divide,
  ["%"] = elementwise.divide,
  map = elementwise.map,
  stencil = windows.stencil,
  reduce = reductions.custom,
  histogram = reductions.histogram,
}

local ELEMENTWISE = "clamp frexp ilogb lrint lround modf scalbn "
  .. "image.convert image.gray image.threshold"
for name in ELEMENTWISE:gmatch "%S+" do
  takers[name] = elementwise.apply
end
for name in pairs(reductions.across) do
  takers[name] = reductions.builtin
end
for name in pairs(windows.reaches) do
  takers[name] = windows.filter
end

function takers.allclose(name, fn, ...)
  return elementwise.join("land", name, fn, ...)
end

function takers.dot(name, fn, a, b)
  local x, y = Part.of(a), Part.of(b)
  x, y = x and x:stand_in() or a, y and y:stand_in() or b
  if not (core.is_array(x) and core.is_array(y) and x.ndim == 1 and y.ndim == 1 and #x == #y) then
    fn(x, y) -- which says what is wrong
  end
  return elementwise.join("sum", name, fn, a, b)
end

function takers.assign(name, _, target, value)
  views.assign(Part.check(name .. " to an ordinary array", target), value)
  return target
end

function takers.eval(name, _, array)
  Part.check(name, array):settle():eval()
  return array
end

function takers.close(_, _, array)
  local part = debug.getuservalue(array, 1)
  for _, piece in ipairs(part:in_pieces()) do
    piece.array:close()
  end
  part.is_closed = true
end

for _, name in ipairs { "copy", "to" } do
  takers[name] = function(_, fn, array, ...)
    local part = Part.check(name, array)
    return part:alike(fn(part:settle(), ...))
  end
end

for _, name in ipairs { "flip", "item", "reshape", "transpose" } do
  takers[name] = function(_, _, array, ...)
    return views[name](Part.check(name, array), ...)
  end
end

takers["image.lut"] = function(name, fn, image, entries)
  local part, block = Part.check(name, image), nil
  part.team:agree(name, part, function()
    block = fn(part:settle(), entries) -- a level may lie beyond the table
  end)
  return part:alike(block)
end

function takers.describe()
  return "a distributed array (:gather() gives an ordinary one)"
end

-- ---- The object

local objects = Part.objects
objects.__name = "parlua.distributed"
debug.getregistry()[objects.__name] = objects -- where par.help looks for methods

---@param name string
---@param fn function
function objects.__parlua(name, fn, ...)
  local taker = takers[name] or kinds.is_elementwise(fn) and elementwise.apply
  return (taker or Part.refuse)(name, fn, ...)
end

-- The operators of ordinary arrays hand the call over, as their functions do.
local OPERATORS = "add sub mul div idiv mod pow unm band bor bxor bnot shl shr lt le"
local ordinary = getmetatable(par.zeros(0, "u8", "cpu"))
for name in OPERATORS:gmatch "%S+" do
  objects["__" .. name] = ordinary["__" .. name]
end

---@param name string
---@param array any
---@return parlua.Part
local function check_part(name, array)
  return Part.of(array) or core.expected(array, name, "a distributed array")
end

---@param team parlua.Team
---@param root any
---@return integer
local function check_root(team, root)
  local rank = root == nil and 0 or type(root) == "number" and math.tointeger(root)
  if not (rank and rank >= 0 and rank < team.size) then
    core.expected(root, "root", ("a rank from 0 to %d"):format(team.size - 1))
  end
  return rank --[[@as integer]]
end

objects.methods = {
  gather = function(array, root)
    local part = check_part("gather", array)
    part.team:agree("gather", part, function()
      root = check_root(part.team, root)
      return root
    end)
    return exchange.gather("gather", part, root)
  end,
  allgather = function(array)
    return exchange.gather("allgather", check_part("allgather", array))
  end,
}

---@type table<string, fun(part: parlua.Part): any>
local properties = { block = Part.settle }

function properties.shape(part)
  return { table.unpack(part.shape) }
end

function properties.dtype(part)
  return part.dtype
end

function properties.device(part)
  return part.device
end

function properties.ndim(part)
  return #part.shape
end

function properties.size(part)
  return part:stand_in().size
end

function properties.comm(part)
  return part.team.comm
end

function properties.first(part)
  return part.split.first[part.team.rank]
end

function properties.last(part)
  return part.split.last[part.team.rank]
end

function objects.__index(array, key)
  if type(key) ~= "string" then
    return views.read(check_part("index", array), key)
  end
  local property = properties[key]
  if property then
    return property(check_part("index", array))
  end
  return objects.methods[key] or core.methods[key]
end

function objects.__newindex(array, key, value)
  if type(key) == "string" then
    core.raise(("cannot set the field %q of an array; only its elements change"):format(key))
  end
  views.write(check_part("index", array), key, value)
end

function objects.__len(array)
  return check_part("#", array).split.rows
end

function objects.__close(array)
  core.methods.close(array)
end

-- It sends nothing, as often one rank prints alone.
function objects.__tostring(array)
  if getmetatable(array) ~= objects then
    core.expected(array, "tostring", "a distributed array")
  end
  local part = debug.getuservalue(array, 1)
  if part.is_closed then
    return "closed array"
  end
  local team, shape = part.team, elementwise.format(part.shape)
  local head = ("%s %s on %s, rank %d of %d"):format(
    part.dtype,
    shape,
    part.device,
    team.rank,
    team.size
  )
  if part.count == 0 then
    return head .. " holds no rows"
  end
  local values = tostring(part:settle()):match "\n.*"
  return ("%s holds rows %d to %d%s"):format(head, array.first, array.last, values)
end

-- ---- The communicator's methods that make one

local distributed = {}

---@param comm any
---@return parlua.Team
local function team_of(comm)
  local metatable = getmetatable(comm)
  if not (type(metatable) == "table" and metatable.__name == "parlua.communicator") then
    core.expected(comm, "call methods with a colon, as world:zeros(8)", "a communicator")
  end
  return Team.of(comm)
end

---@param name string
---@param array any
local function check_rows(name, array)
  if not core.is_array(array) then
    core.expected(array, name, "an array")
  elseif array.ndim == 0 then
    core.raise(name .. ": expected an array with at least one axis, got none")
  end
end

---@param comm parlua.Communicator
---@param array parlua.Array?
---@param root integer?
---@return parlua.Distributed
function distributed.distribute(comm, array, root)
  local team, source = team_of(comm), nil
  team:agree("distribute", nil, function()
    root = check_root(team, root)
    if team.rank == root then
      check_rows("distribute", array)
      ---@cast array parlua.Array
      source = { array:eval().shape, array.dtype }
    end
    return root
  end)
  local shape, dtype = table.unpack(team.own:bcast(source, root))
  local rows = table.remove(shape, 1)
  local held = source and array or par.zeros({ 0, table.unpack(shape) }, dtype)
  local part = Part.new(team, Split.all_on(team.size, rows, root), held)
  local split = Split.even(team.size, rows)
  local block = exchange.collect("distribute", part, "evenly", function(rank)
    return split.first[rank], split.last[rank]
  end, par.device())
  return Part.new(team, split, block):object()
end

---@param comm parlua.Communicator
---@param block parlua.Array
---@return parlua.Distributed
function distributed.assemble(comm, block)
  local team = team_of(comm)
  team:agree("assemble", nil, function()
    check_rows("assemble", block)
    block = block[{}]
  end)
  local counts, first = {}, nil
  for k, its in ipairs(team.own:allgather { block.shape, block.dtype }) do
    local text = its[2] .. " " .. elementwise.format(its[1])
    counts[k], first = its[1][1], first or text
    if text:gsub("{%d+", "") ~= first:gsub("{%d+", "") then
      local expected = "assemble: expected blocks that differ only in their number of rows, "
      core.raise(expected .. ("got %s on rank 0 and %s on rank %d"):format(first, text, k - 1))
    end
  end
  return Part.new(team, Split.by_counts(counts), block):object()
end

for _, name in ipairs { "zeros", "ones", "full" } do
  distributed[name] = function(comm, shape, ...)
    local team, rest = team_of(comm), table.pack(...)
    local part ---@type parlua.Part
    team:agree(name, nil, function()
      local whole = par.zeros({}, "u8", "cpu"):broadcast(shape)
      check_rows(name, whole)
      local split, own = Split.even(team.size, #whole), whole.shape
      own[1] = split.last[team.rank] - split.first[team.rank] + 1
      part = Part.new(team, split, par[name](own, table.unpack(rest, 1, rest.n)))
      return Team.hash_of(part)
    end)
    return part:object()
  end
end

return distributed
