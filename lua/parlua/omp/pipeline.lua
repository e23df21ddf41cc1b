-- omp.pipeline. A thread takes an item through all its stages, so that what passes between them
-- need not cross threads, expressions fuse across them, and as many items are in memory as there
-- are threads.

local core = require "parlua.core"
local dealer = require "parlua.omp.dealer"
local par = require "parlua"
local progress = require "parlua.omp.progress"

local omp = core.omp

---@param list any
---@param what string
---@return integer length
local function check_list(list, what)
  if type(list) ~= "table" then
    core.expected(list, what, "a list")
  end
  local count = 0
  for _ in next, list do
    count = count + 1
  end
  for i = 1, count do
    if rawget(list, i) == nil then
      core.raise(("%s: expected a list, got a table with no entry %d"):format(what, i))
    end
  end
  return count
end

local library = debug.getinfo(1, "S").source:match "^(.*)omp.pipeline%.lua$"

--- A C function or one of parlua's, such as `math.log` or `image.load`, would take the item and
--- its index for options.
---@param stage function
---@return function
local function adapt(stage)
  local info = debug.getinfo(stage, "S")
  if info.what ~= "C" and not (library and info.source:sub(1, #library) == library) then
    return stage
  end
  return function(value)
    return stage(value)
  end
end

--- Gives the value with its arrays computed, and on the device if one is named. Only the tables
--- that lead to a moved array are copied.
---@param value any
---@param device string?
---@param seen table<table, any>?
---@return any
local function settle(value, device, seen)
  if core.is_array(value) then
    return device and value.device ~= device and value:to(device) or value:eval()
  elseif type(value) ~= "table" or getmetatable(value) then
    return value
  end
  seen = seen or {}
  if seen[value] then
    return seen[value]
  end
  seen[value] = value
  local settled, has_moved = {}, false
  for key, field in next, value do
    settled[key] = settle(field, device, seen)
    has_moved = has_moved or (type(field) ~= "number" and not rawequal(settled[key], field))
  end
  seen[value] = has_moved and settled or value
  return seen[value]
end

---@param stages function[]
---@param item any
---@param index integer
---@param device string? where each stage finds its arrays
---@param home string? where the result goes
---@return any
local function process(stages, item, index, device, home)
  local stage = 1
  local function explain(message)
    if type(message) ~= "string" then
      return message
    end
    local name = type(item) == "string" and (" (%s)"):format(item) or ""
    return debug.traceback(
      ("%s\nin stage %d, with item %d%s"):format(message, stage, index, name),
      2
    )
  end
  local succeeds, result = xpcall(function()
    local value = device and settle(item, device) or item
    for number, fn in ipairs(stages) do
      stage = number
      if device and core.is_array(value) and value.device ~= device then
        value = value:to(device)
      end
      local start = par.clock()
      value = fn(value, item, index)
      core.note_stage(number, start)
    end
    return settle(value, home)
  end, explain)
  if not succeeds then
    error(result, 0)
  end
  return result
end

---@param items any[]
---@param functions function[]
---@param options parlua.PipelineOptions?
---@return any[]
return function(items, functions, options)
  local count = check_list(items, "items")
  local stages = {}
  for i = 1, math.max(check_list(functions, "stages"), 1) do
    if type(functions[i]) ~= "function" then
      core.expected(functions[i], "stage " .. i, "a function")
    end
    stages[i] = adapt(functions[i])
  end
  core.check_options(options, "threads", "devices", "progress")
  options = options or {}
  local threads = options.threads or math.min(omp.max_threads(), math.max(count, 1))
  local devices = options.devices ~= nil
    and check_list(options.devices, "devices")
    and options.devices
  local board = devices and dealer.new(devices)
  local home = board and par.device() or nil
  local bar = progress.new(count, options.progress)

  local _ <close> = setmetatable({}, {
    __close = function()
      progress.clear(bar)
    end,
  })
  local succeeds, parts = pcall(omp.parallel, function()
    local own = {}
    omp.loop(1, count, function(index)
      local deal = board and dealer.take(board, count - index)
      own[index] = process(stages, items[index], index, deal and deal.device or nil, home)
      if board and deal then
        dealer.finish(board, deal)
      end
      progress.advance(bar)
    end, { ordered = true, schedule = "dynamic" })
    return own
  end, { threads = threads })
  if not succeeds then
    -- A stage such as `image.load` fails on a thread where no line of the user's is running.
    local has_no_line = type(parts) == "string" and not parts:find "^[^\n]*:%d+: "
    local _ = has_no_line and core.raise(parts) or error(parts, 0)
  end

  local results = {}
  for _, part in ipairs(parts) do
    for index, result in next, part do
      results[index] = result
    end
  end
  return results
end
