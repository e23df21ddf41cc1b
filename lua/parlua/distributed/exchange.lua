-- Moving rows between ranks. Each works out from the split alone what it must send and receive.
local Part = require "parlua.distributed.part"

local exchange = {}

---@class parlua.Move
---@field rank integer that holds the rows, or that wants them
---@field first integer of the holder's block
---@field last integer
---@field range integer which of the wanted ranges they are in

---@class parlua.Plan
---@field gets parlua.Move[] in the order of the wanted rows, this rank's own among them
---@field steps {give: parlua.Move?, get: integer?}[] the messages, in an order that cannot deadlock

---@alias parlua.Wants fun(rank: integer): integer[][] ranges of rows

---@param split parlua.Split
---@param holder integer
---@param range integer[]
---@return parlua.Move?
local function overlap(split, holder, range)
  local before = split.first[holder] - 1
  local first, last = math.max(range[1], before + 1), math.min(range[2], split.last[holder])
  return first <= last and { rank = holder, first = first - before, last = last - before } or nil
end

---@param team parlua.Team
---@param split parlua.Split
---@param wants parlua.Wants
---@return parlua.Plan
function exchange.plan(team, split, wants)
  local plan, gets_from = { gets = {}, steps = {} }, {}
  for number, range in ipairs(wants(team.rank)) do
    for _, holder in ipairs(split.holders) do
      local move = overlap(split, holder, range)
      if move then
        move.range, gets_from[holder] = number, gets_from[holder] or {}
        table.insert(plan.gets, move)
        table.insert(gets_from[holder], #plan.gets)
      end
    end
  end
  -- In each round every rank sends so far ahead, and receives from as far behind.
  for distance = 1, team.size - 1 do
    local ahead, gives = (team.rank + distance) % team.size, {}
    for _, range in ipairs(wants(ahead)) do
      local move = overlap(split, team.rank, range)
      if move then
        move.rank, gives[#gives + 1] = ahead, move
      end
    end
    local gets = gets_from[(team.rank - distance) % team.size] or {}
    for i = 1, math.max(#gives, #gets) do
      table.insert(plan.steps, { give = gives[i], get = gets[i] })
    end
  end
  return plan
end

---All that may fail, which comes before the ranks agree.
---@param part parlua.Part
---@param plan parlua.Plan
---@param into parlua.Array? for all the wanted rows
---@return parlua.Array[] incoming for each of the plan's `gets`
---@return parlua.Array[] outgoing for each of its steps
function exchange.prepare(part, plan, into)
  local incoming, outgoing, done = {}, {}, 0
  for i, move in ipairs(plan.gets) do
    local rows = move.last - move.first + 1
    local own = move.rank == part.team.rank and part:rows(move.first, move.last)
    if into then
      incoming[i], done = into[{ { done + 1, done + rows } }], done + rows
      if own then
        incoming[i]:assign(own.device == into.device and own or own:to(into.device))
      end
    else
      incoming[i] = own or part:blank(rows)
    end
  end
  for i, step in ipairs(plan.steps) do
    outgoing[i] = step.give and part:rows(step.give.first, step.give.last):eval()
  end
  return incoming, outgoing
end

---@param team parlua.Team
---@param plan parlua.Plan
---@param incoming parlua.Array[]
---@param outgoing parlua.Array[]
function exchange.run(team, plan, incoming, outgoing)
  local comm = team.own
  for i = 1, #plan.steps do
    local step = plan.steps[i]
    local give, get = step.give, plan.gets[step.get]
    if give and get then
      comm:sendrecv_into(outgoing[i], give.rank, incoming[step.get], get.rank)
    elseif give then
      comm:send_from(outgoing[i], give.rank)
    else
      comm:recv_into(incoming[step.get], get.rank)
    end
  end
end

---Gives each rank one range of rows, as a new array.
---@param name string
---@param part parlua.Part
---@param key string that tells this call from others
---@param range_of fun(rank: integer): integer, integer
---@param device string
---@return parlua.Array
function exchange.collect(name, part, key, range_of, device)
  local team = part.team
  local plan = part.split:recall(key, exchange.plan, team, part.split, function(rank)
    return { { range_of(rank) } }
  end)
  local rows, incoming, outgoing
  team:agree(name, part, function()
    part:settle():eval()
    local first, last = range_of(team.rank)
    rows = part:blank(last - first + 1, device)
    incoming, outgoing = exchange.prepare(part, plan, rows)
    return team.hashes[key]
  end)
  exchange.run(team, plan, incoming, outgoing)
  return rows
end

---@param name string
---@param part parlua.Part
---@param root integer? nil for every rank
---@return parlua.Array? whole
function exchange.gather(name, part, root)
  local whole = exchange.collect(name, part, "to " .. (root or "all"), function(rank)
    return 1, (root or rank) == rank and part.split.rows or 0
  end, part.device)
  return (root or part.team.rank) == part.team.rank and whole or nil
end

---Each rank wants its new rows that come before its old ones, and those that come after.
---@param team parlua.Team
---@param old parlua.Split
---@param new parlua.Split
---@return parlua.Plan
local function plan_realigning(team, old, new)
  return exchange.plan(team, old, function(rank)
    local first, last = new.first[rank], new.last[rank]
    return {
      { first, math.min(last, old.first[rank] - 1) },
      { math.max(first, old.last[rank] + 1), last },
    }
  end)
end

---The same values under another split, for reading. Rows that stay on their rank are not copied.
---@param name string
---@param part parlua.Part
---@param split parlua.Split
---@return parlua.Part
function exchange.align(name, part, split)
  local team, old = part.team, part.split
  if old.hash == split.hash then
    return part
  end
  local plan = old:recall(split.hash, plan_realigning, team, old, split)
  local incoming, outgoing
  team:agree(name, part, function()
    incoming, outgoing = exchange.prepare(part, plan)
    return split.hash
  end)
  exchange.run(team, plan, incoming, outgoing)

  local pieces, before = {}, split.first[team.rank] - 1
  local function add(array, offset, first, last)
    first, last = math.max(first, 1), math.min(last, split.last[team.rank] - before)
    if first <= last then
      table.insert(pieces, { array = array, offset = offset, first = first, last = last })
      pieces[#pieces].is_shared = array == part.block
    end
  end
  for i, move in ipairs(plan.gets) do
    local shift = old.first[move.rank] - 1 - before
    add(incoming[i], shift + move.first - 1, shift + move.first, shift + move.last)
  end
  local shift = old.first[team.rank] - 1 - before
  for _, piece in ipairs(part:in_pieces()) do
    add(piece.array, shift + piece.offset, shift + piece.first, shift + piece.last)
  end
  table.sort(pieces, function(a, b)
    return a.first < b.first
  end)
  local aligned = pieces[1] and Part.new(team, split, nil, pieces)
    or Part.new(team, split, part:blank(0))
  aligned.is_borrowed = true
  return aligned
end

return exchange
