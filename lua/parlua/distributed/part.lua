-- What one rank has of a distributed array. Mostly that is a block. But where rows along the edges
-- have come from other ranks, joining them to the rest would cost a pass and end the fusing. Then
-- it is a few pieces, until the block is asked for.
local core = require "parlua.core"
local par = require "parlua"
local blank, kinds = core.open_levels().blank, core.open_kinds()

---Its array stands for the block's rows from `offset + 1`, and is right from `first` to `last`.
---@class parlua.Piece
---@field array parlua.Array
---@field offset integer
---@field first integer
---@field last integer
---@field is_shared boolean? its array is another part's block

---No array of a part can fail when it is computed, so ranks compute theirs without agreeing.
---@class parlua.Part
---@field team parlua.Team
---@field split parlua.Split
---@field shape integer[] of the whole
---@field dtype string
---@field device string
---@field count integer of this rank's rows
---@field block parlua.Array?
---@field pieces parlua.Piece[]? in order, if there is no block
---@field whole parlua.Piece[]? the block as one piece
---@field is_borrowed boolean? its pieces are other arrays', and must not be written
---@field is_closed boolean?
---@field model parlua.Array?
---@field hash integer? see Team.hash_of
local Part = {}
Part.__index = Part

---The metatable of the objects that users see. distributed.lua fills it.
Part.objects = {}

---@param team parlua.Team
---@param split parlua.Split
---@param block parlua.Array?
---@param pieces parlua.Piece[]?
---@return parlua.Part
function Part.new(team, split, block, pieces)
  local sample = block or pieces and pieces[1].array --[[@as parlua.Array]]
  local shape, dtype, device = kinds.describe(sample)
  shape[1] = split.rows
  return setmetatable({
    team = team,
    split = split,
    shape = shape,
    dtype = dtype,
    device = device,
    count = split.last[team.rank] - split.first[team.rank] + 1,
    block = block,
    pieces = pieces,
  }, Part)
end

---@return parlua.Distributed
function Part:object()
  return kinds.new_object(Part.objects, self)
end

---An object with the same split.
---@param block parlua.Array?
---@param pieces parlua.Piece[]?
---@return parlua.Distributed
function Part:alike(block, pieces)
  return Part.new(self.team, self.split, block, pieces):object()
end

---@param value any
---@return parlua.Part? part nil unless the value is a distributed array
function Part.of(value)
  if getmetatable(value) ~= Part.objects then
    return nil
  end
  local part = debug.getuservalue(value, 1)
  if part.is_closed then
    core.raise "the array has been closed"
  end
  return part
end

---@param name string
function Part.refuse(name)
  local text = "%s: not supported for a distributed array; :gather() gives the whole as an "
    .. "ordinary array, and .block this rank's rows"
  core.raise(text:format(name))
end

---For the one argument of a function that may be distributed.
---@param name string
---@param value any
---@return parlua.Part
function Part.check(name, value)
  return Part.of(value) or Part.refuse(name) --[[@as parlua.Part]]
end

---Whether the two have one shape and one split.
---@param other parlua.Part
---@return boolean
function Part:is_laid_like(other)
  local shape, its = self.shape, other.shape
  for axis = 2, #shape do
    if shape[axis] ~= its[axis] then
      return false
    end
  end
  return #shape == #its and self.split.hash == other.split.hash
end

---An ordinary array of the whole shape that takes no memory. It checks arguments as one rank would.
---@return parlua.Array
function Part:stand_in()
  self.model = self.model or par.zeros({}, self.dtype, "cpu"):broadcast(self.shape)
  return self.model
end

---So many rows like the part's, of undefined contents.
---@param rows integer
---@param device string?
---@return parlua.Array
function Part:blank(rows, device)
  return blank({ rows, table.unpack(self.shape, 2) }, self.dtype, device or self.device)
end

---@return parlua.Piece[]
function Part:in_pieces()
  if self.pieces then
    return self.pieces
  end
  self.whole = self.whole or { { array = self.block, offset = 0, first = 1, last = self.count } }
  return self.whole
end

---@param row integer of the block
---@return parlua.Piece
function Part:piece_at(row)
  local pieces = self:in_pieces()
  local k = #pieces
  while pieces[k].first > row do
    k = k - 1
  end
  return pieces[k]
end

---@param piece parlua.Piece
---@param first integer
---@param last integer
---@return parlua.Array rows for reading
function Part.cut(piece, first, last)
  local array = piece.array
  first, last = first - piece.offset, last - piece.offset
  return first == 1 and last == #array and array or kinds.rows(array, first, last)
end

---Rows of the block, for reading.
---@param first integer
---@param last integer
---@return parlua.Array
function Part:rows(first, last)
  if self.block then
    return kinds.rows(self.block, first, last)
  end
  local found = {}
  for _, piece in ipairs(self.pieces) do
    if piece.first <= last and piece.last >= first then
      found[#found + 1] = Part.cut(piece, math.max(first, piece.first), math.min(last, piece.last))
    end
  end
  return found[2] and par.concat(found) or found[1]
end

---The shared piece, or else that with the most rows; and whether its array spans the block.
---@return parlua.Piece
---@return boolean
function Part:body()
  local body = self.pieces[1]
  for _, piece in ipairs(self.pieces) do
    local is_larger = piece.last - piece.first > body.last - body.first
    body = (piece.is_shared or is_larger and not body.is_shared) and piece or body
  end
  return body, body.offset <= 0 and body.offset + #body.array >= self.count
end

---Writes the pieces but one to their places.
---@param block parlua.Array
---@param body parlua.Piece
function Part:write_edges(block, body)
  for _, piece in ipairs(self.pieces) do
    if piece ~= body then
      kinds.put_rows(block, piece.first, piece.last, piece.array, piece.offset)
    end
  end
end

---@return parlua.Array block
function Part:settle()
  if self.block then
    return self.block
  end
  local body, spans = self:body()
  if spans and not self.is_borrowed then
    local block = body.array[{ { 1 - body.offset, self.count - body.offset } }]
    self:write_edges(block, body)
    self.block = block
  else
    local block = self:rows(1, self.count)
    self.block = self.pieces[2] and block or block:astype(self.dtype)
  end
  self.pieces = nil
  return self.block
end

return Part
