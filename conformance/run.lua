-- lua5.4 conformance/run.lua: checks real files, arrays and filters against other libraries.
-- docs/building.md has the environment's variables. make passes DATA as CONFORMANCE_DATA.
local par = require "parlua"

local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

local data, only = setting "CONFORMANCE_DATA", setting "ONLY" or ""
local is_quick = setting "QUICK" == "yes"
par.use(setting "DEVICE" or par.device())

local MOST_SHOWN = 6
local passed, failed, since = 0, 0, par.clock()

local function report(name, count, faults, note)
  if count == 0 then
    count, faults = 1, { "found nothing to check" }
  end
  local line = "%-24s %3d of %3d %5.1f s  %s"
  print(line:format(name, count - #faults, count, par.clock() - since, note or ""))
  for i = 1, math.min(#faults, MOST_SHOWN) do
    print("  FAILED " .. faults[i])
  end
  io.stdout:flush()
  passed, failed, since = passed + count - #faults, failed + #faults, par.clock()
end

local function chosen(cases)
  local kept = {}
  for _, case in ipairs(cases) do
    kept[#kept + 1] = case.name:find(only) and case or nil
  end
  return kept
end

local function check_pictures()
  print "After each filter come its greatest differences from the peer."
  if ("files"):find(only) then
    require "conformance.files"(data, report)
  end
  local photos = par.files(data .. "/photos/*.??g")
  assert(#photos > 0, "expected some PNG or JPEG files in photos")
  require "conformance.filters"(photos, chosen(require "conformance.cases"), is_quick, report)
end

print(("On %s."):format(par.device()))
local first, last = (setting "SEEDS" or is_quick and "1-2" or "1-66"):match "^(%d+)%-?(%d*)$"
local seeds = { assert(tonumber(first), "SEEDS: expected a number, or a range such as 1-500") }
seeds[2] = tonumber(last) or seeds[1]
require "conformance.arrays"(chosen(require "conformance.operations"), seeds, is_quick, report)
if data then
  check_pictures()
else
  print "Files and filters are left out: they need DATA=folder, with pictures in it."
end
print(("%d passed, %d failed"):format(passed, failed))
os.exit(passed > 0 and failed == 0)
