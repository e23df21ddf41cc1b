-- The manual's examples, which hold a valid call of every export.
local manual = require "parlua.manual"
local par = require "parlua"

local examples = { has_mpi = package.searchpath("parlua.mpi_core", package.cpath) ~= nil }

local function code_of(entry)
  return table.concat(entry.lines, "\n"):match "```lua\n(.-)\n```"
end

-- The fields of a parameter's type, each with the strings that its type allows, and those of the
-- parameter itself under `true`.
local function choices_in(entries, type_text, found)
  local function literals(text)
    local list = {}
    for word in ((entries[text:match "^parlua%.(%w+)$"] or {}).type or text):gmatch '"(.-)"' do
      list[#list + 1] = word
    end
    return list
  end
  for name, field_type in type_text:gmatch "([%w_]+)%??: ([^,}]*)" do
    found[#found + 1] = { name = name, words = literals(field_type) }
  end
  for name in type_text:gmatch "parlua%.(%w+Options)" do
    for _, field in ipairs(entries[name].field) do
      found[#found + 1] = { name = field.name:match "[%w_]+", words = literals(field.type) }
    end
    choices_in(entries, entries[name].type, found)
  end
  return found
end

--- A page's functions: each has `name`, `owner`, `key` and `code`, and for each of its parameters
--- the `options` that it may hold.
function examples.of(page)
  local entries, list = manual.read(), {}
  for _, entry in ipairs(entries) do
    if entry.page == page and entry.arguments then
      local options = { entry.name:find ":" and {} or nil }
      for _, parameter in ipairs(entry.param) do
        options[#options + 1] = choices_in(entries, parameter.type, {})
      end
      list[#list + 1] = {
        name = entry.name,
        owner = entry.owner,
        key = entry.key,
        code = code_of(entry),
        options = options,
      }
    end
  end
  return list
end

function examples.needs_mpi(page)
  return page == "mpi" or page == "distributed"
end

function examples.pages()
  local pages = {}
  for _, page in ipairs(manual.pages) do
    pages[#pages + 1] = (examples.has_mpi or not examples.needs_mpi(page)) and page or nil
  end
  return pages
end

--- The code as a function. `globals` may replace some of those that it sees.
function examples.load(code, globals)
  globals = globals or {}
  globals.par = globals.par or par
  -- A source's name is part of its key in the cache.
  globals.os = setmetatable({
    tmpname = function()
      return "scratch"
    end,
  }, { __index = os })
  globals.print = globals.print or function() end
  return assert(load(code, "=example", "t", setmetatable(globals, { __index = _G })))
end

--- Writes the file that some examples read.
function examples.write_photo()
  par.image.save("photo.jpg", par.linspace(0, 1, 12 * 16 * 3):reshape { 12, 16, 3 })
end

return examples
