---@meta parlua.omp

---OpenMP for ordinary Lua: regions, work that a team shares, locks, tasks and pipelines.
---@class parlua.omp
local omp = {}

---@class parlua.RegionOptions
---@field threads? integer 1 to 1024. The default is `omp.max_threads()`.
---@field when? boolean False runs the region on one thread.

---Runs `body` on each thread of a new team, each in an interpreter of its own. Arrays, locks,
---futures and kernels are shared, modules are required afresh, and other values are copied. A
---change to a copy is an error.
---
---```lua
---local omp = par.omp
---local greetings = omp.parallel(function()
---  return ("%d of %d"):format(omp.thread_num(), omp.num_threads())
---end, { threads = 4 })
---print(table.concat(greetings, ", "))
---```
---@param body fun(): any
---@param options? parlua.RegionOptions
---@return any[] # Entry `k` is what thread `k - 1` returned.
function omp.parallel(body, options) end

---@class parlua.SharedLoopOptions: parlua.CompileOptions
---@field schedule? "static"|"dynamic"|"guided"|"runtime" The default is `"static"`.
---@field chunk? integer How many iterations a thread takes at a time.
---@field nowait? boolean No barrier follows. A loop with outer variables to write still waits.
---@field ordered? boolean The body is ordinary Lua, and may call `omp.ordered`.
---@field lastprivate? string[] Outer variables that keep the value written last.
---@field independent? boolean As for `par.parallel_for`.

---Shares a loop among the team. It takes the bounds and the body of `par.parallel_for`, on CPU
---arrays. Its reductions reach every thread, and the variable of the region's caller.
---
---```lua
---local omp, sum = par.omp, 0
---omp.parallel(function()
---  omp.loop(1, 100, function(i)
---    sum = sum + i
---  end, { schedule = "dynamic", chunk = 8 })
---end)
---print(sum)
---```
---@param first integer
---@param last integer
---@param body fun(i: integer)
---@param options? parlua.SharedLoopOptions
---@overload fun(first: integer, last: integer, step: integer, body: function, options?: table)
---@overload fun(shape: integer[], body: function, options?: table)
function omp.loop(first, last, body, options) end

---Calls `fn` once all earlier iterations have had their turn. An iteration of an ordered loop, or
---an item of a pipeline, may call it once.
---
---```lua
---local omp = par.omp
---omp.parallel(function()
---  omp.loop(1, 5, function(i)
---    local line = ("*"):rep(i)
---    omp.ordered(function()
---      print(line)
---    end)
---  end, { ordered = true })
---end)
---```
---@param fn function
---@return any ... Its results.
function omp.ordered(fn) end

---Runs each function on one thread, and gives every thread one result of each. A table may come
---last. Inside a region it takes `nowait`, and then nothing is given. Outside, this starts a
---region, and the table takes `threads`.
---
---```lua
---local x = par.range(1, 100)
---print(par.omp.sections(function()
---  return x:sum()
---end, function()
---  return x:max()
---end))
---```
---@param ... function|{ nowait?: boolean, threads?: integer }
---@return any ...
function omp.sections(...) end

---Runs `fn` on the first thread to come. The others wait, and all get its results.
---
---```lua
---local omp = par.omp
---local drawn = omp.parallel(function()
---  return omp.single(math.random)
---end, { threads = 2 })
---print(drawn[1] == drawn[2])
---```
---@param fn function
---@param options? { nowait?: boolean } With `nowait` none waits, and none gets results.
---@return any ...
function omp.single(fn, options) end

---Runs `fn` on thread 0. No thread waits.
---
---```lua
---local omp = par.omp
---omp.parallel(function()
---  omp.master(function()
---    print(omp.num_threads() .. " threads")
---  end)
---end)
---```
---@param fn function
---@return any ... Its results, on thread 0.
function omp.master(fn) end

---Waits until the whole team has come, and its tasks have finished.
---
---```lua
---local omp, parts = par.omp, par.zeros(4)
---print(omp.parallel(function()
---  parts[omp.thread_num() + 1] = 1
---  omp.barrier()
---  return parts:sum()
---end, { threads = 4 })[1])
---```
function omp.barrier() end

---Calls `fn` while no other thread is in a critical section of the same name.
---
---```lua
---local omp, shared = par.omp, par.array { 1 }
---omp.parallel(function()
---  omp.critical("doubling", function()
---    shared[1] = shared[1] * 2
---  end)
---end, { threads = 4 })
---print(shared[1])
---```
---@param name string It may be left out.
---@param fn function
---@return any ... Its results.
---@overload fun(fn: function): ...
function omp.critical(name, fn) end

---What one thread at a time can hold. A thread's locks are unset when its region ends.
---@class parlua.Lock
local Lock = {}

---Makes a lock, which is not set.
---
---```lua
---print(par.omp.lock())
---```
---@return parlua.Lock
function omp.lock() end

---Waits for the lock, and takes it.
---
---```lua
---local lock = par.omp.lock()
---lock:set()
---lock:unset()
---```
function Lock:set() end

---Gives the lock up. Only the thread that has it may.
---
---```lua
---local lock = par.omp.lock()
---lock:set()
---lock:unset()
---```
function Lock:unset() end

---Takes the lock if it is free, and tells whether it was.
---
---```lua
---local lock = par.omp.lock()
---print(lock:test(), lock:test())
---```
---@return boolean
function Lock:test() end

---Calls `fn` with the lock set, and unsets it even if `fn` fails.
---
---```lua
---local lock, count = par.omp.lock(), par.array { 0 }
---par.omp.parallel(function()
---  lock:run(function()
---    count[1] = count[1] + 1
---  end)
---end)
---```
---@param fn function
---@return any ... Its results.
function Lock:run(fn) end

---Lets go of this thread's handle. The collector does so too.
---
---```lua
---par.omp.lock():close()
---```
function Lock:close() end

---@class parlua.TaskOptions
---@field reads? parlua.Array[]|parlua.Array Earlier tasks that write these elements finish first.
---@field writes? parlua.Array[]|parlua.Array So do those that read or write these.
---@field when? boolean False waits for the task at once.

---The results of a task.
---@class parlua.Future
local Future = {}

---Leaves `fn` for any thread of the team to run, with copies of the values that it has now.
---Outside a region it runs at once.
---
---```lua
---local omp, a, b = par.omp, par.zeros(4), par.zeros(4)
---omp.parallel(function()
---  omp.single(function()
---    omp.task(function()
---      a:assign(2)
---    end, { writes = { a } })
---    omp.task(function()
---      b:assign(a * a)
---    end, { reads = { a }, writes = { b } })
---  end)
---end)
---print(b)
---```
---@param fn function
---@param options? parlua.TaskOptions
---@return parlua.Future
function omp.task(fn, options) end

---Waits for the task, and for the tasks that it made, and gives its results.
---
---```lua
---print(par.omp.task(os.time):wait())
---```
---@return any ...
function Future:wait() end

---Lets go of the results. The task still runs.
---
---```lua
---par.omp.task(os.time):close()
---```
function Future:close() end

---Waits for the tasks that the calling thread or task has made, and for theirs.
---
---```lua
---local omp = par.omp
---omp.parallel(function()
---  local own = par.array { 0 }
---  omp.task(function()
---    own[1] = 1
---  end)
---  omp.taskwait()
---  assert(own[1] == 1)
---end)
---```
function omp.taskwait() end

---@class parlua.PipelineOptions
---@field threads? integer How many items are in progress at once.
---@field devices? string[] Each item is dealt to one of these.
---@field progress? boolean Whether to draw a bar. The default is true on a terminal.

---Takes each item through the stages, several items at once. A stage is given the value of the
---stage before (at first the item), the item, and its index; a C function or one of parlua's is
---given only the value. Stages are copied as a region's body is.
---
---```lua
---local means = par.omp.pipeline(par.files "*.jpg", {
---  par.image.load,
---  function(img)
---    return img:mean()
---  end,
---})
---print(means[1])
---```
---@param items any[]
---@param stages (fun(value: any, item: any, index: integer): any)[]
---@param options? parlua.PipelineOptions
---@return any[] # The last stage's values, in the items' order.
function omp.pipeline(items, stages, options) end

---Gives the calling thread's number in its team, from 0. A loop on the CPU may call it too.
---
---```lua
---print(table.concat(par.omp.parallel(par.omp.thread_num), " "))
---```
---@return integer
function omp.thread_num() end

---Gives the size of the calling thread's team, which is 1 outside a region. A loop on the CPU may
---call it too.
---
---```lua
---print(par.omp.parallel(par.omp.num_threads)[1])
---```
---@return integer
function omp.num_threads() end

---Gives the size of the next team: `OMP_NUM_THREADS`, or else the number of cores.
---
---```lua
---print(par.omp.max_threads())
---```
---@return integer
function omp.max_threads() end

---Sets the size of later teams, those of array operations too.
---
---```lua
---par.omp.set_num_threads(par.omp.max_threads())
---```
---@param count integer 1 to 1024.
function omp.set_num_threads(count) end

---Gives the number of cores that the process may use.
---
---```lua
---print(par.omp.num_procs())
---```
---@return integer
function omp.num_procs() end

---Tells whether the caller is inside a region of more than one thread.
---
---```lua
---print(par.omp.in_parallel())
---```
---@return boolean
function omp.in_parallel() end

---Tells whether a team may get fewer threads than it asks for.
---
---```lua
---print(par.omp.dynamic())
---```
---@return boolean
function omp.dynamic() end

---Lets OpenMP give a team fewer threads when the machine is busy, or forbids it.
---
---```lua
---par.omp.set_dynamic(false)
---```
---@param allowed boolean
function omp.set_dynamic(allowed) end

---Gives what `schedule = "runtime"` stands for, which starts as `OMP_SCHEDULE`.
---
---```lua
---print(par.omp.schedule())
---```
---@return string
---@return integer? # The chunk, if there is one.
function omp.schedule() end

---Sets what `schedule = "runtime"` stands for.
---
---```lua
---par.omp.set_schedule(par.omp.schedule())
---```
---@param kind "static"|"dynamic"|"guided"|"auto"
---@param chunk? integer
function omp.set_schedule(kind, chunk) end

---Gives the seconds since some fixed moment. A loop on the CPU may call it too.
---
---```lua
---local start = par.omp.wtime()
---print(par.omp.wtime() - start)
---```
---@return number
function omp.wtime() end

---Gives the seconds between two ticks of that clock.
---
---```lua
---print(par.omp.wtick())
---```
---@return number
function omp.wtick() end

return omp
