---@meta parlua.filters

---@class parlua.image
local image = {}

---@class parlua.FilterOptions
---@field border? parlua.Border What lies beyond the edges. The default is `"reflect"`.
---@field fill? number|boolean The value of a constant border. The default is 0.

---@class parlua.HarrisOptions
---@field size? integer The side of the window over which gradients are summed. The default is 3.
---@field k? number How much an edge counts against a corner. The default is 0.04.
---@field border? parlua.Border The default is `"reflect"`.

---Blurs each channel with a Gaussian that reaches 4 sigma, rounded.
---
---```lua
---local img = par.array({ { 0, 0, 90, 0, 0 } }, "u8")
---print(par.image.gaussian(img, 1)) --> {{5, 22, 36, 22, 5}}
---```
---@param img parlua.Array
---@param sigma number|number[] In pixels, or `{vertical, horizontal}`.
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.gaussian(img, sigma, options) end

---Returns the mean of each window.
---
---```lua
---local img = par.array({ { 0, 0, 90, 0, 0 } }, "u8")
---print(par.image.box(img, 3)) --> {{0, 30, 30, 30, 0}}
---```
---@param img parlua.Array
---@param size integer|integer[] A side, or `{height, width}`.
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.box(img, size, options) end

---Returns the middle sample of each window; of an even number, the greater of the two.
---
---```lua
---local img = par.array({ { 0, 0, 90, 0, 0 } }, "u8")
---print(par.image.median(img, 3)) -- the speck is gone
---```
---@param img parlua.Array
---@param size integer|integer[] A side, or `{height, width}`.
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.median(img, size, options) end

---Returns the least sample of each window. It shrinks the true parts of a mask.
---
---```lua
---print(par.image.erode(par.array { { true, true, true, false } }, 3))
---```
---@param img parlua.Array
---@param size integer|integer[] A side, or `{height, width}`.
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.erode(img, size, options) end

---Returns the greatest sample of each window. It grows the true parts of a mask.
---
---```lua
---local img = par.array({ { 0, 0, 90, 0, 0 } }, "u8")
---print(par.image.dilate(img, 3)) --> {{0, 90, 90, 90, 0}}
---```
---@param img parlua.Array
---@param size integer|integer[] A side, or `{height, width}`.
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.dilate(img, size, options) end

---Lays the weights over each pixel as they are written, and adds the products. The result has the
---image's type, so convert an unsigned image first to keep negative sums.
---
---```lua
---local img = par.array({ { 0, 0, 90, 0, 0 } }, "u8")
---print(par.image.correlate(img:astype "f32", { { -1, 0, 1 } })) --> {{0.0, 90.0, 0.0, -90.0, 0.0}}
---```
---@param img parlua.Array
---@param weights number[][]|parlua.Array
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.correlate(img, weights, options) end

---As `correlate`, with the weights turned half round.
---
---```lua
---local img = par.array({ { 0, 0, 90, 0, 0 } }, "u8")
---print(par.image.convolve(img, { { 0.1, 0.2, 0.7 } })) --> {{0, 9, 18, 63, 0}}
---```
---@param img parlua.Array
---@param weights number[][]|parlua.Array
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.convolve(img, weights, options) end

---Returns the magnitude of each channel's gradient, as floats. A step of 1 gives 4.
---
---```lua
---local img = par.array({ { 0, 0, 90, 0, 0 } }, "u8")
---print(par.image.sobel(img)) --> {{0.0, 360.0, 0.0, 360.0, 0.0}}
---```
---@param img parlua.Array
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.sobel(img, options) end

---Blurs within regions and keeps their edges: a neighbour counts less the further away it is, and
---the more its colour differs.
---
---```lua
---local img = par.array({ { 10, 14, 10, 200, 204 } }, "u8")
---print(par.image.bilateral(img, 2, 20))
---```
---@param img parlua.Array
---@param sigma_space number In pixels. The window is round, and reaches 1.5 times as far.
---@param sigma_range number In the image's levels. The channels' differences are added up.
---@param options? parlua.FilterOptions
---@return parlua.Array
function image.bilateral(img, sigma_space, sigma_range, options) end

---Returns Harris's measure of `image.gray(img)` as floats: above 0 at corners, below 0 at edges.
---
---```lua
---local img = par.zeros({ 9, 9 }, "u8")
---img[{ { 5, 9 }, { 5, 9 } }] = 255
---print(par.image.harris(img):argmax()) --> 5 5
---```
---@param img parlua.Array
---@param options? parlua.HarrisOptions
---@return parlua.Array
function image.harris(img, options) end
