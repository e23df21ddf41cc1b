-- Which rows each rank holds. Every rank knows all of a split, so none has to ask where a row is.
local mix = require("parlua.distributed.team").mix

---@class parlua.Split
---@field first table<integer, integer> by rank
---@field last table<integer, integer> `first - 1` where a rank has no rows
---@field rows integer in all
---@field holders integer[] the ranks that have rows, in the order of those rows
---@field hash integer equal splits have the same
---@field known table what has been worked out for it
---@field known_count integer
local Split = {}
Split.__index = Split

---@param size integer of the team
---@param range_of fun(rank: integer): integer, integer
---@return parlua.Split
function Split.new(size, range_of)
  local first, last, holders, rows, hash = {}, {}, {}, 0, 0
  for rank = 0, size - 1 do
    local from, to = range_of(rank)
    if from > to then
      from, to = 1, 0
    else
      holders[#holders + 1] = rank
    end
    first[rank], last[rank], rows, hash = from, to, math.max(rows, to), mix(mix(hash, from), to)
  end
  table.sort(holders, function(a, b)
    return first[a] < first[b]
  end)
  local split =
    { first = first, last = last, rows = rows, holders = holders, hash = hash, known = {} }
  split.known_count = 0
  return setmetatable(split, Split)
end

---@param counts integer[] of the rows of rank 0, 1 and so on
---@return parlua.Split
function Split.by_counts(counts)
  local before = 0
  return Split.new(#counts, function(rank)
    before = before + counts[rank + 1]
    return before - counts[rank + 1] + 1, before
  end)
end

---The first ranks have a row more than the rest.
---@param size integer
---@param rows integer
---@return parlua.Split
function Split.even(size, rows)
  local function before(rank)
    return rank * (rows // size) + math.min(rank, rows % size)
  end
  return Split.new(size, function(rank)
    return before(rank) + 1, before(rank + 1)
  end)
end

---@param size integer
---@param rows integer
---@param holder integer?
---@return parlua.Split
function Split.all_on(size, rows, holder)
  return Split.new(size, function(rank)
    return 1, rank == holder and rows or 0
  end)
end

---Calls `make` with the other arguments only if the key is new. A time step asks for the same
---things each time, and working them out takes a look at every rank.
---@param key string|integer
---@param make function
---@return any
function Split:recall(key, make, ...)
  local value = self.known[key]
  if not value then
    if self.known_count == 64 then
      self.known, self.known_count = {}, 0
    end
    value = make(...)
    self.known[key], self.known_count = value, self.known_count + 1
  end
  return value
end

---@param row integer
---@return integer rank
function Split:holder_of(row)
  local low, high = 1, #self.holders
  while low < high do
    local middle = (low + high) // 2
    if self.last[self.holders[middle]] < row then
      low = middle + 1
    else
      high = middle
    end
  end
  return self.holders[low]
end

---@param split parlua.Split
---@param start integer
---@param count integer
---@param step integer
---@return parlua.Split
local function slice(split, start, count, step)
  return Split.new(#split.first + 1, function(rank)
    local near, far = split.first[rank] - start, split.last[rank] - start
    if step < 0 then
      near, far = far, near
    end
    return math.max(-(-near // step), 0) + 1, math.min(far // step + 1, count)
  end)
end

---The split of a view of `count` rows, `step` apart from `start`. Each stays where it is.
---@param start integer
---@param count integer
---@param step integer
---@return parlua.Split
function Split:slice(start, count, step)
  if start == 1 and count == self.rows and step == 1 then
    return self
  end
  return self:recall(string.pack("jjj", start, count, step), slice, self, start, count, step)
end

return Split
