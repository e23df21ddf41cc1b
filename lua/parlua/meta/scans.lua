---@meta parlua.scans

---@class parlua
local par = {}

---@class parlua.Array
local Array = {}

---@class parlua.ScanOptions
---@field exclusive? boolean Leaves each element out of its own result.
---@field segments? parlua.Array A mask that broadcasts to `a`. It is true where a segment starts.

---@class parlua.CompiledScanOptions: parlua.ScanOptions
---@field float? "f64"|"f32" The precision of all its floats. The default is Lua's `f64`.

---Running sums along an axis. With no axis they run through all elements in row-major order, and
---the result has one axis. Integers give 64 bits; floats keep their type, and do not drift.
---
---```lua
---local a = par.array { 3, 1, 4, 1, 5 }
---print(a:cumsum(), a:cumsum { exclusive = true }, a:cumsum { segments = a:gt(3) })
---```
---@param a parlua.Array
---@param axis? integer|parlua.ScanOptions
---@param options? parlua.ScanOptions
---@return parlua.Array
function par.cumsum(a, axis, options) end

---Running products, in the manner of `cumsum`.
---
---```lua
---print(par.range(1, 6):reshape({ 2, 3 }):cumprod(2))
---```
---@param a parlua.Array
---@param axis? integer|parlua.ScanOptions
---@param options? parlua.ScanOptions
---@return parlua.Array
function par.cumprod(a, axis, options) end

---Gives at each place what `par.reduce` would give for the elements up to there, along an axis as
---in `cumsum`. `start` precedes each line and segment; an inclusive scan may have `nil` for none.
---The result is `bool`, `i64` or a float, which for floats has their type.
---
---```lua
---print(par.scan(function(a, b)
---  return math.max(a, b)
---end, nil, par.array { 3, 1, 4, 1, 5 }))
---```
---@param fn fun(a: any, b: any): any
---@param start number|boolean|nil
---@param a parlua.Array
---@param axis? integer|parlua.CompiledScanOptions
---@param options? parlua.CompiledScanOptions
---@return parlua.Array
function par.scan(fn, start, a, axis, options) end

Array.cumsum = par.cumsum
Array.cumprod = par.cumprod
