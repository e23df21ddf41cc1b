-- The rows around a block that a window reaches, and the strip that they arrive in.
local core = require "parlua.core"
local exchange = require "parlua.distributed.exchange"
local kinds = core.open_kinds()

local halos = {}

-- A block of fewer rows than so many reaches is cheaper to copy than to patch.
local SHORT <const> = 16
-- A strip of up to so many elements is kept for the next step: making it costs more than using it.
local KEPT <const> = 1 << 15

---@class parlua.HaloPlan: parlua.Plan
---@field above integer how many rows of halo there are
---@field below integer
---@field is_patched boolean the block's edges are computed apart from it, in a strip
---@field top integer how many of the block's first rows need the halo
---@field bottom integer and of its last
---@field strips table<integer, parlua.Strip> by the input's place among the arguments

---The halo above, twice the top and twice the bottom of the block, and the halo below.
---@class parlua.Strip
---@field array parlua.Array
---@field hash integer of the parts that it serves
---@field device string
---@field incoming parlua.Array[] its views, as exchange.run takes them
---@field outgoing parlua.Array[]
---@field offsets integer[] for each of the plan's `gets`, from its holder's rows to the strip's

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
---@return parlua.HaloPlan
local function make_plan(part, reach, wraps)
  local plan = exchange.plan(part.team, part.split, function(rank)
    return halo_ranges(part.split, rank, reach, wraps)
  end)
  ---@cast plan parlua.HaloPlan
  plan.above, plan.below, plan.strips = 0, 0, {}
  for _, move in ipairs(plan.gets) do
    local side = move.range <= 2 and "above" or "below"
    plan[side] = plan[side] + move.last - move.first + 1
  end
  plan.top, plan.bottom = plan.above > 0 and reach or 0, plan.below > 0 and reach or 0
  plan.is_patched = plan.gets[1] ~= nil and part.count >= SHORT * reach
  return plan
end

---@param part parlua.Part
---@param reach integer
---@param wraps boolean
---@return parlua.HaloPlan
function halos.plan(part, reach, wraps)
  return part.split:recall(2 * reach + (wraps and 1 or 0), make_plan, part, reach, wraps)
end

---From the block's last rows to their places in a strip.
---@param part parlua.Part
---@param plan parlua.HaloPlan
---@return integer
function halos.bottom_offset(part, plan)
  return plan.above + 2 * (plan.top + plan.bottom) - part.count
end

---@param part parlua.Part
---@param plan parlua.HaloPlan
---@return parlua.Strip
local function make_strip(part, plan)
  local own = 2 * (plan.top + plan.bottom)
  local array, incoming, outgoing, offsets = part:blank(plan.above + own + plan.below), {}, {}, {}
  local done = 0
  for i, move in ipairs(plan.gets) do
    offsets[i] = done + (move.range <= 2 and 0 or own) + 1 - move.first
    incoming[i] = kinds.rows(array, offsets[i] + move.first, offsets[i] + move.last)
    done = done + #incoming[i]
  end
  for i, step in ipairs(plan.steps) do
    local give = step.give
    if give then
      local offset = give.last <= plan.top and plan.above or halos.bottom_offset(part, plan)
      outgoing[i] = kinds.rows(array, offset + give.first, offset + give.last)
    end
  end
  local strip = { array = array, incoming = incoming, outgoing = outgoing, offsets = offsets }
  strip.hash, strip.device = part.team.hash_of(part), part.device
  return strip
end

---Gives a strip with all the rows that this rank has itself.
---@param part parlua.Part which has a block
---@param plan parlua.HaloPlan
---@param place integer of the input
---@param whole parlua.Array? the input, if every rank has all of it
---@return parlua.Strip
function halos.fill_strip(part, plan, place, whole)
  local strip, block = plan.strips[place], part.block
  if not (strip and strip.hash == part.team.hash_of(part) and strip.device == part.device) then
    strip = make_strip(part, plan)
    plan.strips[place] = strip.array.size <= KEPT and strip or nil
  end
  local array, above, middle = strip.array, plan.above, plan.above + 2 * plan.top
  if plan.top > 0 then
    kinds.put_rows(array, above + 1, middle, block, above)
  end
  if plan.bottom > 0 then
    local offset = halos.bottom_offset(part, plan)
    kinds.put_rows(array, middle + 1, offset + part.count, block, offset)
  end
  for i = 1, #plan.gets do
    local move, offset = plan.gets[i], strip.offsets[i]
    if whole or move.rank == part.team.rank then
      local before = whole and part.split.first[move.rank] - 1 or 0
      kinds.put_rows(
        array,
        offset + move.first,
        offset + move.last,
        whole or block,
        offset - before
      )
    end
  end
  return strip
end

---Without a strip: the halos as arrays of their own, as exchange.prepare gives them.
---@param part parlua.Part
---@param plan parlua.HaloPlan
---@param whole parlua.Array? the input, if every rank has all of it
---@return {incoming: parlua.Array[], outgoing: parlua.Array[]?}
function halos.apart(part, plan, whole)
  local incoming, outgoing = {}, nil
  if whole then
    for i, move in ipairs(plan.gets) do
      local before = part.split.first[move.rank] - 1
      incoming[i] = kinds.rows(whole, before + move.first, before + move.last)
    end
  else
    incoming, outgoing = exchange.prepare(part, plan)
  end
  return { incoming = incoming, outgoing = outgoing }
end

return halos
