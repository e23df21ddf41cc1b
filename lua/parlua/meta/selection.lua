---@meta parlua.selection

---@class parlua
local par = {}

---@class parlua.Array
local Array = {}

---The indices of the elements that are true or not zero, in row-major order: an `i64` array for
---each axis.
---
---```lua
---local a = par.array { { 0, 7, 0 }, { 8, 0, 9 } }
---local rows, columns = a:nonzero()
---print(rows, columns, a[{ rows, columns }])
---```
---@param a parlua.Array
---@return parlua.Array ...
function par.nonzero(a) end

---Adds `values` to the elements or rows `a[indices]`, in place. An index that repeats gets all of
---its values. They gather in 64 bits, in a fixed order, and are rounded or saturated once.
---
---```lua
---local totals = par.zeros(3)
---print(totals:scatter_add(par.array { 1, 3, 1 }, par.array { 0.5, 2, 4 }))
---```
---@param a parlua.Array
---@param indices parlua.Array Integers from 1 to `#a`.
---@param values parlua.Array|number They broadcast to the shape of `a[indices]`.
---@return parlua.Array a
function par.scatter_add(a, indices, values) end

Array.nonzero = par.nonzero
Array.scatter_add = par.scatter_add
