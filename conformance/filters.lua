-- Runs the cases on the photos, in each type and with each border, and compares them with the peer.
local par = require "parlua"
local peer = require "conformance.peer"

local image = par.image

local DTYPES = { "u8", "u16", "f32", "f64" }
local BORDERS = { "reflect", "mirror", "nearest", "wrap", "constant" }
local WHITE = { u8 = 255, u16 = 65535, f32 = 1, f64 = 1 }
local FILL = { u8 = 0, u16 = 24576, f32 = 0.375, f64 = 0.375 }

local inputs = {}

---A photo in one form, as an array and as a file for the peer.
local function input_of(path, dtype, gray)
  local name = ("%s %s%s"):format(path:match "[^/]*$", dtype, gray and " grey" or "")
  if not inputs[name] then
    local img = image.load(path, { dtype = dtype, channels = gray and 1 or nil })
    inputs[name] = { name = name, img = img, path = peer.put(name, img:tobytes()) }
  end
  return inputs[name]
end

---Every combination of type, photo and border. Each is a kernel to compile, so a quick run takes
---just enough to have each type, photo and border once, and `turn` varies how they meet.
local function trials_of(case, photos, turn, quick)
  local dtypes, borders = case.dtypes or DTYPES, case.borders and BORDERS or { "reflect" }
  local trials = {}
  local function add(dtype, path, border)
    trials[#trials + 1] = {
      input = input_of(path, dtype, case.gray),
      options = { border = border, fill = border == "constant" and FILL[dtype] or nil },
    }
  end
  if quick then
    for k = 1, math.max(#dtypes, #photos, #borders) do
      add(
        dtypes[(k + turn) % #dtypes + 1],
        photos[(k + turn) % #photos + 1],
        borders[k % #borders + 1]
      )
    end
    return trials
  end
  for _, dtype in ipairs(dtypes) do
    for _, path in ipairs(photos) do
      for _, border in ipairs(borders) do
        add(dtype, path, border)
      end
    end
  end
  return trials
end

local function task_of(case, trial)
  local img = trial.input.img
  return {
    code = case.python,
    path = trial.input.path,
    shape = img.shape,
    dtype = img.dtype,
    white = WHITE[img.dtype],
    border = trial.options.border,
    fill = trial.options.fill or 0,
  }
end

---@return number worst the greatest difference, in levels or as a share of the case's unit
---@return number allowed
local function compare(case, img, ours, theirs)
  local shapes = { table.concat(ours.shape, ", "), table.concat(theirs.shape, ", ") }
  if shapes[1] ~= shapes[2] then
    error(("its shape is {%s}, and the peer's {%s}"):format(table.unpack(shapes)), 0)
  end
  local function gap(expected)
    return (ours:to("cpu"):astype "f64" - expected):abs():max()
  end
  if case.exact then
    return gap(theirs), 0
  elseif not ours.dtype:find "^f" then
    return gap(par.clamp(theirs, 0, WHITE[ours.dtype])), 1
  end
  local unit = case.unit == "peak" and theirs:abs():max() or case.unit or WHITE[img.dtype]
  return gap(theirs) / unit, (ours.dtype == "f32" or case.in_f32) and 1e-5 or 1e-10
end

local function check(case, trials, next_answer, report)
  local faults, greatest, notes = {}, {}, {}
  for _, trial in ipairs(trials) do
    local img, theirs = trial.input.img, next_answer()
    local ok, worst, allowed = pcall(function()
      return compare(case, img, case.parlua(img, trial.options), theirs)
    end)
    if not (ok and worst <= allowed) then
      local fault = ok and ("off by %.3g, over %g"):format(worst, allowed) or worst
      faults[#faults + 1] = ("%s, %s: %s"):format(trial.input.name, trial.options.border, fault)
    end
    greatest[img.dtype] = math.max(greatest[img.dtype] or 0, ok and worst or 0)
  end
  for i, dtype in ipairs(case.dtypes or DTYPES) do
    notes[i] = ("%s %-7.2g"):format(dtype, greatest[dtype])
  end
  report(case.name, #trials, faults, table.concat(notes, " "))
end

---@param photos string[]
---@param cases table[]
---@param quick boolean
---@param report fun(name: string, count: integer, faults: string[], note: string)
return function(photos, cases, quick, report)
  local trials, tasks = {}, {}
  for turn, case in ipairs(cases) do
    trials[case] = trials_of(case, photos, turn, quick)
    for _, trial in ipairs(trials[case]) do
      tasks[#tasks + 1] = task_of(case, trial)
    end
  end
  local next_answer = peer.start(tasks)
  for _, case in ipairs(cases) do
    check(case, trials[case], next_answer, report)
  end
end
