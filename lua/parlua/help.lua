-- par.help: prints the manual's entry for a function, an object, a module or a name.
local core = require "parlua.core"
local manual = require "parlua.manual"
local report = require "parlua.perf.report"

local help = {}

local entries = manual.read()

---@param entry parlua.manual.Entry
---@return any value what a module or its function is, if that module is loaded
local function value_of(entry)
  local module = package.loaded[(entry.owner or entry.name):gsub("^par", "parlua")]
  if type(module) == "table" and entry.key then
    return rawget(module, entry.key)
  end
  return module
end

---@param test fun(entry: parlua.manual.Entry): any
---@return parlua.manual.Entry[]
local function search(test)
  local found = {}
  for _, entry in ipairs(entries) do
    found[#found + 1] = test(entry) and entry or nil
  end
  return found
end

---@param entry parlua.manual.Entry
---@param test fun(name: string): boolean
---@return boolean
local function has_field(entry, test)
  for _, field in ipairs(entry.field) do
    if test((field.name:gsub("%?$", ""))) then
      return true
    end
  end
  return false
end

---@param name string
---@return parlua.manual.Entry[]
local function find_name(name)
  local exact = entries[name] or entries["par." .. name] or entries[name:gsub("%.", ":")]
  local found = exact and { exact }
    or search(function(entry)
      return not entry.same_as and (entry.key == name or entry.name:lower() == name:lower())
    end)
  return found[1] and found
    or search(function(entry)
      return has_field(entry, function(field)
        return field == name
      end)
    end)
end

---@param x any
---@return parlua.manual.Entry[]
local function find(x)
  if type(x) == "string" then
    return find_name(x)
  end
  local metatable = getmetatable(x)
  local class = type(metatable) == "table" and metatable.__name or report.owners[x]
  local objects = manual.objects()
  return {
    search(function(entry)
      return rawequal(value_of(entry), x)
        or rawequal((objects[entry.owner] or {})[entry.key], x)
        or (entry.class and entry.class:lower() == class)
    end)[1],
  }
end

---@param text string
---@param indent string
---@return string text in lines of at most 100 columns, where it has spaces enough
local function wrap(text, indent)
  local start = 1
  return (
    text:gsub(" ()(%S+)()", function(first, word, after)
      if after - start > 100 then
        start = first - #indent
        return "\n" .. indent .. word
      end
    end)
  )
end

---@param owner parlua.manual.Entry
---@return string
local function list_members(owner)
  local names = {}
  for _, entry in ipairs(entries) do
    names[#names + 1] = entry.owner == owner.name and entry.key or nil
  end
  local heading = owner.kind == "object" and "Methods of " or "In "
  return #names > 0 and wrap(heading .. owner.name .. ": " .. table.concat(names, " "), "  ") or ""
end

---@param entry parlua.manual.Entry
---@return string
local function list_values(entry)
  local rows = {}
  for i, value in ipairs(manual.values(entry)) do
    local row = ("  %s: %s"):format(value.name, manual.short(value.type))
    rows[i] = wrap(value.text == "" and row or row .. " -- " .. value.text, "      ")
  end
  return table.concat(rows, "\n")
end

---@param entry parlua.manual.Entry
---@return string
local function describe(entry)
  entry = entries[entry.same_as] or entry
  local text = table.concat(entry.lines, "\n"):gsub("```lua\n(.-)\n```", function(example)
    return "    " .. example:gsub("\n", "\n    ")
  end)
  local parts = { manual.signature(entry) .. "\n" .. list_values(entry), text }
  parts[#parts + 1] = manual.relation(entry)
  -- A table of options means nothing without its fields.
  for _, parameter in ipairs(entry.param) do
    local record = entries[manual.short(parameter.type):match "^[%w_]*"]
    while record and record.kind == "record" do
      parts[#parts + 1] = record.name .. "\n" .. list_values(record)
      record = entries[manual.short(record.type)]
    end
  end
  parts[#parts + 1] = list_members(entry)
  return (table.concat(parts, "\n\n"):gsub("\n\n\n+", "\n\n"):gsub("\n+$", ""))
end

---@return string
local function index()
  local parts = { 'par.help(x) describes a function, an object, a module or a name, as in "sum".' }
  for _, entry in ipairs(entries) do
    local members = list_members(entry)
    parts[#parts + 1] = members ~= "" and members or nil
  end
  return table.concat(parts, "\n\n")
end

---@param x? any
---@return string? text nil where the manual has no entry
function help.text(x)
  if x == nil then
    return index()
  end
  local texts = {}
  for i, entry in ipairs(find(x)) do
    texts[i] = describe(entry)
  end
  return texts[1] and table.concat(texts, "\n\n")
end

---@param x? any
function help.show(x)
  local text = help.text(x)
  if not text then
    local got = type(x) == "string" and ("%q"):format(x) or "another " .. type(x)
    local message = "help: expected one of parlua's functions, objects, modules or names, got %s"
    core.raise(message:format(got) .. "; par.help() lists them")
  end
  print(text)
end

return help
