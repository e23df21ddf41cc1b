-- Indexing and assignment. A view moves no row: each rank views what it holds, perhaps nothing.
local Part = require "parlua.distributed.part"
local Split = require "parlua.distributed.split"
local core = require "parlua.core"
local elementwise = require "parlua.distributed.elementwise"
local exchange = require "parlua.distributed.exchange"
local par = require "parlua"
local kinds = core.open_kinds()

local views = {}

---@param index number from 1, or from the end if negative
---@param extent integer
---@return integer
local function from_start(index, extent)
  return math.tointeger(index < 0 and index + extent + 1 or index) --[[@as integer]]
end

---@param part parlua.Part
---@param key table whose first entry is a range, or absent
---@param count integer of the rows that it takes
---@return parlua.Part
local function take_rows(part, key, count)
  local range, rank, rows = key[1] or {}, part.team.rank, part.split.rows
  local step = count > 1 and math.tointeger(range[3]) or 1
  local start = from_start(range[1] or (range[3] or 1) > 0 and 1 or rows, rows)
  local split = part.split:slice(start, count, step)
  local function own_row(row)
    return start + (row - 1) * step - part.split.first[rank] + 1
  end
  local own_key, first, last = { table.unpack(key) }, split.first[rank], split.last[rank]
  own_key[1] = first <= last and { own_row(first), own_row(last), step } or { 1, 0 }
  return Part.new(part.team, split, part:settle()[own_key])
end

---Checks a key, as one rank would.
---@param part parlua.Part
---@param key any
---@return table key with an entry for each axis
---@return any taken what the key gives of the part's stand-in
local function read_key(part, key)
  local entries = {} -- with no metatable, which an ordinary array would not look at either
  for axis, entry in next, type(key) == "table" and key or { key } do
    if type(entry) == "userdata" then
      Part.refuse "an index array, or a mask in a list of indices"
    end
    entries[axis] = entry
  end
  return entries, part:stand_in()[key]
end

---@param part parlua.Part
---@param key table whose first entry is a number
---@return integer holder
---@return table? own_key if this rank is the holder
local function find_row(part, key)
  local row = from_start(key[1], part.split.rows)
  local holder = part.split:holder_of(row)
  if holder ~= part.team.rank then
    return holder, nil
  end
  return holder, { row - part.split.first[holder] + 1, table.unpack(key, 2) }
end

---@param part parlua.Part
---@param key table
---@param taken parlua.Array
---@return parlua.Part
local function view(part, key, taken)
  if type(key[1]) ~= "number" then
    return take_rows(part, key, #taken)
  end
  -- One rank holds all of what lies within a row.
  local holder, own_key = find_row(part, key)
  local shape = taken.shape
  local rows = table.remove(shape, 1)
  local split =
    part.split:recall(rows .. " on " .. holder, Split.all_on, part.team.size, rows, holder)
  local block = own_key and part:settle()[own_key]
    or par.zeros({ 0, table.unpack(shape) }, part.dtype, part.device)
  return Part.new(part.team, split, block)
end

---@param part parlua.Part
---@param key table
---@return number|boolean
local function read_element(part, key)
  local holder, own_key = find_row(part, key)
  local element
  part.team:agree("index", part, function()
    element = own_key and part:settle()[own_key]
    local detail = 0
    for _, index in ipairs(key) do
      detail = part.team.mix(detail, index)
    end
    return detail
  end)
  return part.team.own:bcast(element, holder)
end

---@param part parlua.Part
---@param key any
---@return parlua.Array? mask this rank's rows of the key, if it is a mask
local function own_mask(part, key)
  if type(key) ~= "userdata" or key.dtype ~= "bool" or key.ndim == 0 then
    return nil
  end
  local given = elementwise.format(key.shape)
  local own = elementwise.format { table.unpack(part.shape, 1, math.min(key.ndim, #part.shape)) }
  if given ~= own then
    core.raise(("index: expected a mask of the shape %s, got %s"):format(own, given))
  end
  return elementwise.operand("index", key, part.team, part.split, key.ndim):settle()
end

---The split of a list to which each rank gives so many elements, in the order of the part's rows.
---@param part parlua.Part
---@param count integer
---@return parlua.Split
local function split_of_picks(part, count)
  local counts, before, total = part.team.own:allgather(count), {}, 0
  for _, rank in ipairs(part.split.holders) do
    before[rank], total = total, total + counts[rank + 1]
  end
  return Split.new(part.team.size, function(rank)
    return (before[rank] or 0) + 1, (before[rank] or 0) + counts[rank + 1]
  end)
end

---@param part parlua.Part
---@param key any
---@return any
function views.read(part, key)
  local mask = own_mask(part, key)
  if mask then
    local picked
    part.team:agree("a mask", part, function()
      picked = part:settle()[mask]
    end)
    return Part.new(part.team, split_of_picks(part, #picked), picked):object()
  end
  local entries, taken = read_key(part, key)
  if core.is_array(taken) then
    return view(part, entries, taken):object()
  elseif taken == nil then
    return nil
  end
  return read_element(part, entries)
end

---@param target parlua.Part
---@param value any
---@return parlua.Part? part
---@return any otherwise
local function assigned(target, value)
  if type(value) == "table" then
    value = par.zeros(par.array(value, nil, "cpu").shape, target.dtype, target.device):assign(value)
  end
  local part = Part.of(value)
  if part and part.team == target.team and part:is_laid_like(target) then
    return part
  elseif part or core.is_array(value) then
    local shape = value.shape
    while #shape > #target.shape and shape[1] == 1 do
      table.remove(shape, 1)
    end
    local joined = elementwise.broadcast(target.shape, shape)
    local own, given = target.shape, value.shape
    if joined ~= own then
      local text = "cannot assign shape %s to shape %s: it does not broadcast"
      core.raise(text:format(elementwise.format(given), elementwise.format(own)))
    elseif #given > #own then
      value = (part and exchange.gather("assign", part) or value):reshape(shape)
    end
  end
  return elementwise.operand("assign", value, target.team, target.split, #target.shape)
end

---@param target parlua.Part
---@param value any
function views.assign(target, value)
  local block = target:settle()
  local part, otherwise = assigned(target, value)
  if not (part and part.pieces) then
    block:assign(part and part.block or otherwise)
    return
  end
  -- The body comes first: only it can be a view of the target, or write beyond its own rows.
  local body, spans = part:body()
  local first, last = spans and 1 or body.first, spans and part.count or body.last
  kinds.put_rows(block, first, last, body.array, body.offset)
  part:write_edges(block, body)
end

---@param part parlua.Part
---@param mask parlua.Array
---@param value any
local function write_masked(part, mask, value)
  if type(value) == "userdata" or type(value) == "table" then
    local count
    part.team:agree("a mask", part, function()
      count = mask:sum()
    end)
    local shape = { count, table.unpack(part.shape, mask.ndim + 1) }
    local picks = par.zeros({}, part.dtype, part.device):broadcast(shape)
    local values, otherwise =
      assigned(Part.new(part.team, split_of_picks(part, count), picks), value)
    value = values and values:settle() or otherwise
  end
  part:settle()[mask] = value
end

---@param part parlua.Part
---@param key any
---@param value any
function views.write(part, key, value)
  local mask = own_mask(part, key)
  if mask then
    return write_masked(part, mask, value)
  end
  local entries, taken = read_key(part, key)
  if taken == nil then
    part:stand_in()[key] = value -- which says that the index is out of range
  elseif not core.is_array(taken) then
    local _, own_key = find_row(part, entries)
    local source = Part.of(value)
    value = source and exchange.gather("assign", source) or value
    -- The others have the value checked too.
    local block = own_key and part:settle() or par.zeros(1, part.dtype, part.device)
    block[own_key or 1] = value
  else
    views.assign(view(part, entries, taken), value)
  end
end

---@param part parlua.Part
---@return parlua.Distributed
function views.flip(part, ...)
  local axis, key = ..., {}
  part:stand_in():flip(...)
  for i = 1, #part.shape do
    key[i] = (not axis or from_start(axis, #part.shape) == i) and { [3] = -1 } or {}
  end
  return take_rows(part, key, part.split.rows):object()
end

---@param part parlua.Part
---@return parlua.Distributed
function views.reshape(part, ...)
  local shape = part:stand_in():reshape(...).shape
  if shape[1] ~= part.split.rows then
    Part.refuse "reshape that changes the first axis"
  end
  shape[1] = part.count
  return part:alike(part:settle():reshape(shape))
end

---@param part parlua.Part
---@param order integer[]?
---@return parlua.Distributed
function views.transpose(part, order)
  part:stand_in():transpose(order)
  if from_start(order and order[1] or -1, #part.shape) ~= 1 then
    Part.refuse "transpose that moves the first axis"
  end
  return part:alike(part:settle():transpose(order))
end

---@param part parlua.Part
---@return number|boolean
function views.item(part)
  part:stand_in():item()
  return read_element(part, part.shape)
end

return views
