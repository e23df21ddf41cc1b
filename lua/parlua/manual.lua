-- Reads the LuaCATS files in meta/, the one source of the annotations, the help and the reference.

---@class (exact) parlua.manual.Value
---@field name string
---@field type string
---@field text string

---@class parlua.manual.Entry
---@field name string as users write it: `par.zeros`, `par.image.load`, `Array:reshape`, `Array`
---@field kind "function"|"value"|"module"|"object"|"record"|"alias"
---@field page string the meta file that it is in
---@field lines string[] the description, in Markdown
---@field param parlua.manual.Value[]
---@field return parlua.manual.Value[]
---@field field parlua.manual.Value[]
---@field owner? string the module or object that it belongs to
---@field key? string its name there
---@field class? string its LuaCATS name, if it is a type
---@field type? string what a value or alias is, or the class that a record extends
---@field arguments? string
---@field same_as? string the function that a method is
---@field method? string the method that a function also is

local manual = {}

manual.pages = {
  "parlua",
  "array",
  "matrices",
  "random",
  "sorting",
  "loops",
  "scans",
  "selection",
  "atomic",
  "omp",
  "cuda",
  "image",
  "filters",
  "levels",
  "geometry",
  "mpi",
  "perf",
  "distributed",
}

---Splits off a LuaCATS type, which has spaces only within brackets or beside `|` and `:`.
---@param text string
---@return string type
---@return string rest
local function split_type(text)
  local at = 1
  while true do
    at = text:match("^%b()()", at)
      or text:match("^%b{}()", at)
      or text:match("^%b<>()", at)
      or text:match("^%b[]()", at)
      or text:match('^%b""()', at)
      or text:match("^ *[|:] *()", at)
      or text:match("^%S()", at)
      or -at
    if at < 0 then
      return text:sub(1, -at - 1), text:match("^[ #]*(.*)", -at)
    end
  end
end

---@param entry parlua.manual.Entry
---@param tag string
---@param text string
---@return parlua.manual.Value? added
local function read_tag(entry, tag, text)
  if tag == "param" or tag == "field" then
    local name, rest = split_type(text)
    local type, description = split_type(rest)
    table.insert(entry[tag], { name = name, type = type, text = description })
    return entry[tag][#entry[tag]]
  elseif tag == "return" then
    local type, description = split_type(text)
    table.insert(entry[tag], { name = "returns", type = type, text = description })
    return entry[tag][#entry[tag]]
  elseif tag == "class" or tag == "alias" then
    entry.class, entry.type = text:gsub("^%b() ", ""):match "^([%w_.]+):? *(.*)"
    entry.kind, entry.name = tag == "class" and "record" or "alias", entry.class:match "[^.]*$"
  elseif tag == "type" then
    entry.type = text
  end
end

---@param comment string[] the lines of a doc comment, without their dashes
---@param page string
---@return parlua.manual.Entry
local function read_comment(comment, page)
  local entry = { page = page, lines = {}, param = {}, ["return"] = {}, field = {} }
  local last -- the tag that a plain line goes on with
  for _, line in ipairs(comment) do
    local tag, text = line:match "^@(%a+) *(.*)"
    if tag then
      last = read_tag(entry, tag, text)
    elseif line:find "^|" and entry.kind == "alias" then
      entry.type = (entry.type .. "|" .. split_type(line:match "^| *(.*)")):gsub("^|", "")
    elseif last then
      last.text = last.text .. " " .. line:match "^ *(.*)"
    else
      table.insert(entry.lines, line)
    end
  end
  return entry
end

---Names an entry after the line of code that follows its comment.
---@param entry parlua.manual.Entry
---@param code string
local function read_declaration(entry, code)
  local function public(variable)
    for _, page in ipairs(manual.pages) do
      if variable == page then
        return "par." .. variable
      end
    end
    return variable
  end
  local variable = code:match "^local ([%w_]+) = {}"
  if variable and entry.class then
    entry.name, entry.kind = public(variable), variable:find "^%u" and "object" or "module"
    return
  end
  local owner, mark, key, rest = code:gsub("^function ", ""):match "^([%w_]+)([.:])([%w_]+)(.*)"
  if owner then
    entry.arguments = rest:match "^%((.*)%)"
    entry.same_as = rest:match "^ = (par%.[%w_]+)"
    entry.kind = (entry.arguments or entry.same_as) and "function" or "value"
    entry.owner, entry.key = public(owner), key
    entry.name = entry.owner .. (entry.same_as and ":" or mark) .. key
  end
end

---@param page string
---@param entries parlua.manual.Entry[]
local function read_page(page, entries)
  local folder = debug.getinfo(1, "S").source:match "^@(.-)[^/]*$"
  local comment = {}
  for line in io.lines(folder .. "meta/" .. page .. ".lua") do
    if line:find "^%-%-%-" then
      comment[#comment + 1] = line:sub(4)
    else
      local entry = read_comment(comment, page)
      read_declaration(entry, line)
      -- A table that an earlier page declares is only taken up again here.
      if entry.name and not entries[entry.name] then
        entries[#entries + 1], entries[entry.name] = entry, entry
      end
      comment = {}
    end
  end
end

---@return table<integer|string, parlua.manual.Entry> entries in the files' order, and by name
function manual.read()
  local entries = {}
  for _, page in ipairs(manual.pages) do
    read_page(page, entries)
  end
  for _, entry in ipairs(entries) do
    if entries[entry.same_as] then
      entries[entry.same_as].method = entry.name
    end
  end
  return entries
end

---@param entry parlua.manual.Entry
---@return string
function manual.signature(entry)
  return entry.name .. (entry.arguments and "(" .. entry.arguments .. ")" or "")
end

---@param type string
---@return string type without the `parlua.` before its names
function manual.short(type)
  return (type:gsub("parlua%.", ""))
end

---@param entry parlua.manual.Entry
---@return parlua.manual.Value[] values its fields, parameters and results
function manual.values(entry)
  local values = {}
  for _, list in ipairs { entry.field, entry.param, entry["return"] } do
    table.move(list, 1, #list, #values + 1, values)
  end
  return values
end

---@param entry parlua.manual.Entry
---@return string? sentence what else it is
function manual.relation(entry)
  if entry.method then
    return ("Also the method `%s`."):format(entry.method)
  elseif entry.type and entry.type ~= "" then
    local verb = entry.kind == "record" and "Has the fields of" or "Type:"
    return ("%s `%s`."):format(verb, manual.short(entry.type))
  end
end

---The kinds of object that have been loaded, found in Lua's registry. The class `parlua.Kernel`
---has the metatable named `parlua.kernel`, with its methods in `methods` or `__index`.
---@return table<string, table<string, function>> methods by the name of the object
function manual.objects()
  local objects = {}
  for _, value in pairs(debug.getregistry()) do
    local name = type(value) == "table" and tostring(rawget(value, "__name")):match "^parlua%.(.*)"
    local methods = name and (value.methods or value.__index)
    if name and type(methods) == "table" then
      objects[name:gsub("^%l", string.upper)] = methods
    end
  end
  return objects
end

return manual
