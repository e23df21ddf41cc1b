---@meta parlua.sorting

---@class parlua
local par = {}

---@class parlua.Array
local Array = {}

---@class parlua.SortOptions
---@field descending? boolean Puts the greatest first. NaN is still last.

---Gives a sorted copy. Equal elements keep their order, and NaN comes last.
---
---```lua
---print(par.array({ 3, 1, 2 }):sort()) -- 1, 2, 3
---print(par.array({ { 1, 4 }, { 3, 2 } }):sort(1, { descending = true })) -- {3, 4}, {1, 2}
---```
---@param a parlua.Array
---@param axis? integer|parlua.SortOptions The last by default. Options may stand in its place.
---@param options? parlua.SortOptions
---@return parlua.Array
function par.sort(a, axis, options) end

---Gives the indices along the axis from which `sort` takes its elements.
---
---```lua
---print(par.array({ 30, 10, 20, 10 }):argsort()) -- 2, 4, 3, 1
---```
---@param a parlua.Array
---@param axis? integer|parlua.SortOptions The last by default. Options may stand in its place.
---@param options? parlua.SortOptions
---@return parlua.Array An `i64` for each element.
function par.argsort(a, axis, options) end

Array.sort = par.sort
Array.argsort = par.argsort
