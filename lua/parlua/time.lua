-- par.time

local compute = require "parlua.perf.compute"
local core = require "parlua.core"
local messages = require "parlua.perf.messages"

local clock, stats, sync = core.functions.clock, core.functions.stats, core.functions.sync

local ENOUGH_SECONDS, FEWEST_RUNS, MOST_RUNS = 0.2, 3, 1000
local RUNS_WITH_MESSAGES = 15 -- by the clock, a rank might stop while another still waits for it

---@param fn function
---@param setup function?
---@return number seconds
local function run_once(fn, setup)
  if setup then
    setup()
  end
  sync()
  local seen, start = {}, clock()
  compute({ fn() }, seen)
  sync()
  return clock() - start
end

--- Runs `fn` for the first time, which compiles its kernels.
---@param fn function
---@return parlua.Team? team the ranks with which it works on distributed arrays
---@return boolean calls_mpi
local function warm_up(fn)
  local had_mpi, calls = package.loaded["parlua.mpi_core"], messages.count
  local _ <close> = had_mpi and messages.watch()
  local before, teams = stats().expressions, package.loaded["parlua.distributed.team"] or {}
  teams.latest = nil
  if not compute({ fn() }, {}) and stats().expressions > before and core.ends_idle() then
    core.raise("time: the function built an expression and dropped it, so it never ran; return it")
  end
  return (package.loaded["parlua.distributed.team"] or teams).latest,
    messages.count > calls or package.loaded["parlua.mpi_core"] ~= had_mpi
end

---@param fn function
---@param options {setup: function?}?
---@return number seconds
local function time(fn, options)
  if type(fn) ~= "function" then
    core.raise("time: expected a function, got " .. core.describe(fn))
  end
  core.check_options(options, "setup")
  local setup = options and options.setup
  if setup ~= nil and type(setup) ~= "function" then
    core.raise("setup: expected a function, got " .. core.describe(setup))
  elseif setup then
    setup()
  end
  local team, calls_mpi = warm_up(fn)
  local times, deadline = {}, clock() + ENOUGH_SECONDS
  repeat
    times[#times + 1] = run_once(fn, setup)
    local is_enough = #times >= MOST_RUNS or #times >= FEWEST_RUNS and clock() >= deadline
    if team then
      is_enough = team.own:allreduce(is_enough, "lor") -- or some would wait for another run
    elseif calls_mpi then
      is_enough = #times == RUNS_WITH_MESSAGES
    end
  until is_enough
  table.sort(times)
  return times[(#times + 1) // 2]
end

-- After a yield, the time would be that of other coroutines.
---@param fn function
---@param options {setup: function?}?
---@return number seconds
return function(fn, options)
  return (core.call(time, fn, options))
end
