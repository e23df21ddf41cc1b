-- Prints docs/reference.md.
local manual = require "parlua.manual"

local entries = manual.read()

local function paragraph(text)
  if text and text ~= "" then
    io.write("\n", text, "\n")
  end
end

local function table_of(values)
  local rows = { "| | type | |", "|---|---|---|" }
  for _, value in ipairs(values) do
    local name = value.name == "returns" and value.name or "`" .. value.name .. "`"
    local type = manual.short(value.type):gsub("|", "\\|")
    rows[#rows + 1] = ("| %s | `%s` | %s |"):format(name, type, (value.text:gsub("|", "\\|")))
  end
  return #values > 0 and table.concat(rows, "\n") or nil
end

local TITLES = {
  parlua = "Devices and measuring",
  array = "Arrays",
  matrices = "Matrices and joining",
  random = "Random numbers",
  sorting = "Sorting",
  loops = "Lua functions, compiled",
  scans = "Scans",
  selection = "Selection",
  atomic = "Atomics",
  omp = "OpenMP",
  cuda = "CUDA C",
  image = "Images",
  filters = "Window filters",
  levels = "Levels and regions",
  geometry = "Resizing, warping and matching",
  mpi = "MPI",
  perf = "Measuring",
  distributed = "Distributed arrays",
}

print "# Reference"
paragraph "`make docs` writes this from `lua/parlua/meta/`, which editors and `par.help` read too."
paragraph 'The examples follow `local par = require "parlua"`.'
local page
for _, entry in ipairs(entries) do
  if entry.page ~= page then
    page = entry.page
    paragraph("## " .. assert(TITLES[page], page))
  end
  if not entry.same_as then
    paragraph("### `" .. manual.signature(entry) .. "`")
    paragraph(table.concat(entry.lines, "\n"))
    paragraph(manual.relation(entry))
    paragraph(table_of(manual.values(entry)))
  end
end
