-- The ranks that share distributed arrays. Before any of them waits for data, they agree that all
-- have come to the same call and that none has failed.
local core = require "parlua.core"

---@class parlua.Team
---@field comm parlua.Communicator the user's
---@field own any a duplicate, so that the user's messages never meet these
---@field rank integer
---@field size integer
---@field latest parlua.Team? the last to agree, which par.time asks when to stop
local Team = {}
Team.__index = Team

local teams = setmetatable({}, { __mode = "k" })

---The first call for a communicator is collective.
---@param comm any
---@return parlua.Team
function Team.of(comm)
  teams[comm] = teams[comm]
    or setmetatable({ comm = comm, own = comm:dup(), rank = comm.rank, size = comm.size }, Team)
  return teams[comm]
end

---@param hash integer
---@param number integer
---@return integer
function Team.mix(hash, number)
  hash = ((hash ~ number) + 1) * 0x9E3779B97F4A7C15
  return hash ~ hash >> 29
end
local mix = Team.mix

local hashes = setmetatable({}, {
  __index = function(known, text)
    local hash = 0
    for i = 1, #text do
      hash = mix(hash, text:byte(i))
    end
    known[text] = hash
    return hash
  end,
})

Team.hashes = hashes

---@param part parlua.Part
---@return integer
function Team.hash_of(part)
  local hash = part.hash
  if not hash then
    hash = mix(hashes[part.dtype], part.split.hash)
    for i = 2, #part.shape do
      hash = mix(hash, part.shape[i])
    end
    part.hash = hash
  end
  return hash
end

---@param name string
---@param part parlua.Part?
---@param hash integer
---@param failure any
function Team:raise_dispute(name, part, hash, failure)
  local call = part and ("%s of %s {%s}"):format(name, part.dtype, table.concat(part.shape, ", "))
  local reports = self.own:allgather {
    call = call or name,
    hash = hash,
    failure = failure ~= nil and tostring(failure) or nil,
  }
  local is_shared = true
  for _, report in ipairs(reports) do
    is_shared = is_shared and report.failure == reports[1].failure
  end
  for k, report in ipairs(reports) do
    if report.failure then
      error(is_shared and failure or ("%s (on rank %d)"):format(report.failure, k - 1), 0)
    end
  end
  for k, report in ipairs(reports) do
    if report.hash ~= reports[1].hash then
      local other = report.call == reports[1].call and "with other arguments" or report.call
      local text = "expected every rank to make the same call, got %s on rank 0, and %s on rank %d"
      core.raise(text:format(reports[1].call, other, k - 1))
    end
  end
end

local BITS <const> = 30
local MASK, FAILED, WISH = (1 << BITS) - 1, 1 << 2 * BITS, 2 << 2 * BITS

---Calls `work`, which must not communicate. If it fails on any rank, or the ranks differ in what
---they do, all of them raise. One `bor` tells, as equal hashes share no bit with their complements.
---@param name string
---@param part parlua.Part? the array that the call is about
---@param work fun(): integer?, boolean? gives what else must be the same, and a wish
---@return boolean is_wished by any rank
function Team:agree(name, part, work)
  if self.size == 1 then
    return select(2, work()) or false
  end
  Team.latest = self
  local ok, detail, wishes = pcall(work)
  local hash = ok and mix(mix(hashes[name], detail or 0), part and Team.hash_of(part) or 0) & MASK
    or 0
  local vote = hash | (hash ~ MASK) << BITS | (ok and 0 or FAILED) | (wishes and WISH or 0)
  local all = self.own:allreduce(vote, "bor")
  if all & FAILED ~= 0 or all & all >> BITS & MASK ~= 0 then
    self:raise_dispute(name, part, hash, not ok and (detail or "an error") or nil)
  end
  return all & WISH ~= 0
end

return Team
