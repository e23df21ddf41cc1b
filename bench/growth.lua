-- growth.lua [PATTERN]: runs each case at a size and at ten times that, and prints how its time and
-- memory grow. Each size runs in a process of its own, on the CPU. The status is 1 if any grows by
-- more than LIMIT.

local par = require "parlua"
local omp = par.omp

local LIMIT = 30 -- more than 10, as the larger size may leave a cache that the smaller fits

local function list(n, make)
  local items = {}
  for i = 1, n do
    items[i] = make(i)
  end
  return items
end

local function single(i)
  return par.array { i }
end

local function in_region(fn)
  omp.parallel(fn, { threads = 1 })
end

local function tasks_on_views(shape, view)
  return function(n)
    local a = par.zeros(shape(n))
    par.profile(function()
      in_region(function()
        for i = 1, n do
          omp.task(function() end, { writes = a[view(i)] })
        end
      end)
    end)
  end
end

local function repeating(statement)
  return function(n)
    local fn = assert(load("return function(v) " .. statement:rep(n) .. "return v end"))()
    return par.source(par.map(fn, par.ones(4)))
  end
end

local function nested(n)
  local value = {}
  for _ = 1, n do
    value = { value }
  end
  return value
end

local cases = {}

local function case(name, size, run)
  cases[#cases + 1] = { name, size, run }
end

case("a chain of operations", 20000, function(n)
  local x = par.ones(10)
  for _ = 1, n do
    x = x * 0.5 + 1
  end
  return x:sum()
end)

case("a sum of many arrays", 10000, function(n)
  local total = 0
  for _, a in ipairs(list(n, single)) do
    total = total + a
  end
  return total:sum()
end)

case("a chain of maps", 5000, function(n)
  local x = par.ones(10)
  for i = 1, n do
    x = par.map(function(v)
      return v * 0.5 + i
    end, x)
  end
  return x:sum()
end)

case("a chain of maps that capture the last", 2000, function(n)
  local x = par.ones(10)
  for _ = 1, n do
    local last = x
    x = par.map(function(v)
      return v + last[1]
    end, par.array { 1.0 })
  end
  return x:sum()
end)

case("a chain of stencils", 1000, function(n)
  local x = par.ones { 8, 8 }
  for _ = 1, n do
    x = par.stencil(function(p)
      return (p(0, 1) + p(1, 0)) / 2
    end, x)
  end
  return x:sum()
end)

case("live readers of one array, which is written", 10000, function(n)
  local a = par.ones(100)
  return list(n, function(i)
    a[1] = i
    return a + 1
  end)
end)

case("live readers of rows, written in order", 10000, function(n)
  local a = par.ones { n, 4 }
  local readers = list(n, function(i)
    return a[i] + 1
  end)
  for i = 1, n do
    a[i] = 0
  end
  return readers
end)

case("live readers of columns, between writes", 10000, function(n)
  local a = par.ones { 4, n + 1 }
  return list(n, function(i)
    a[{ {}, i + 1 }] = i
    return a[{ {}, i }] + 1
  end)
end)

case("live readers of a large array, between writes elsewhere", 10000, function(n)
  local a = par.ones { n, 64 }
  return list(n, function(i)
    a[i][64] = i
    return a[{ { 1, i }, 1 }] + 1
  end)
end)

case("live expressions of a large array", 2000, function(n)
  local a = par.ones(1e4)
  return list(n, function(i)
    local _ = a:copy()[{ { 1, 9 } }]
    return a + i
  end)
end)

case("live arrays", 20000, function(n)
  return list(n, function()
    return par.zeros(1000)
  end)
end)

case("live views", 50000, function(n)
  local a = par.ones { n, 2 }
  return list(n, function(i)
    return a[i]
  end)
end)

case("views of views", 50000, function(n)
  local a = par.ones(n + 1)
  for _ = 1, n do
    a = a[{ { 2, -1 } }]
  end
end)

case("a table to an array and back", 50000, function(n)
  return par
    .array(list(n, function(i)
      return { i, i }
    end))
    :totable()
end)

case("arrays in concat", 20000, function(n)
  return par.concat(list(n, single)):sum()
end)

case("expressions in stack", 10000, function(n)
  local a = par.ones(3)
  return par
    .stack(list(n, function(i)
      return a + i
    end))
    :sum()
end)

case("compiled functions", 1000, function(n)
  local x = par.ones(4)
  return list(n, function(i)
    local fn = load("return function(v) return v + " .. i .. " end", "=" .. i)()
    return par.map(fn, x)
  end)
end)

case("statements in a compiled function", 300, repeating "v = v * v + 1 ")

case("branches in a compiled function", 100, repeating "if v > 1 then v = v * v end ")

case("a captured table", 100000, function(n)
  local values, sum = list(n, function(i)
    return { x = i }
  end), 0
  par.parallel_for(1, n, function(i)
    sum = sum + values[i].x
  end)
end)

case("tasks", 10000, function(n)
  in_region(function()
    list(n, function(i)
      return omp.task(function()
        return i
      end)
    end)
  end)
end)

case("tasks on one array", 10000, function(n)
  local a = par.zeros(1)
  in_region(function()
    for _ = 1, n do
      omp.task(function() end, { writes = a })
    end
  end)
end)

case("tasks made in a critical section", 3000, function(n)
  local a = par.zeros { n, 2 }
  in_region(function()
    omp.critical(function()
      for i = 1, n do
        omp.task(function() end, { writes = a[i] })
      end
    end)
  end)
end)

case("tasks awaited in a critical section", 3000, function(n)
  in_region(function()
    omp.critical(function()
      for _, task in
        ipairs(list(n, function()
          return omp.task(function() end)
        end))
      do
        task:wait()
      end
    end)
  end)
end)

case("tasks that wait for the one before", 3000, function(n)
  in_region(function()
    local last = omp.task(function()
      return 0
    end)
    for _ = 1, n do
      local before = last
      last = omp.task(function()
        return before:wait() + 1
      end)
    end
  end)
end)

case(
  "profiled tasks on rows",
  5000,
  tasks_on_views(function(n)
    return { n, 4 }
  end, function(i)
    return i
  end)
)

case(
  "profiled tasks on columns",
  5000,
  tasks_on_views(function(n)
    return { 4, n }
  end, function(i)
    return { {}, i }
  end)
)

case("profiled lines", 1000, function(n)
  local a = par.zeros(4)
  return tostring(par.profile(function()
    for i = 1, n do
      load("local a = ... a:assign(0)", "=" .. i)(a)
    end
  end))
end)

case("items in a pipeline", 10000, function(n)
  return omp.pipeline(list(n, tostring), { string.len, par.zeros })
end)

case("arrays that a region captures", 5000, function(n)
  local arrays = list(n, function()
    return par.zeros(1)
  end)
  in_region(function()
    return arrays
  end)
end)

case("closures that a region captures", 5000, function(n)
  local closures = list(n, function(i)
    return function()
      return i
    end
  end)
  in_region(function()
    return #closures
  end)
end)

case("nested tables that a region captures", 20000, function(n)
  local value = nested(n)
  in_region(function()
    return value
  end)
end)

case("named critical sections", 3000, function(n)
  in_region(function()
    for i = 1, n do
      omp.critical("lock " .. i, function() end)
    end
  end)
end)

case("locks held together", 3000, function(n)
  in_region(function()
    local locks = list(n, function()
      local lock = omp.lock()
      lock:set()
      return lock
    end)
    for _, lock in ipairs(locks) do
      lock:unset()
    end
  end)
end)

case("singles that nobody waits for", 10000, function(n)
  in_region(function()
    for _ = 1, n do
      omp.single(function() end, { nowait = true })
    end
  end)
end)

case("steps in a graph", 5000, function(n)
  local a = par.zeros { n, 2 }
  par.cuda
    .graph(function()
      for i = 1, n do
        a[i] = par.ones(2) + i
      end
    end)
    :launch()
end)

case("streams and events", 5000, function(n)
  return list(n, function()
    local e = par.cuda.event()
    e:record(par.cuda.stream())
    return e
  end)
end)

case("host functions in CUDA C", 2000, function(n)
  local lines = list(n, function(i)
    return ("int f%d(int x) { return x; }"):format(i)
  end)
  return par.cuda.compile(table.concat(lines, "\n"))
end)

local function peak_bytes()
  local status <close> = assert(io.open "/proc/self/status")
  return 1024 * tonumber(status:read("a"):match "VmHWM:%s*(%d+)")
end

-- In a child: the case's number and the size.
if arg[2] then
  local _, smaller, run = table.unpack(cases[tonumber(arg[1])])
  par.use "cpu"

  run(smaller // 10) -- compiles, and measures the bandwidth for a profile
  collectgarbage()
  assert(io.open("/proc/self/clear_refs", "w")):write("5"):close() -- forgets the peak
  local bytes, start = peak_bytes(), os.clock()
  run(math.tointeger(arg[2]))
  print(os.clock() - start, math.max(peak_bytes() - bytes, 1 << 20))
  os.exit()
end

local function measure(number, size)
  local command = ("OMP_NUM_THREADS=1 timeout 30 %s bench/growth.lua %d %d"):format(
    arg[-1],
    number,
    size
  )
  local child <close> = assert(io.popen(command))
  local seconds, bytes = child:read("n", "n")
  return seconds or math.huge, bytes or math.huge
end

local is_linear = true
print(("%-56s %8s %9s %7s %7s"):format("case", "size", "seconds", "time", "memory"))
for number = 1, #cases do
  local name, size = table.unpack(cases[number])
  if name:find(arg[1] or "") then
    local seconds, bytes = measure(number, size)
    local more_seconds, more_bytes = measure(number, 10 * size)
    local time, memory = more_seconds / seconds, more_bytes / bytes
    local is_fine = time <= LIMIT and memory <= LIMIT
    print(
      ("%-56s %8d %9.3f %6.1fx %6.1fx%s"):format(
        name,
        10 * size,
        more_seconds,
        time,
        memory,
        is_fine and "" or "  <--"
      )
    )
    is_linear = is_linear and is_fine
  end
end
os.exit(is_linear)
