---@meta parlua

---Arrays on CPU and GPU. Indices count from 1 and ranges include both ends. The submodules load on
---first use.
---@class parlua
---@field atomic parlua.atomic
---@field random parlua.random
---@field omp parlua.omp
---@field cuda parlua.cuda
---@field image parlua.image
---@field mpi parlua.mpi
---@field perf parlua.perf
local par = {}

---@class parlua.Stats
---@field launches integer Kernels run.
---@field compiles integer Runs of a compiler.
---@field cache_hits integer Kernels found in memory or on disk.
---@field expressions integer Element-wise operations that this Lua state has built.
---@field bytes_moved integer What array kernels and copies had to read and write.
---@field bytes_in_use integer What arrays hold now, on all devices.
---@field bytes_peak integer The most that they have held.
---@field kernels_loaded integer Generated kernels that are in memory now.

---Chooses the device for new arrays: `"cpu"`, `"cuda"`, `"cuda:N"`, `"emu"` (the CUDA back end run
---on the CPU) or `"auto"` (the first GPU if one works, else the CPU).
---
---```lua
---par.use "cpu"
---```
---@param device string
function par.use(device) end

---Names the device for new arrays. Until `par.use` is called it comes from `PARLUA_DEVICE`, or else
---is what `"auto"` finds.
---
---```lua
---print(par.device())
---```
---@return string
function par.device() end

---Waits until every device has done the work it was given. Only timing needs it.
---
---```lua
---local start = par.clock()
---par.ones(1000):exp():eval()
---par.sync()
---print(par.clock() - start)
---```
function par.sync() end

---Collects garbage, and gives the memory that parlua keeps for reuse back to the system.
---
---```lua
---par.trim()
---```
function par.trim() end

---Gives the seconds since some fixed moment, from a clock that is never set back.
---
---```lua
---print(par.clock())
---```
---@return number
function par.clock() end

---Does nothing for so long.
---
---```lua
---par.sleep(0.01)
---```
---@param seconds number
function par.sleep(seconds) end

---Gives the median time of `fn`, after one call to warm up. Each call includes computing the arrays
---that `fn` returns, and waiting for the device. A function that only builds an expression and
---drops it is an error. `setup` runs, untimed, before each call. A function that calls MPI is timed
---15 times, so that its ranks stay in step.
---
---```lua
---local a = par.ones(1e6)
---print(par.time(function() return a * 2 end))
---```
---@param fn function
---@param options? { setup: function? }
---@return number seconds
function par.time(fn, options) end

---Gives the counters of the whole process. With `reset` they then start again from 0, and the peak
---from the bytes in use.
---
---```lua
---par.stats { reset = true }
---par.ones(10):sum()
---print(par.stats().launches)
---```
---@param options? { reset: boolean? }
---@return parlua.Stats
function par.stats(options) end

---Gives the C or CUDA source of the kernel that computes `a`, or that reduces it. For an array that
---is already computed, that is a kernel which copies it.
---
---```lua
---local a = par.ones(5000)
---print(par.source(a * 2 + 1))
---print(#par.source(a * a, "sum"))
---```
---@param a parlua.Array
---@param reduction? string A name such as `"sum"`.
---@param axes? parlua.Axes
---@return string
function par.source(a, reduction, axes) end

---Lists the paths of a folder's files, sorted by their bytes. The last part of the pattern may have
---the shell's `*`, `?` and `[...]`; the folder's name is taken as it is, and alone means all its
---files. Folders are left out, and hidden files unless the last part starts with a dot. No match
---gives an empty list, but a folder that cannot be read is an error.
---
---```lua
---for _, path in ipairs(par.files "*.jpg") do print(path, par.image.load(path).shape[1]) end
---```
---@param pattern string
---@return string[]
function par.files(pattern) end

---Prints the entry of this manual for a function, an object, a module or a name, or else an index.
---
---```lua
---par.help(par.zeros)
---```
---@param subject? any
function par.help(subject) end

return par
