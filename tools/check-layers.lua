-- lua5.4 tools/check-layers.lua FILE...: checks the files of csrc against the table of folders in
-- docs/architecture.md. A folder includes only those that its row names, which all stand above it.
local TABLE = "docs/architecture.md"
local OUTSIDE = { lua = "Lua", lauxlib = "Lua", lualib = "Lua", parlua = "parlua.h" }

local is_sound = true
local function complain(format, ...)
  io.stderr:write(format:format(...), "\n")
  is_sound = false
end

---@type table<string, table<string, boolean>>
local may_use = {}
for line in io.lines(TABLE) do
  local folder, uses = line:match "^| `csrc/(%w+)` |.*| (.-) |$"
  if folder then
    local allowed = { [folder] = true }
    for name in uses:gmatch "[%w.]+" do
      if not (may_use[name] or name == "libc" or name == "Lua" or name == "parlua.h") then
        complain("%s: %s uses %s, which does not stand above it", TABLE, folder, name)
      end
      allowed[name] = true
    end
    may_use[folder] = allowed
  end
end

for _, path in ipairs(arg) do
  local folder, number = path:match "^csrc/(%w+)/", 0
  for line in io.lines(path) do
    number = number + 1
    local used = line:match '^#include "([^/"]+)/'
      or line:match '^#embed "([^/"]+)/'
      or OUTSIDE[line:match '^#include [<"](%w+)%.h']
    if used and not (may_use[folder] or {})[used] then
      complain("%s:%d: %s may not use %s; see %s", path, number, folder, used, TABLE)
    end
  end
end
os.exit(is_sound)
