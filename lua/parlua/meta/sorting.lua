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
---print(par.array({ 3, 1, 2 }):sort()) --> {1, 2, 3}
---print(par.array({ { 1, 4 }, { 3, 2 } }):sort(1, { descending = true })) --> {{3, 4}, {1, 2}}
---```
---@param a parlua.Array
---@param axis? integer|parlua.SortOptions The last by default. Options may stand in its place.
---@param options? parlua.SortOptions
---@return parlua.Array
function par.sort(a, axis, options) end

---Gives the indices along the axis from which `sort` takes its elements.
---
---```lua
---print(par.array({ 30, 10, 20, 10 }):argsort()) --> {2, 4, 3, 1}
---```
---@param a parlua.Array
---@param axis? integer|parlua.SortOptions The last by default. Options may stand in its place.
---@param options? parlua.SortOptions
---@return parlua.Array An `i64` for each element.
function par.argsort(a, axis, options) end

---@class parlua.TopOptions
---@field smallest? boolean Takes the least elements, from the least up.

---Gives the `k` greatest elements along an axis, from the greatest down, and their indices. The
---first of equals wins, and NaN is taken last.
---
---```lua
---print(par.array({ 5, 9, 1, 7 }):topk(2)) --> {9, 7} {2, 4}
---```
---@param a parlua.Array
---@param k integer
---@param axis? integer|parlua.TopOptions The last by default. Options may stand in its place.
---@param options? parlua.TopOptions
---@return parlua.Array values
---@return parlua.Array indices
function par.topk(a, k, axis, options) end

---@class parlua.QuantileOptions
---@field keepdims? boolean Leaves each reduced axis, with an extent of 1.

---Gives the middle element, or the mean of the middle two; NaN if there is a NaN, or no element.
---The median filter is `par.image.median`.
---
---```lua
---print(par.array({ 7, 1, 4, 2 }):median()) --> 3.0
---print(par.array({ { 1, 9, 2 }, { 5, 4, 6 } }):median(2)) --> {2.0, 5.0}
---```
---@param a parlua.Array
---@param axes? integer|integer[]|parlua.QuantileOptions Options may stand in their place.
---@param options? parlua.QuantileOptions
---@return any A number without axes, else an array: `f32` for `f32`, and otherwise `f64`.
function par.median(a, axes, options) end

---Gives the value that lies the fraction `q` of the way through the sorted elements, blending the
---nearest two as `numpy.quantile` does by default. It is NaN if there is a NaN, or no element.
---
---```lua
---print(par.range(0, 10):quantile(0.25)) --> 2.5
---print(par.range(0, 10):quantile { 0, 0.5, 1 }) --> {0.0, 5.0, 10.0}
---```
---@param a parlua.Array
---@param q number|number[]|parlua.Array From 0 to 1. Several give the result a new first axis.
---@param axes? integer|integer[]|parlua.QuantileOptions Options may stand in their place.
---@param options? parlua.QuantileOptions
---@return any A number for one `q` without axes, else an array of the type that `median` gives.
function par.quantile(a, q, axes, options) end

---@class parlua.UniqueOptions
---@field counts? boolean Also gives how often each value occurs.

---Gives the distinct values of all the elements, sorted. All NaNs count as one value.
---
---```lua
---print(par.array({ 3, 1, 3, 3 }):unique { counts = true }) --> {1, 3} {1, 3}
---```
---@param a parlua.Array
---@param options? parlua.UniqueOptions
---@return parlua.Array values
---@return parlua.Array? counts
function par.unique(a, options) end

---@class parlua.SearchOptions
---@field side? "left"|"right" Whether a value goes before its equals, the default, or after them.

---Gives the index, from 1 to `#a + 1`, at which each value would be inserted to keep `a` sorted.
---
---```lua
---local edges = par.array { 10, 20, 30 }
---print(edges:searchsorted(20), edges:searchsorted(20, { side = "right" })) --> 2 3
---print(edges:searchsorted(par.array { 5, 25, 99 })) --> {1, 3, 4}
---```
---@param a parlua.Array One axis, in rising order, which is not checked.
---@param values parlua.Array|number|boolean
---@param options? parlua.SearchOptions
---@return any An `i64` array of the values' shape, or an integer for a single value.
function par.searchsorted(a, values, options) end

---@class parlua.BincountOptions
---@field weights? parlua.Array What each element adds in place of 1. It has their shape.
---@field minlength? integer The least number of bins.

---Counts how often each of 0, 1, 2 and so on occurs, up to the greatest element. As in `histogram`,
---the first count is that of 0.
---
---```lua
---local a = par.array { 0, 2, 2 }
---print(a:bincount()) --> {1, 0, 2}
---print(a:bincount { weights = par.array { 0.5, 1, 2 }, minlength = 4 }) --> {0.5, 0.0, 3.0, 0.0}
---```
---@param a parlua.Array Integers from 0 to 2^30 - 1, or booleans.
---@param options? parlua.BincountOptions
---@return parlua.Array An `i64` for each bin, or with weights an `f64`.
function par.bincount(a, options) end

Array.sort = par.sort
Array.argsort = par.argsort
Array.topk = par.topk
Array.median = par.median
Array.quantile = par.quantile
Array.unique = par.unique
Array.searchsorted = par.searchsorted
Array.bincount = par.bincount
