---@meta parlua.loops

---@class parlua
local par = {}

---@class parlua.CompileOptions
---@field float? "f64"|"f32" The precision of all its floats. The default is Lua's `f64`.

---@class parlua.LoopOptions: parlua.CompileOptions
---@field schedule? "static"|"dynamic"|"guided"|"runtime" As in OpenMP. Needs CPU arrays.
---@field chunk? integer How many iterations a thread takes at a time.
---@field threads? integer 1 to 1024.
---@field device? string Where a loop that touches no array runs. The default is the CPU.
---@field lastprivate? string[] Outer variables that keep the value written last.
---@field independent? boolean Your word that there is no race where parlua finds no proof.

---@class parlua.MapOptions: parlua.CompileOptions
---@field dtype? parlua.Dtype The results' type. Floats are rounded, halves to even, and saturated.
---@field independent? boolean As for `parallel_for`.

---Compiles `body` and runs it for each value of a numeric `for`, all at the same time, on the
---device where its arrays live. A step may come before `body`. Given a list of 2 or 3 sizes in
---place of `first` and `last`, `body` takes an index for each. Outer variables may be reduced;
---races and indices out of range are errors.
---
---```lua
---local x, grid, sum = par.range(1, 1000), par.zeros { 3, 4 }, 0
---par.parallel_for(1, #x, function(i)
---  sum = sum + x[i] * x[i]
---end)
---par.parallel_for({ 3, 4 }, function(r, c)
---  grid[r][c] = 10 * r + c
---end)
---print(sum, grid)
---```
---@param first integer
---@param last number
---@param body fun(i: integer)
---@param options? parlua.LoopOptions
---@overload fun(first: integer, last: number, step: integer, body: function, options?: table)
---@overload fun(shape: integer[], body: function, options?: table)
function par.parallel_for(first, last, body, options) end

---Compiles `fn` and applies it to the elements of its inputs, broadcast. Each of its results gives
---an array: `bool`, `i64`, or the inputs' float type. They fuse with other expressions, unless
---`fn` has side effects; then it runs at once.
---
---```lua
---local x, y = par.range(1.0, 5), par.full(5, 2.5)
---print(par.map(function(a, b)
---  return a > b and a - b or 0
---end, x, y))
---```
---@param fn function
---@param ... parlua.Operand|parlua.MapOptions Up to 16 arrays and numbers, and last any options.
---@return parlua.Array ...
function par.map(fn, ...) end

---Compiles `fn` and joins `start` and all the elements with it, in row-major order but grouped in
---any way. So `fn` must be associative, which is checked on a few samples; it need not be
---commutative.
---
---```lua
---print(par.reduce(function(a, b)
---  return math.max(a, b)
---end, -math.huge, par.range(1.0, 9):sin()))
---```
---@param fn fun(a: any, b: any): any
---@param start number|boolean
---@param a parlua.Array
---@param options? parlua.CompileOptions
---@return any
function par.reduce(fn, start, a, options) end

---@alias parlua.Border "reflect"|"mirror"|"nearest"|"wrap"|"constant"

---@class parlua.StencilOptions: parlua.MapOptions
---@field border? parlua.Border What lies beyond the edges. The default is `"reflect"`.
---@field fill? number|boolean The value of a constant border. The default is 0.
---@field radius? integer The greatest offset, where the function does not show it.
---@field dims? integer A window's axes: by default 2, or 1 for a list. A volume says 3.

---Compiles `fn` and runs it for each sample of its inputs. It is given each array as a function:
---`p(dy, dx)` reads a neighbour in the current channel. If it reads `p(dy, dx, c)` it runs once a
---pixel, and its results become channels. Otherwise it is like `map`, and fuses with the
---expressions and stencils around it.
---
---```lua
---local grid = par.range(1.0, 20):reshape { 4, 5 } ^ 2
---print(par.stencil(function(p)
---  return p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1) - 4 * p(0, 0)
---end, grid, { border = "nearest" }))
---```
---@param fn function
---@param ... parlua.Operand|parlua.StencilOptions Up to 16 arrays and numbers, then any options.
---@return parlua.Array ...
function par.stencil(fn, ...) end
