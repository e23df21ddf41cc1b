-- Runs each of the manual's examples, and each scenario, again and again with another allocation
-- failing. A run ends in an error that speaks of memory, or gives what it gives otherwise.
local examples = require "spec.stress.examples"
local par = require "parlua"
local saboteur = require "saboteur"
local scenarios = require "spec.stress.scenarios"
local trials = require "spec.stress.trials"

local starve = { parts = {} }

-- What is done at first use can fail in only one way a process, so there are two for each subject.
local EXTENTS = { all = { "all", "once" }, site = { "site" } }

-- These take too long, or leave messages behind when they stop halfway. Scenarios stand in.
local UNFIT =
  { perf = true, mpi = true, distributed = true, ["par.time"] = true, ["par.help"] = true }

local subjects = {}
for name in pairs(scenarios) do
  subjects[#subjects + 1] = (examples.has_mpi or name ~= "messages") and name or nil
end
table.sort(subjects)
for _, page in ipairs(examples.pages()) do
  subjects[#subjects + 1] = not UNFIT[page] and page or nil
end
for _, subject in ipairs(subjects) do
  table.insert(starve.parts, subject .. "-all")
  table.insert(starve.parts, subject .. "-site")
end

local function bytes_in_use()
  collectgarbage()
  par.trim()
  return par.stats().bytes_in_use
end

local function speaks_of_memory(text)
  -- The second is what Lua says when it cannot grow a stack.
  return text:find "[Mm]emory" or text:find "stack overflow"
end

local function run_freely(prepare)
  local action, check = prepare()
  local output = action()
  local _ = check and check(true)
  return output
end

-- `prepare` gives the function to starve, which may give a text, and perhaps a later check.
local function exhaust(prepare, extents)
  local outputs = {}
  for _, extent in ipairs(extents) do
    saboteur.reset(12 * trials.scale)
    for run = 1, math.huge do
      local name = ("with failure %d (%s)"):format(run, extent)
      trials.begin(name)
      local action, check = prepare()
      par.trim()
      local has_failed, ok, result = saboteur.starve(extent, action)
      if not ok and not (has_failed and speaks_of_memory(tostring(result))) then
        trials.fail(tostring(result):sub(1, 300))
      elseif ok and result and not speaks_of_memory(result) then
        outputs[result] = name
      end
      local is_sound, complaint = pcall(check or type, ok)
      if not is_sound then
        trials.fail("afterwards, " .. tostring(complaint))
      end
      if not has_failed then
        break
      end
    end
  end
  trials.begin "with no failure"
  local expected = run_freely(prepare)
  for output, name in pairs(expected == run_freely(prepare) and outputs or {}) do
    if output ~= expected then
      trials.fail(
        ("%s it gave\n%s\nand not\n%s"):format(name, output:sub(1, 300), expected:sub(1, 300))
      )
    end
  end
end

local function from_example(entry)
  local printed
  local function note(...)
    for i = 1, select("#", ...) do
      printed[#printed + 1] = tostring((select(i, ...)))
    end
  end
  -- A thread may not change its copy of the list.
  local example =
    examples.load(entry.code, { print = not entry.code:find "  print" and note or nil })
  local is_steady = not (
    entry.code:find "clock"
    or entry.code:find "time"
    or entry.code:find "stats"
  )
  return function()
    printed = {}
    par.use "cpu"
    return function()
      example()
      return is_steady and table.concat(printed, "\n") or nil
    end
  end
end

function starve.cases(part)
  local subject, extent = part:match "^(.*)%-(%a+)$"
  local cases = {}
  local function add(name, prepare)
    local function run()
      local before = bytes_in_use()
      exhaust(prepare, EXTENTS[extent])
      if bytes_in_use() > before then
        trials.fail(("%d bytes of arrays are never freed"):format(bytes_in_use() - before))
      end
    end
    cases[#cases + 1] = { name = name, run = run }
  end
  if scenarios[subject] then
    for _, scenario in ipairs(scenarios[subject]) do
      add(table.unpack(scenario))
    end
    return cases
  end
  for _, entry in ipairs(examples.of(subject)) do
    local _ = entry.code:find "jpg" and examples.write_photo()
    local _ = UNFIT[entry.name] or add(entry.name, from_example(entry))
  end
  return cases
end

return starve
