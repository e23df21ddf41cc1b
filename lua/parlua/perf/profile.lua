-- par.profile

local bandwidth = require "parlua.perf.bandwidth"
local compute = require "parlua.perf.compute"
local core = require "parlua.core"
local messages = require "parlua.perf.messages"
local report = require "parlua.perf.report"
local svg = require "parlua.perf.svg"
local timeline = require "parlua.perf.timeline"

local clock, sync, run = core.functions.clock, core.functions.sync, core.open_profiling().run

local MOST_ROWS = 30 -- that are printed or plotted
local ONLY_IN_TRACE = { region = true, stage = true, task = true } -- they include their kernels

---@param row parlua.ProfileRow
---@return string
local function place(row)
  return (row.rank and ("[%d] "):format(row.rank) or "") .. row.line
end

---@param row parlua.ProfileRow
---@return string
local function work(row)
  return row.call ~= "" and row.call ~= row.kind and ("%s (%s)"):format(row.kind, row.call)
    or row.kind
end

---@param self parlua.Profile
---@return string
local function text(self)
  local rows = { { "line", "work", "on", "calls", "time", "", "bytes", "of limit" } }
  for i = 1, math.min(#self, MOST_ROWS) do
    local row = self[i]
    rows[i + 1] = {
      place(row),
      work(row),
      row.device or "",
      tostring(row.count),
      report.time(row.seconds),
      report.bar(row.seconds / self[1].seconds),
      row.bytes > 0 and report.bytes(row.bytes) or "",
      row.share and report.percent(row.share) or "",
    }
  end
  local lines = { #self > 0 and report.table("<<<>><>>", rows) or "no kernel, copy or message" }
  if #self > MOST_ROWS then
    lines[#lines + 1] = ("and %d shorter rows"):format(#self - MOST_ROWS)
  end
  lines[#lines + 1] = report.time(self.seconds) .. " in all"
  local tasks = self.tasks
  if tasks then
    lines[#lines + 1] = ("%d tasks: work %s, critical path %s, parallelism %.1f"):format(
      tasks.count,
      report.time(tasks.work),
      report.time(tasks.critical_path),
      tasks.work / tasks.critical_path
    )
  end
  return table.concat(lines, "\n")
end

---@param self parlua.Profile
---@return string
local function plot(self)
  local bars = {}
  for i = 1, math.min(#self, MOST_ROWS) do
    local row = self[i]
    local share = row.share and (", %s of limit"):format(report.percent(row.share)) or ""
    bars[i] = {
      name = place(row) .. " " .. work(row) .. (row.device and " on " .. row.device or ""),
      length = row.seconds,
      note = report.time(row.seconds) .. share,
      group = row.device or row.kind,
    }
  end
  return svg.bars(report.time(self.seconds) .. " in all", bars)
end

local class = report.class("profile", text, { svg = plot, json = timeline }, {})

--- This process's profile, as plain tables.
---@param fn function
---@param ranks parlua.Communicator?
---@return table
local function take(fn, ranks)
  local seconds, rows, spans, tasks
  do
    sync()
    local _ = ranks and ranks:barrier()
    local _ <close> = messages.watch()
    local start = clock()
    rows, spans, tasks = run(function()
      compute({ fn() }, {})
      sync()
    end)
    seconds = clock() - start
  end
  for _, row in ipairs(rows) do
    row.rank = ranks and ranks.rank
    if row.device and row.kind ~= "transfer" and row.bytes > 0 and row.seconds > 0 then
      local is_measured, limit = pcall(bandwidth, row.device) -- the device may be too full for that
      row.share = is_measured and row.bytes / row.seconds / limit or nil
    end
  end
  return { rows = rows, spans = spans, tasks = tasks, seconds = seconds }
end

---@param fn function
---@param options parlua.ProfileOptions?
---@return parlua.Profile
return function(fn, options)
  if type(fn) ~= "function" then
    core.expected(fn, "profile", "a function")
  end
  core.check_options(options, "ranks")
  local ranks = options and options.ranks
  if ranks ~= nil and (getmetatable(ranks) or {}).__name ~= "parlua.communicator" then
    core.expected(ranks, "ranks", "a communicator, such as par.mpi.world")
  end
  local own = core.call(take, fn, ranks)
  local profile = { spans = {}, seconds = 0 }
  for _, part in ipairs(ranks and ranks:allgather(own) or { own }) do
    for _, row in ipairs(part.rows) do
      profile[#profile + 1] = not ONLY_IN_TRACE[row.kind] and row or nil
    end
    table.move(part.spans, 1, #part.spans, #profile.spans + 1, profile.spans)
    profile.seconds = math.max(profile.seconds, part.seconds)
    if part.tasks then
      local tasks = profile.tasks or { count = 0, work = 0, critical_path = 0 }
      profile.tasks = {
        count = tasks.count + part.tasks.count,
        work = tasks.work + part.tasks.work,
        critical_path = math.max(tasks.critical_path, part.tasks.critical_path),
      }
    end
  end
  table.sort(profile, function(a, b)
    return a.seconds > b.seconds
  end)
  return setmetatable(profile, class)
end
