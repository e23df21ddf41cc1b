---@meta parlua.perf

---@class parlua
local par = {}

---Models of speed, fitted to measurements.
---@class parlua.perf
local perf = {}

---@class parlua.ProfileRow
---@field line string As `file:12`. For an expression it is the line that built it.
---@field call string The function that the line calls, or `""` for an operator.
---@field kind string Such as `"map"`, `"reduction"`, `"copy"`, `"compile"` or `"message"`.
---@field device? string
---@field rank? integer With `ranks`.
---@field count integer
---@field seconds number
---@field bytes integer
---@field share? number Of `perf.bandwidth` on its device.

---A list of `ProfileRow`, the longest first, which prints as a table.
---@class parlua.Profile
---@field [integer] parlua.ProfileRow
---@field seconds number That the whole function took.
---@field tasks? { count: integer, work: number, critical_path: number } If any ran in a region;
---in seconds.
---@field spans table[] Each piece of work, with its `row`, `start`, `seconds`, `bytes`, and
---`thread` or `stream`.
---@field save fun(self, path: string) Writes a plot (`.svg`), or a trace for Perfetto (`.json`).

---@class parlua.ProfileOptions
---@field ranks? parlua.Communicator All its ranks take part, and each gets the work of all.

---Calls `fn` once, computes the arrays that it returns, and lists each kernel, copy, compile and
---message by the line that made it.
---
---```lua
---local a = par.ones(1e6)
---print(par.profile(function()
---  return (a * a):cumsum()
---end))
---```
---@param fn function
---@param options? parlua.ProfileOptions
---@return parlua.Profile
function par.profile(fn, options) end

---Gives the bytes a second that a device reads and writes in a large copy. It is measured once.
---
---```lua
---print(par.perf.bandwidth "cpu" / 1e9 .. " GB/s")
---```
---@param device? string The default is `par.device()`.
---@return number
function perf.bandwidth(device) end

---Gives the speed-up on `n` threads for a parallel fraction `p`: `1 / ((1 - p) + p / n)`.
---
---```lua
---print(par.perf.amdahl(0.9, 16), par.perf.amdahl(0.9, math.huge))
---```
---@param p number
---@param n number
---@return number
function perf.amdahl(p, n) end

---@class parlua.ScalingOptions
---@field threads? integer[] The default is 1, 2, 4 and so on up to `omp.max_threads()`.
---@field setup? function As for `par.time`.

---A list of measurements, from 1 thread up, which prints as a table.
---@class parlua.Scaling
---@field [integer] { threads: integer, seconds: number, speedup: number, efficiency: number }
---@field serial? number The serial fraction that fits them best, unless only 1 thread was timed.
---@field predict fun(self, threads: number): (number, number) Gives the seconds and the speed-up.
---@field save fun(self, path: string) Writes a plot (`.svg`).

---Times `fn` as `par.time` does on each number of threads, and fits Amdahl's law.
---
---```lua
---local a = par.ones(1e6, "f64", "cpu")
---local report = par.perf.scaling(function()
---  return a:sin()
---end, { threads = { 1, 2 } })
---print(report, report:predict(64))
---```
---@param fn function
---@param options? parlua.ScalingOptions
---@return parlua.Scaling
function perf.scaling(fn, options) end

---@class parlua.HockneyOptions
---@field setup? fun(n: number): ... Runs once a size, untimed. `fn` gets its results after `n`.

---A list of measurements, by rising size, which prints as a table.
---@class parlua.Hockney
---@field [integer] { size: number, seconds: number, rate: number }
---@field r_inf number The rate that large sizes approach, in elements a second.
---@field n_half number The size that reaches half of that.
---@field startup number `n_half / r_inf`, in seconds.
---@field predict fun(self, n: number): number Gives the seconds.
---@field save fun(self, path: string) Writes a plot (`.svg`).

---Times `fn(n)` as `par.time` does for each size, and fits `T(n) = (n + n_half) / r_inf`.
---
---```lua
---local report = par.perf.hockney(function(_, a)
---  return a * 2
---end, { 100, 1e4, 1e6 }, { setup = par.ones })
---print(report, report:predict(1e8))
---```
---@param fn fun(n: number, ...)
---@param sizes number[]
---@param options? parlua.HockneyOptions
---@return parlua.Hockney
function perf.hockney(fn, sizes, options) end

return perf
