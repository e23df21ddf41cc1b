-- What the reports share: their text, and saving them.

local core = require "parlua.core"

local write_file = core.open_profiling().write_file

local report = {}

---@type table<function, string> the class of each method, for par.help
report.owners = {}

local BAR_WIDTH = 20
local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

---@param share number from 0 to 1
---@return string
function report.bar(share)
  local eighths = share > 0 and math.floor(math.min(share, 1) * BAR_WIDTH * 8 + 0.5) or 0
  return ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
end

--- Three digits, with the unit that suits them.
---@param value number
---@param units string[] each 1,000 times the one before
---@return string
local function scaled(value, units)
  local unit = 1
  while value >= 999.5 and units[unit + 1] do
    value, unit = value / 1000, unit + 1
  end
  return (value < 999.5 and "%.3g%s" or "%.0f%s"):format(value, units[unit])
end

---@param seconds number
---@return string
function report.time(seconds)
  return scaled(seconds * 1e9, { " ns", " µs", " ms", " s" })
end

---@param bytes number
---@return string
function report.bytes(bytes)
  return scaled(bytes, { " B", " kB", " MB", " GB", " TB" })
end

---@param count number
---@return string
function report.count(count)
  return scaled(count, { "", " k", " M", " G", " T" })
end

---@param share number
---@return string
function report.percent(share)
  return ("%.0f%%"):format(100 * share)
end

--- Lines of columns. `alignment` has a `<` or `>` for each.
---@param alignment string
---@param rows string[][]
---@return string
function report.table(alignment, rows)
  local function width(text)
    return utf8.len(text) or #text
  end
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, width(cell))
    end
  end
  for number, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      local padding = (" "):rep(widths[i] - width(cell))
      cells[i] = alignment:sub(i, i) == ">" and padding .. cell or cell .. padding
    end
    lines[number] = table.concat(cells, "  "):gsub(" +$", "")
  end
  return table.concat(lines, "\n")
end

--- Makes the metatable of one kind of report, with `save` among its methods.
---@param name string
---@param text fun(report: any): string
---@param formats table<string, fun(report: any): string> by the file's ending
---@param methods table<string, function>
---@return table
function report.class(name, text, formats, methods)
  local class = { __name = "parlua." .. name, __index = {} }
  function class.__tostring(self)
    return getmetatable(self) == class and text(self) or core.expected(self, "tostring", "a report")
  end
  local endings = formats.json and ".svg or .json" or ".svg"
  function methods.save(self, path)
    local ending = type(path) == "string" and path:lower():match "%.(%w+)$" or ""
    if not formats[ending] then
      core.expected(path, "save", "a path that ends in " .. endings)
    end
    write_file(path, formats[ending](self))
  end
  for key, method in pairs(methods) do
    class.__index[key] = function(self, ...)
      if getmetatable(self) ~= class then
        core.expected(self, key, ("a report before the colon, as in report:%s(...)"):format(key))
      end
      return method(self, ...)
    end
    report.owners[class.__index[key]] = class.__name
  end
  return class
end

---@param value any
---@param what string
---@param most number
---@return number
function report.check_positive(value, what, most)
  if type(value) ~= "number" or not (value > 0 and value <= most) then
    core.expected(value, what, "a number above 0")
  end
  return value
end

--- A copy of a list of positive numbers, which must have `fewest` that differ.
---@param list any
---@param what string
---@param fewest integer
---@return number[]
function report.check_sizes(list, what, fewest)
  list = core.is_array(list) and list:totable() or list
  local sizes, seen = {}, {}
  for _, size in ipairs(type(list) == "table" and list or {}) do
    if not seen[report.check_positive(size, what, 2 ^ 63)] then
      sizes[#sizes + 1], seen[size] = math.tointeger(size) or size, true
    end
  end
  if #sizes < fewest then
    core.expected(list, what, ("a list of %d or more different numbers"):format(fewest))
  end
  table.sort(sizes)
  return sizes
end

return report
