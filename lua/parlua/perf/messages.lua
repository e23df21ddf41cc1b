-- Counts MPI's calls and puts them in a profile, by standing in for them meanwhile.

local core = require "parlua.core"

local clock, note = core.functions.clock, core.open_profiling().note

local messages = { count = 0 }

---@param ... any
---@return integer of the arrays and strings among the values
local function bytes_of(...)
  local bytes = 0
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    if type(value) == "string" then
      bytes = bytes + #value
    elseif core.is_array(value) then
      bytes = bytes + value.size * (tonumber(value.dtype:match "%d+") or 8) // 8
    end
  end
  return bytes
end

---@param call function
---@return function
local function timed(call)
  return function(...)
    messages.count = messages.count + 1
    local start = clock()
    local results = table.pack(call(...))
    -- Only the first argument after the communicator can be a message.
    local sent = select("#", ...) > 1 and bytes_of((select(2, ...))) or 0
    note("message", start, math.max(sent, bytes_of(table.unpack(results, 1, results.n))))
    return table.unpack(results, 1, results.n)
  end
end

---@return table to be closed when they need no more watching
function messages.watch()
  local has_mpi, mpi_core = pcall(require, "parlua.mpi_core")
  local originals = {}
  local requests = has_mpi and debug.getregistry()["parlua.request"].__index
  for _, functions in ipairs(has_mpi and { mpi_core.methods, mpi_core.mpi, requests } or {}) do
    originals[functions] = {}
    for name, call in pairs(functions) do
      if type(call) == "function" and debug.getinfo(call, "S").what == "C" and name ~= "wtime" then
        originals[functions][name], functions[name] = call, timed(call)
      end
    end
  end
  return setmetatable({}, {
    __close = function()
      for functions, calls in pairs(originals) do
        for name, call in pairs(calls) do
          functions[name] = call
        end
      end
    end,
  })
end

return messages
