---@meta parlua.matrices

---@class parlua
local par = {}

---Multiplies matrices, as NumPy's `matmul` does. A vector is a row on the left and a column on the
---right, and that axis is not in the result. Axes before the last two are batches, and broadcast.
---The result has the type of `a * b`.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6.5 } }
---print(par.matmul(a, a:transpose()), a:matmul(par.ones(3)))
---```
---@param a parlua.Array
---@param b parlua.Array
---@return any An array, or for two vectors a number.
function par.matmul(a, b) end

---Joins arrays along one of their axes, in which alone their shapes may differ. The result's type
---is the smallest that holds them all.
---
---```lua
---local a = par.array { { 1, 2 }, { 3, 4 } }
---print(par.concat { a, a * 10 }, par.concat({ a, a * 10 }, 2))
---```
---@param arrays parlua.Array[]
---@param axis? integer The default is 1. A negative one counts from the last.
---@return parlua.Array
function par.concat(arrays, axis) end

---Joins arrays of one shape along a new axis.
---
---```lua
---local x = par.range(1, 3)
---print(par.stack { x, x * x }, par.stack({ x, x * x }, -1)) -- as rows, and as columns
---```
---@param arrays parlua.Array[]
---@param axis? integer Its place in the result. The default is 1.
---@return parlua.Array
function par.stack(arrays, axis) end

---@class parlua.PadOptions
---@field border? parlua.Border The default is `"constant"`.
---@field fill? number|boolean The constant, by default 0.

---Gives a copy with a border around it.
---
---```lua
---print(par.ones({ 2, 2 }):pad(1))
---print(par.range(1, 3):pad({ { 2, 4 } }, { border = "wrap" })) --> {2, 3, 1, 2, 3, 1, 2, 3, 1}
---```
---@param a parlua.Array
---@param widths integer|(integer|integer[])[] One, or per axis one or `{before, after}`.
---@param options? parlua.PadOptions
---@return parlua.Array
function par.pad(a, widths, options) end

---Gives a copy whose elements have moved to higher indices, the last coming round to the front.
---Without `axes` they move in row-major order, as if the array were flat.
---
---```lua
---print(par.range(1, 5):roll(2)) --> {4, 5, 1, 2, 3}
---print(par.range(1, 6):reshape({ 2, 3 }):roll({ 1, -1 }, { 1, 2 }))
---```
---@param a parlua.Array
---@param shifts integer|integer[] One for all of `axes`, or one for each.
---@param axes? parlua.Axes
---@return parlua.Array
function par.roll(a, shifts, axes) end
