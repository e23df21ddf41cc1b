---@meta parlua.geometry

---@class parlua.image
local image = {}

---@class parlua.ResizeOptions
---@field method? "nearest"|"linear"|"cubic" The default is `"linear"`. Cubic is Catmull-Rom.

---@class parlua.WarpOptions: parlua.ResizeOptions
---@field shape? integer[] The result's `{h, w}`. The default is the image's.
---@field border? parlua.Border The default is `"reflect"`.
---@field fill? number|boolean The constant, and the value at infinity. The default is 0.

---Returns the image at another size, in its own type. The outer edges of the two images coincide.
---Where it shrinks, linear and cubic average over all the pixels that are merged, as Pillow does.
---
---```lua
---local img = par.array({ { 0, 100 } }, "u8")
---print(par.image.resize(img, { 1, 4 })) --> {{0, 25, 75, 100}}
---print(par.image.resize(img, { 2, 4 }, { method = "nearest" }))
---```
---@param img parlua.Array
---@param shape integer[] `{h, w}`, or the shape of an image with the same channels.
---@param options? parlua.ResizeOptions
---@return parlua.Array
function image.resize(img, shape, options) end

---Returns the image whose pixel `[r][c]` is read from `img` at the row and column that the matrix
---makes of `(r, c, 1)`, all counted from 1. A third row of the matrix gives a divisor for both.
---
---```lua
---local img = par.array({ { 10, 20, 30 }, { 40, 50, 60 } }, "u8")
---print(par.image.warp(img, { { 1, 0, 0 }, { 0, 1, 0.5 } })) --> {{15, 25, 30}, ...}
---print(par.image.warp(img, { { 0, 1, 0 }, { 1, 0, 0 } }, { shape = { 3, 2 } })) -- img[c][r]
---```
---@param img parlua.Array
---@param matrix number[][]|parlua.Array 2 rows of 3 numbers, or 3 for a perspective.
---@param options? parlua.WarpOptions
---@return parlua.Array
function image.warp(img, matrix, options) end

---Scores each place where the pattern fits by normalised cross-correlation, from -1 to 1. Element
---`[r][c]` is for the pattern's first pixel on `img[r][c]`. A flat window or pattern scores 0. The
---result is `f32`, or `f64` for an `f64` image.
---
---```lua
---local img = par.sin(par.range(1, 600) ^ 2):reshape { 20, 30 }
---print(par.image.match(img, img[{ { 5, 12 }, { 9, 16 } }]):argmax()) --> 5 9
---```
---@param img parlua.Array
---@param pattern parlua.Array An image with the same channels, of any type, and no larger.
---@return parlua.Array
function image.match(img, pattern) end
