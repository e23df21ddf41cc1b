-- lua5.4 conformance/run.lua: checks real files, and the filters against other libraries.
-- docs/building.md has the environment's variables. make passes DATA as CONFORMANCE_DATA.
local par = require "parlua"

local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

local data, only = setting "CONFORMANCE_DATA", setting "ONLY" or ""
if not data then
  io.stderr:write "conformance: expected DATA=folder, with pngsuite, orientation and photos in it\n"
  os.exit(2)
end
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

print(
  ("On %s. After each filter come its greatest differences from the peer."):format(par.device())
)
if ("files"):find(only) then
  require "conformance.files"(data, report)
end
local cases = {}
for _, case in ipairs((require "conformance.cases")) do
  cases[#cases + 1] = case.name:find(only) and case or nil
end
local photos = par.files(data .. "/photos/*.??g")
assert(#photos > 0, "expected some PNG or JPEG files in photos")
require "conformance.filters"(photos, cases, setting "QUICK" == "yes", report)
print(("%d passed, %d failed"):format(passed, failed))
os.exit(passed > 0 and failed == 0)
