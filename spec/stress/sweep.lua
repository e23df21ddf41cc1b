-- Calls every export with wrong, missing, closed and extreme arguments. Each call is a valid one
-- from the manual with one thing changed, so it gets past the checks of all the others.
local examples = require "spec.stress.examples"
local manual = require "parlua.manual"
local par = require "parlua"
local saboteur = require "saboteur"
local trials = require "spec.stress.trials"
local values = require "spec.stress.values"

local sweep = { parts = examples.pages() }
-- These sweep a page again in another way: on a team's threads, or with distributed arrays.
local AGAIN = {
  regions = "omp",
  ["distributed-array"] = "array",
  ["distributed-operators"] = "operators",
  ["distributed-filters"] = "filters",
}
for part in
  ("operators regions distributed-array distributed-operators distributed-filters"):gmatch "%S+"
do
  local _ = (examples.has_mpi or not part:find "^distributed")
    and table.insert(sweep.parts, 3, part)
end
local is_in_regions, is_distributed = false, false

-- ---- Values

local OWN_ERROR = "the script's own error"
local arguments = { n = 0 } -- of the call that is being made

local function event(value, name)
  return type(value) ~= "string" and rawget(debug.getmetatable(value) or {}, name)
end

local function close(value, how)
  local _ = value ~= io.stdin and event(value, how) and pcall(event(value, how), value)
  return value
end

local function each_argument(action)
  for i = 1, arguments.n do
    action(arguments[i])
    for _, inner in next, type(arguments[i]) == "table" and arguments[i] or {} do
      action(inner)
    end
  end
end

local helpers = setmetatable({ par = par }, { __index = _G })

function helpers.fail()
  error(OWN_ERROR, 0)
end

function helpers.closed(object)
  return close(object, "__close")
end

function helpers.spoil()
  each_argument(function(value)
    close(close(value, "__close"), "__gc")
  end)
end

function helpers.cycle()
  local list = {}
  list[1] = list
  return list
end

-- 10^14 empty lists in 700 entries, and 63 entries whose length Lua takes for 2^62.
local wide, sparse = {}, {}
for _ = 1, 7 do
  local level = {}
  for i = 1, 100 do
    level[i] = wide
  end
  wide = level
end
for power = 62, 0, -1 do
  sparse[1 << power] = 1
end
function helpers.deep()
  local list = { 1 }
  for _ = 1, 1000 do
    list = { list }
  end
  return list
end
helpers.wide = function()
  return wide
end
helpers.sparse = function()
  return sparse
end

local pool = {}

local function value(source)
  return { source = source, make = assert(load("return " .. source, "=value", "t", helpers)) }
end

-- ---- One call

-- These may take as long as their arguments say, and so must answer Ctrl-C.
local PATIENT = {}
local WAITING = [[sleep parallel_for loop launch analyze recv recv_into ssend sendrecv sendrecv_into
  probe wait waitall waitany]]
for key in WAITING:gmatch "%S+" do
  PATIENT[key] = 0.02
end

-- What Lua says when parlua has not checked an argument.
local UNCLEAR =
  { "attempt to ", "bad argument", "'for' ", "no integer rep", "overflow", "invalid " }

local function judge(message, current_text)
  if type(message) ~= "string" then
    return trials.fail("the error is a " .. type(message))
  end
  local line = message:match "[^\n]*"
  -- A function that was passed has failed, or cannot be compiled.
  local is_passed_on = line:find(OWN_ERROR, 1, true)
    or line:find "^value:"
    or line:find "^example:"
    or line:find "sweep.lua:%d+: cannot compile"
    or line:find "attempt to yield"
    or current_text:find "math.abs" and not line:find "^%?"
  if is_passed_on or line:find "interrupted!" or line == "not enough memory" then
    return
  end
  for _, words in ipairs(UNCLEAR) do
    if line:find(words, 1, true) then
      return trials.fail("unclear error: " .. line:sub(1, 200))
    end
  end
  if not line:find "^caller:1: ." then
    trials.fail("not at the caller's line: " .. line:sub(1, 200))
  end
end

-- An expression is computed only when it is used.
local call = assert(
  load(
    [[local use, fn, list = ... local results = table.pack(fn(table.unpack(list, 1, list.n))) ]]
      .. [[for i = 1, math.min(results.n, 3) do use(results[i]) end return results]],
    "=caller"
  )
)
local use = assert(
  load(
    [[local result = ... local name = (debug.getmetatable(result) or {}).__name ]]
      .. [[if type(result) == "userdata" and tostring(result) ~= "closed array" ]]
      .. [[and name == "parlua.array" then result:eval() end]],
    "=caller"
  )
)

local call_in_region = assert(
  load(
    [[local par, call, use, fn, list, change = ... par.omp.parallel(function() ]]
      .. [[local own = table.move(list, 1, list.n, 1, { n = list.n }) ]]
      .. [[local _ = change and change(own) call(use, fn, own) end, { threads = 2 }) ]]
      .. [[return { n = 0 }]],
    "=caller"
  )
)

-- Puts back what a call that worked may have changed for the next ones.
local function tidy(results)
  par.use "cpu"
  par.omp.set_num_threads(2)
  for i = 1, results.n do
    local _ = event(results[i], "__name") == "parlua.request" and close(results[i], "__close")
  end
end

-- A valid call: `fn`, and `prepare`, which gives fresh arguments. `change` alters a copy of those,
-- and `around` is given the call to make. Gives the results, if it has worked.
local function try(valid, text, change, around)
  trials.begin "preparing"
  valid.arguments = valid.arguments or valid.prepare()
  arguments = table.move(valid.arguments, 1, valid.arguments.n, 1, { n = valid.arguments.n })
  local _ = change and not is_in_regions and change(arguments)
  trials.begin(valid.label .. text, PATIENT[valid.key])
  local ok, results
  if is_in_regions then
    ok, results = saboteur.attempt(call_in_region, par, call, use, valid.fn, arguments, change)
  elseif around then
    ok, results = saboteur.attempt(around, function()
      return call(use, valid.fn, arguments)
    end)
  else
    ok, results = saboteur.attempt(call, use, valid.fn, arguments)
  end
  if not ok then
    judge(results, text)
  end
  if ok or around or text:find "spoil" then
    valid.arguments = nil
    tidy(ok and not around and results or { n = 0 })
  end
  return ok and results
end

-- ---- Changes to the arguments

local function copy(original)
  local made = {}
  for key, item in pairs(type(original) == "table" and original or {}) do
    made[key] = item
  end
  return made
end

local function put(holder, path, depth, item)
  if depth < #path then
    holder[path[depth]] = copy(holder[path[depth]])
    return put(holder[path[depth]], path, depth + 1, item)
  end
  holder[path[depth]] = item
end

local function replace(list, path, item)
  list.n = math.max(list.n, path[1])
  put(list, path, 1, item.make())
end

local function add_inner_places(places, item, path)
  if type(item) ~= "table" or getmetatable(item) or #path == 3 then
    return
  end
  for _, key in ipairs { #item > 0 and 1 or nil, #item > 1 and #item or nil } do
    local inner = { table.unpack(path) }
    inner[#inner + 1] = key
    places[#places + 1] = inner
    add_inner_places(places, item[key], inner)
  end
end

-- The arguments, one more, the ends of their lists, and each option that the manual names.
local function places_of(list, options)
  local places = {}
  for i = 1, math.max(list.n, #options) + 1 do
    places[#places + 1] = { i }
    add_inner_places(places, list[i], { i })
    for _, option in ipairs(options[i] or {}) do
      places[#places + 1] = { i, option.name, words = option.words }
    end
  end
  return places
end

local function describe(path, item)
  return (" with argument %s = %s"):format(table.concat(path, "."), item.source)
end

local function change_arguments(valid, options)
  valid.arguments = valid.prepare()
  local count, places = valid.arguments.n, places_of(valid.arguments, options)
  for kept = 0, count - 1 do
    try(valid, (" with %d arguments"):format(kept), function(list)
      list.n = kept
    end)
  end
  for i = 1, count do
    for _, how in ipairs { "__close", "__gc" } do
      try(valid, (" after %s has spoilt argument %d"):format(how, i), function(list)
        close(list[i], how)
      end)
      valid.arguments = nil
    end
  end
  for number, path in ipairs(places) do
    local items = table.move(pool, 1, #pool, 1, {})
    for _, word in ipairs(path.words or {}) do
      items[#items + 1] = value(("%q"):format(word))
    end
    -- Nothing reads an argument past the last, or else it is refused whatever it is.
    for i = 1, number == #places and path[1] > 1 and 2 or #items do
      local item = items[i]
      try(valid, describe(path, item), function(list)
        replace(list, path, item)
      end)
    end
  end
  for _, item in ipairs(count > 1 and pool or {}) do
    try(valid, " with all of the first's type = " .. item.source, function(list)
      local first = type(list[1])
      for i = 1, list.n do
        list[i] = type(list[i]) == first and item.make() or list[i]
      end
    end)
  end
  for _ = 2, trials.scale * 10 do
    local paths = { places[math.random(#places)], places[math.random(#places)] }
    local items = { pool[math.random(#pool)], pool[math.random(#pool)] }
    if paths[1][1] ~= paths[2][1] then
      try(valid, describe(paths[1], items[1]) .. describe(paths[2], items[2]), function(list)
        replace(list, paths[1], items[1])
        replace(list, paths[2], items[2])
      end)
    end
  end
end

-- ---- Changes to the surroundings

local function in_finalizer(run)
  local outcome
  setmetatable({}, {
    __gc = function()
      outcome = table.pack(pcall(run))
    end,
  })
  collectgarbage()
  return outcome[1] or error(outcome[2], 0)
end

-- Makes the call with a whole collection at each allocation, and a finalizer that does `action` in
-- the nth of those. Tells whether it came to that.
local function interrupt(valid, nth, text, action)
  local left, is_over = nth, false
  local function relax()
    debug.sethook()
    collectgarbage("incremental", 200, 100, 13)
  end
  local function arm(run)
    setmetatable({}, {
      __gc = function()
        left = left - (is_over and 0 or 1)
        if left == 0 and not is_over then
          pcall(action, run)
          debug.sethook(relax, "", 1) -- a finalizer cannot call the collector
        elseif not is_over then
          arm(run)
        end
      end,
    })
  end
  try(valid, (" while finalizer %d %s"):format(nth, text), nil, function(run)
    local _ <close> = setmetatable({}, {
      __close = function()
        is_over = true
        relax()
      end,
    })
    collectgarbage("incremental", 1, 1000, 40)
    collectgarbage()
    arm(run)
    run()
  end)
  return left <= 0
end

local INTERRUPTIONS = {
  { "closes the arguments", helpers.spoil },
  { "makes the same call", pcall },
  {
    "writes to the arguments",
    function()
      each_argument(function(item)
        local _ = event(item, "methods") and pcall(par.assign, item, item:flip(1))
      end)
    end,
  },
}

local SURROUNDINGS = {
  { "in a finalizer", in_finalizer },
  {
    "in a coroutine",
    function(run)
      assert(coroutine.resume(coroutine.create(pcall), run))
    end,
  },
  {
    "in a stream",
    assert(load("local par = require 'parlua' par.cuda.stream():run(...)", "=caller")),
  },
  {
    "in a graph",
    assert(load("local par = require 'parlua' par.cuda.graph(...):launch()", "=caller")),
  },
  {
    "with little stack",
    function(run)
      local function descend()
        if not pcall(descend) then
          pcall(run)
        end
      end
      pcall(descend)
    end,
  },
}

local function change_surroundings(valid)
  for _, surrounding in ipairs(SURROUNDINGS) do
    try(valid, " " .. surrounding[1], nil, surrounding[2])
  end
  for _, interruption in ipairs(INTERRUPTIONS) do
    for nth = 1, 4 * trials.scale do
      if not interrupt(valid, nth, table.unpack(interruption)) then
        break
      end
    end
  end
end

-- ---- Metamethods, of each kind of object that a call gives

local seen = {}

local function sweep_events(make)
  local object = make()
  local names, functions = {}, {}
  -- The manual has a report's methods as fields, with no examples of their own.
  local methods = type(object) == "table" and event(object, "__index") or {}
  for _, holder in ipairs { debug.getmetatable(object), methods } do
    for name, handler in pairs(holder) do
      names[#names + 1], functions[name] = type(handler) == "function" and name or nil, handler
    end
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local valid = { fn = functions[name], label = name }
    local is_final = name == "__gc" or name == "__close"
    function valid.prepare()
      object = (is_final or tostring(object):find "^closed")
          and type(object) == "userdata"
          and make()
        or object
      return table.pack(object, object)
    end
    change_arguments(valid, {})
  end
end

local function sweep_results(valid)
  local results = try(valid, "")
  local metatable = results and type(results[1]) ~= "string" and debug.getmetatable(results[1])
  if metatable and not seen[metatable] then
    seen[metatable] = true
    sweep_events(function()
      local list = valid.prepare()
      return valid.fn(table.unpack(list, 1, list.n))
    end)
  end
end

-- ---- Finding the valid calls

local STOP = {}

-- Runs the example until its nth call of `fn`, and gives the arguments of that.
local function arguments_of(example, fn, nth)
  local found
  debug.sethook(function()
    local frame = debug.getinfo(2, "fru")
    nth = nth - (frame.func == fn and 1 or 0)
    if frame.func == fn and nth == 0 then
      found = { n = frame.ntransfer }
      for i = 1, found.n do
        found[i] = select(2, debug.getlocal(2, frame.ftransfer + i - 1))
      end
      while frame.isvararg and debug.getlocal(2, frame.nparams - found.n - 1) do
        found[found.n + 1] = select(2, debug.getlocal(2, frame.nparams - found.n - 1))
        found.n = found.n + 1
      end
      error(STOP)
    end
  end, "c")
  local ok, message = pcall(example)
  debug.sethook()
  return found or not ok and error(message, 0)
end

local function export(entry)
  local owner = manual.objects()[entry.owner] or entry.owner == "par" and par
  return (owner or par[entry.owner:sub(#"par." + 1)])[entry.key]
end

-- The example as a function, with a `par` of its own.
local function load_example(entry)
  local own = setmetatable({}, { __index = par })
  -- A hook cannot see into a region, and outside one the caller is a team of one.
  if entry.key ~= "parallel" then
    own.omp = setmetatable({}, { __index = par.omp })
    function own.omp.parallel(body)
      return { body() }
    end
  end
  local example = examples.load(entry.code, { par = own })
  return function()
    -- No run meets the messages and receives that another has left.
    if entry.code:find "par.mpi.world" then
      own.mpi = setmetatable({ world = par.mpi.world:dup() }, { __index = par.mpi })
    end
    example()
  end
end

-- It would end the process, as it should.
local UNCALLED = { ["Communicator:abort"] = true }

local function sweep_entry(entry)
  local example = load_example(entry)
  example()
  tidy { n = 0 }
  local fn = entry.fn or export(entry)
  for nth = 1, entry.fn and math.huge or 2 * trials.scale do
    if not arguments_of(example, fn, nth) then
      return nth > 1 or UNCALLED[entry.name] or trials.fail "its example does not call it"
    end
    local valid = { fn = fn, key = entry.key, label = "call " .. nth }
    function valid.prepare()
      tidy { n = 0 }
      local list = arguments_of(example, fn, nth)
      if is_distributed and event(list[1], "methods") and list[1].ndim > 0 then
        list[1] = par.mpi.world:distribute(list[1])
        valid.fn = entry.event and event(list[1], entry.event) or fn
      end
      return list
    end
    valid.arguments = valid.prepare()
    sweep_results(valid)
    change_arguments(valid, entry.options)
    local _ = is_in_regions or change_surroundings(valid)
  end
end

-- The forms of indexing, which the manual's examples do not show one by one.
local function operators()
  local list, events = {}, getmetatable(par.zeros(0))
  for key in ("2 {1,2} {{1,2,1},{-1,1,-1}} par.array{2,1} a:gt(2)"):gmatch "%S+" do
    for name, form in pairs { __index = "local _ = a[%s]", __newindex = "a[%s] = 7" } do
      local code = "local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } } local key = " .. key .. " "
      list[#list + 1] = {
        name = form:format(key),
        code = code .. form:format "key",
        fn = events[name],
        event = name,
      }
    end
  end
  table.sort(list, function(a, b)
    return a.name < b.name
  end)
  list[#list + 1] = { name = "an array's", code = "par.range(1, 3)", fn = par.range }
  for _, entry in ipairs(list) do
    entry.options = {}
  end
  return list
end

function sweep.cases(part)
  local page = AGAIN[part] or part
  is_in_regions, is_distributed = part == "regions", part:find "^distributed%-" ~= nil
  for _, group in ipairs {
    "plain",
    "arrays",
    "objects",
    (is_distributed or examples.needs_mpi(page)) and "mpi" or nil,
  } do
    for _, source in ipairs(values[group]) do
      local item = value(source)
      pool[#pool + 1] = (not source:find '"emu"' or pcall(item.make)) and item or nil
    end
  end
  examples.write_photo()
  seen[getmetatable(par.zeros(0))] = part ~= "operators"
  local cases = {}
  for i, entry in ipairs(page == "operators" and operators() or examples.of(page)) do
    cases[i] = {
      name = entry.name,
      run = function()
        sweep_entry(entry)
      end,
      at_close = examples.load(entry.code),
    }
  end
  return cases
end

return sweep
