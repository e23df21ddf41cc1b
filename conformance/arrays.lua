-- Runs random cases of each operation, and compares them with NumPy's answers. The arrays go to
-- NumPy and come back as .npy files, in both byte orders, both layouts and each version.
local par = require "parlua"
local peer = require "conformance.peer"
local samples = require "conformance.samples"

local TOLERANCES = { f32 = 1e-5, f64 = 1e-11 } -- as shares of the answer's greatest finite value

---@param a parlua.Array
---@return string
local function outline(a)
  return ("%s {%s}"):format(a.dtype, table.concat(a.shape, ", "))
end

---Says how a result differs from the answer, if it does.
---@param got any an array or a Lua number
---@param wanted parlua.Array
---@param rounds boolean?
---@return string?
local function compare(got, wanted, rounds)
  if math.type(got) == "integer" and wanted.dtype == "u64" then
    got = par.frombytes(("i8"):pack(got), "u64", {}, "cpu")
  end
  got = type(got) == "number" and par.array(got, wanted.dtype, "cpu") or got:to "cpu"
  if outline(got) ~= outline(wanted) then
    return ("expected %s, got %s"):format(outline(wanted), outline(got))
  elseif got:tobytes() == wanted:tobytes() then
    return nil
  elseif not (rounds and TOLERANCES[got.dtype]) then
    return "the elements differ"
  end
  local tolerance = TOLERANCES[got.dtype]
  got, wanted = got:reshape { got.size }, wanted:reshape { got.size }
  local scale = par.where(wanted:isfinite(), wanted:abs(), 0):max()
  local agrees = got:eq(wanted)
    | (got:isnan() & wanted:isnan())
    | (got - wanted):abs():le(tolerance * scale)
  if not agrees:all() then
    local at = agrees:argmin()
    return ("element %d is %.17g, not %.17g"):format(at, got[at], wanted[at])
  end
end

---@param case table
---@return string
local function describe(case)
  local parts = {}
  for name, value in pairs(case.variables) do
    local text = type(value) == "table" and require("dkjson").encode(value) or value
    parts[#parts + 1] = ("%s = %s"):format(
      name,
      type(value) == "userdata" and outline(value) or text
    )
  end
  table.sort(parts)
  return ("seed %d: %s with %s"):format(case.seed, case.lua, table.concat(parts, ", "))
end

---Draws a case, and writes its arrays for the peer.
---@return table case
---@return table task
local function prepare(operation, dtype, seed)
  math.randomseed(seed, #operation.name)
  local variables, lua, python = operation.draw(dtype)
  local task = { code = python, values = {}, arrays = {}, form = seed }
  for name, value in pairs(variables) do
    if type(value) == "userdata" then
      task.arrays[name] = peer.path(("%d-%s.npy"):format(seed, name))
      par.save(task.arrays[name], value)
      variables[name] = seed % 7 == 3 and value:astype(value.dtype) or value -- not yet computed
    else
      task.values[name] = value
    end
  end
  task.answers = peer.path(("%d-answer"):format(seed))
  return { variables = variables, lua = lua, seed = seed }, task
end

---@return string? fault
local function check(operation, case, answers)
  local env = setmetatable({ par = par }, { __index = case.variables })
  local results = { pcall(assert(load("return " .. case.lua, "=case", "t", env))) }
  if not table.remove(results, 1) then
    return results[1]
  elseif #results ~= #answers then
    return ("expected %d results, got %d"):format(#answers, #results)
  end
  for i, answer in ipairs(answers) do
    local fault = compare(results[i], answer, operation.rounds)
    if fault then
      return fault
    end
  end
end

---@param operations table[]
---@param seeds integer[] the first and the last
---@param is_quick boolean to take only the first type, and one that the operation's name picks
---@param report fun(name: string, count: integer, faults: string[])
return function(operations, seeds, is_quick, report)
  local ask <close> = peer.converse()
  for _, operation in ipairs(operations) do
    local dtypes, faults = operation.dtypes or samples.TYPES, {}
    dtypes = is_quick and { dtypes[1], dtypes[operation.name:byte(2) % #dtypes + 1] } or dtypes
    for seed = seeds[1], seeds[2] do
      local case, task = prepare(operation, dtypes[seed % #dtypes + 1], seed)
      local fault = check(operation, case, ask(task))
      faults[#faults + 1] = fault and ("%s: %s"):format(describe(case), fault)
    end
    report(operation.name, seeds[2] - seeds[1] + 1, faults)
  end
end
