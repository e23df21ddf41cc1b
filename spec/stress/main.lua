-- main.lua KIND lists the parts of spec/stress/KIND.lua. main.lua KIND PART FIRST runs the part's
-- cases from that one on. tools/run-stress starts both.
local name, part, first = ...
local trials = require "spec.stress.trials"

-- Made before parlua loads, so that this finalizer runs after all of parlua's.
local at_close = setmetatable({}, {
  __gc = function(self)
    return self.action and self.action()
  end,
})

local kind = require("spec.stress." .. name)
if not part then
  return print(table.concat(kind.parts, "\n"))
end

local cases = kind.cases(part)
for number = tonumber(first), #cases do
  if cases[number].name:find(os.getenv "STRESS_CASE" or "") then
    trials.run_case(number, cases[number])
    at_close[#at_close + 1] = cases[number]
  end
end
io.stderr:write(("tried %d times in %d cases\n"):format(trials.count, #at_close))

function at_close.action()
  trials.finish(at_close)
end
trials.begin "closing the Lua state"
os.exit(trials.failures == 0, true)
