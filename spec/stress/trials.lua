-- The account of a process's trials: which one is running, and which have failed.
local saboteur = require "saboteur"

local trials = {
  count = 0,
  failures = 0,
  scale = tonumber(os.getenv "PARLUA_TEST_SCALE") or 1,
  seed = tonumber(os.getenv "PARLUA_TEST_SEED") or 0,
}

local case_number, case_name, current = 0, "", ""
local reported = {}

--- Names what runs next. With `patience`, Ctrl-C comes after so many seconds.
function trials.begin(text, patience)
  trials.count = trials.count + 1
  current = case_name .. text
  saboteur.begin(case_number .. " " .. current, patience)
end

--- Each complaint is printed once a case.
function trials.fail(complaint)
  trials.failures = trials.failures + 1
  if not reported[complaint] then
    reported[complaint] = true
    io.stderr:write("FAILED: ", current, ": ", complaint, "\n")
  end
end

function trials.run_case(number, case)
  case_number, case_name, reported = number, case.name .. " ", {}
  math.randomseed(trials.seed, number)
  trials.begin "starting"
  local ok, message = xpcall(case.run, debug.traceback)
  if not ok then
    trials.fail(tostring(message))
  end
  case_number, case_name = 0, ""
end

--- Runs when the state closes, after every other finalizer.
function trials.finish(cases)
  saboteur.excuse() -- Lua runs no finalizer for what is made from here on
  for _, case in ipairs(cases) do
    trials.begin(case.name .. " while the state closes", 1)
    saboteur.attempt(case.at_close or os.time)
  end
  trials.begin "exiting"
end

return trials
