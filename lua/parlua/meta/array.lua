---@meta parlua.array

---@class parlua
local par = {}

---@alias parlua.Dtype "bool"|"i8"|"u8"|"i16"|"u16"|"i32"|"u32"|"i64"|"u64"|"f32"|"f64"

---A size, or a list of up to 8.
---@alias parlua.Shape integer|integer[]

---An axis or a list of them. Negative ones count from the last.
---@alias parlua.Axes integer|integer[]

---With no array among a function's operands, its result is a Lua value.
---@alias parlua.Operand parlua.Array|number

---@class parlua.ReduceOptions
---@field keepdims? boolean Keeps the reduced axes, with size 1, so that the result broadcasts.

---@class parlua.SpreadOptions: parlua.ReduceOptions
---@field ddof? integer Taken off the count before dividing: 1 for a sample. The default is 0.

---An array, or a view of one. `a[i]` is an element or a view of a row. `a[{ i, { 2, 8, 3 }, {} }]`
---takes an index, a range or all of each axis. `a[mask]` and `a[indices]` give copies of the
---elements that they pick. All can be assigned to. The operators
---`+ - * / // % ^ & | ~ << >>` work on each element, and broadcast.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---a[{ {}, -1 }] = 0
---print(a[2][1], #a, a * 10 + a[1])
---```
---@class parlua.Array
---@field shape integer[]
---@field dtype parlua.Dtype
---@field device string
---@field ndim integer
---@field size integer The number of elements.
---@field [integer|table|parlua.Array] any
---@operator add(parlua.Operand): parlua.Array
---@operator sub(parlua.Operand): parlua.Array
---@operator mul(parlua.Operand): parlua.Array
---@operator div(parlua.Operand): parlua.Array
---@operator idiv(parlua.Operand): parlua.Array
---@operator mod(parlua.Operand): parlua.Array
---@operator pow(parlua.Operand): parlua.Array
---@operator band(parlua.Operand): parlua.Array
---@operator bor(parlua.Operand): parlua.Array
---@operator bxor(parlua.Operand): parlua.Array
---@operator shl(parlua.Operand): parlua.Array
---@operator shr(parlua.Operand): parlua.Array
---@operator unm: parlua.Array
---@operator bnot: parlua.Array
---@operator len: integer
local Array = {}

---Makes an array from nested tables, or one with no axes from a single value. The default type is
---`bool`, `i64` or `f64`, as the values need. A value that the type cannot hold is an error.
---
---```lua
---print(par.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "f32"))
---```
---@param values table|number|boolean
---@param dtype? parlua.Dtype
---@param device? string The default is `par.device()`.
---@return parlua.Array
function par.array(values, dtype, device) end

---Makes an array of zeros, by default `f64`.
---
---```lua
---print(par.zeros({ 2, 3 }, "u8"))
---```
---@param shape parlua.Shape
---@param dtype? parlua.Dtype
---@param device? string The default is `par.device()`.
---@return parlua.Array
function par.zeros(shape, dtype, device) end

---Makes an array of ones, by default `f64`.
---
---```lua
---print(par.ones(4))
---```
---@param shape parlua.Shape
---@param dtype? parlua.Dtype
---@param device? string The default is `par.device()`.
---@return parlua.Array
function par.ones(shape, dtype, device) end

---Makes an array with `value` everywhere, by default of the value's own type.
---
---```lua
---print(par.full({ 2, 2 }, 7))
---```
---@param shape parlua.Shape
---@param value number|boolean
---@param dtype? parlua.Dtype
---@param device? string The default is `par.device()`.
---@return parlua.Array
function par.full(shape, value, dtype, device) end

---Makes the values that `for i = first, last, step` would take: `i64` if `first` and `step` are
---integers, else `f64`. A float range includes a `last` that it misses only by rounding.
---
---```lua
---print(par.range(1, 5), par.range(0, 0.3, 0.1))
---```
---@param first number
---@param last number
---@param step? number
---@param dtype? parlua.Dtype
---@param device? string The default is `par.device()`.
---@return parlua.Array
function par.range(first, last, step, dtype, device) end

---Makes `count` evenly spaced values, both ends included.
---
---```lua
---print(par.linspace(0, 1, 5))
---```
---@param first number
---@param last number
---@param count integer
---@param dtype? parlua.Dtype
---@param device? string The default is `par.device()`.
---@return parlua.Array
function par.linspace(first, last, count, dtype, device) end

---Makes an array from its elements' bytes, in row-major order and the machine's byte order. By
---default it is `u8`, with one axis.
---
---```lua
---print(par.frombytes(string.pack("ff", 1.5, 2), "f32", 2))
---```
---@param bytes string
---@param dtype? parlua.Dtype
---@param shape? parlua.Shape
---@param device? string The default is `par.device()`.
---@return parlua.Array
function par.frombytes(bytes, dtype, shape, device) end

---Reads a NumPy `.npy` file.
---
---```lua
---local path = os.tmpname()
---par.save(path, par.range(1, 3))
---print(par.load(path))
---os.remove(path)
---```
---@param path string
---@param device? string
---@return parlua.Array
function par.load(path, device) end

---Writes a NumPy `.npy` file. An old file is replaced only once the new one is whole.
---
---```lua
---local path = os.tmpname()
---par.save(path, par.ones({ 2, 3 }, "f32"))
---os.remove(path)
---```
---@param path string
---@param a parlua.Array
function par.save(path, a) end

---Gives the values as nested tables.
---
---```lua
---print(par.range(1, 3):totable()[2])
---```
---@param a parlua.Array
---@return any
function par.totable(a) end

---Gives the elements' bytes, as `frombytes` takes them.
---
---```lua
---print(par.array({ 104, 105 }, "u8"):tobytes())
---```
---@param a parlua.Array
---@return string
function par.tobytes(a) end

---Gives the value of an array that has one element.
---
---```lua
---print(par.range(1, 4):sum(1):item())
---```
---@param a parlua.Array
---@return any
function par.item(a) end

---Gives an independent copy, with no gaps between its elements.
---
---```lua
---print(par.range(1, 3):flip():copy())
---```
---@param a parlua.Array
---@return parlua.Array
function par.copy(a) end

---Gives an independent copy on a device, also if that is where `a` is.
---
---```lua
---print(par.ones(2):to "cpu")
---```
---@param a parlua.Array
---@param device string
---@return parlua.Array
function par.to(a, device) end

---Gives an independent array of another type. Conversion to an integer type truncates and
---saturates, and NaN gives 0.
---
---```lua
---print(par.array({ -1.5, 7.9, 300 }):astype "u8")
---```
---@param a parlua.Array
---@param dtype parlua.Dtype
---@return parlua.Array
function par.astype(a, dtype) end

---Writes a value to all of `a`, broadcast, and converted as by `astype`. Where the two overlap, it
---is as if all of `value` were read first.
---
---```lua
---local a = par.range(1, 4)
---print(a:assign(a + a:flip()))
---```
---@param a parlua.Array
---@param value parlua.Array|number|boolean|table
---@return parlua.Array `a`
function par.assign(a, value) end

---Computes an expression now. Only timing needs it.
---
---```lua
---local b = (par.ones(3) * 2):eval()
---```
---@param a parlua.Array
---@return parlua.Array `a`
function par.eval(a) end

---Lets go of the array's memory without waiting for the collector. Its views, and expressions built
---from it, stay valid.
---
---```lua
---local a <close> = par.zeros(1e6)
---par.zeros(1000):close()
---```
---@param a parlua.Array
function par.close(a) end

---Gives a view with another shape, or a copy where no view can have it. One size may be -1, for
---whatever is left.
---
---```lua
---print(par.range(1, 6):reshape { 2, -1 })
---```
---@param a parlua.Array
---@param shape parlua.Shape
---@return parlua.Array
function par.reshape(a, shape) end

---Gives a view with the axes reversed, or in the given order.
---
---```lua
---print(par.zeros({ 2, 3, 4 }):transpose({ 2, 1, 3 }).shape[1])
---```
---@param a parlua.Array
---@param order? integer[]
---@return parlua.Array
function par.transpose(a, order) end

---Gives a view that runs backwards along one axis, or along all.
---
---```lua
---print(par.range(1, 4):flip())
---```
---@param a parlua.Array
---@param axis? integer
---@return parlua.Array
function par.flip(a, axis) end

---Gives a view that repeats `a` to fill a shape. It cannot be written to.
---
---```lua
---print(par.range(1, 3):broadcast { 2, 3 })
---```
---@param a parlua.Array
---@param shape parlua.Shape
---@return parlua.Array
function par.broadcast(a, shape) end

---Gives the mask of `a < b`.
---
---```lua
---print(par.range(1, 3):lt(2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.lt(a, b) end

---Gives the mask of `a <= b`.
---
---```lua
---print(par.range(1, 3):le(2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.le(a, b) end

---Gives the mask of `a > b`.
---
---```lua
---print(par.range(1, 3):gt(2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.gt(a, b) end

---Gives the mask of `a >= b`.
---
---```lua
---print(par.range(1, 3):ge(2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.ge(a, b) end

---Gives the mask of `a == b`.
---
---```lua
---print(par.range(1, 3):eq(2))
---```
---@param a parlua.Operand
---@param b parlua.Operand|boolean
---@return any
function par.eq(a, b) end

---Gives the mask of `a ~= b`.
---
---```lua
---print(par.range(1, 3):ne(2))
---```
---@param a parlua.Operand
---@param b parlua.Operand|boolean
---@return any
function par.ne(a, b) end

---Takes `a` where the mask is true and `b` elsewhere. Both are computed everywhere.
---
---```lua
---local x = par.range(-2, 2)
---print(par.where(x:gt(0), x, 0))
---```
---@param mask parlua.Array
---@param a parlua.Operand|boolean
---@param b parlua.Operand|boolean
---@return parlua.Array
function par.where(mask, a, b) end

---Gives the smaller of each pair, or NaN if either is NaN.
---
---```lua
---print(par.minimum(par.range(1, 4), 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.minimum(a, b) end

---Gives the larger of each pair, or NaN if either is NaN.
---
---```lua
---print(par.maximum(par.range(1, 4), 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.maximum(a, b) end

---Brings each element between two bounds. NaN stays NaN.
---
---```lua
---print(par.range(1, 5):clamp(2, 4))
---```
---@param a parlua.Operand
---@param low parlua.Operand
---@param high parlua.Operand
---@return any
function par.clamp(a, low, high) end

---Tells whether `abs(a - b) <= atol + rtol * abs(b)` everywhere. The defaults are 1e-8 and 1e-5.
---NaN is close to nothing.
---
---```lua
---print(par.allclose(par.ones(3), 1 + 1e-7))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@param options? { rtol: number?, atol: number? }
---@return boolean
function par.allclose(a, b, options) end

---Adds up the elements: integers in 64 bits, and floats so that long sums neither stall nor drift.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:sum(1), a:sum())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.ReduceOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.sum(a, axes, options) end

---Multiplies the elements: integers in 64 bits, and floats in `f64`.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:prod(1), a:prod())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.ReduceOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.prod(a, axes, options) end

---Finds the smallest element, or NaN if there is one.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:min(1), a:min())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.ReduceOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.min(a, axes, options) end

---Finds the largest element, or NaN if there is one.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:max(1), a:max())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.ReduceOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.max(a, axes, options) end

---Gives the mean.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:mean(1), a:mean())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.ReduceOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.mean(a, axes, options) end

---Gives the variance.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:var(1), a:var())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.SpreadOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.var(a, axes, options) end

---Gives the standard deviation.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:std(1), a:std())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.SpreadOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.std(a, axes, options) end

---Finds where the first of the smallest elements is, or the first NaN.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:argmin(1), a:argmin())
---```
---@param a parlua.Array
---@param axes? integer One axis.
---@param options? parlua.ReduceOptions
---@return any ... One index an axis, or with an axis an `i64` array of indices along it.
function par.argmin(a, axes, options) end

---Finds where the first of the largest elements is, or the first NaN.
---
---```lua
---local a = par.array { { 1, 2, 3 }, { 4, 5, 6 } }
---print(a:argmax(1), a:argmax())
---```
---@param a parlua.Array
---@param axes? integer One axis.
---@param options? parlua.ReduceOptions
---@return any ... One index an axis, or with an axis an `i64` array of indices along it.
function par.argmax(a, axes, options) end

---Tells whether some element is true, or not 0.
---
---```lua
---print(par.range(1, 4):gt(3):any())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.ReduceOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.any(a, axes, options) end

---Tells whether every element is true, or not 0.
---
---```lua
---print(par.range(1, 4):gt(3):all())
---```
---@param a parlua.Array
---@param axes? parlua.Axes
---@param options? parlua.ReduceOptions
---@return any A Lua value, or with `axes` an array on the same device.
function par.all(a, axes, options) end

---Gives the sum of the products of two arrays of one axis.
---
---```lua
---print(par.dot(par.range(1, 3), par.range(4, 6)))
---```
---@param a parlua.Array
---@param b parlua.Array
---@return number
function par.dot(a, b) end

---@class parlua.HistogramOptions
---@field bins? integer 1 to 2^30. The default is 256, or 2 for `bool`.
---@field min? number The first bin's lower edge.
---@field max? number The last bin's upper edge, which that bin includes.

---Counts the elements in equal bins, with the edges of `numpy.histogram`. By default each value of
---a `u8`, `i8` or `bool` has a bin, and other types go from the least to the greatest finite
---element. NaN and whatever lies beyond the ends are not counted.
---
---```lua
---print(par.array({ 0, 0, 2, 255 }, "u8"):histogram())
---print(par.linspace(0, 1, 9):histogram { bins = 4, min = 0, max = 1 }) --> {2, 2, 2, 3}
---```
---@param a parlua.Array
---@param options? parlua.HistogramOptions
---@return parlua.Array An `i64` for each bin, on the same device.
function par.histogram(a, options) end

---Gives the absolute value; integers stay integers.
---
---```lua
---print(par.abs(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.abs(a) end

---Gives the absolute value, as a float.
---
---```lua
---print(par.fabs(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.fabs(a) end

---Gives the square root.
---
---```lua
---print(par.sqrt(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.sqrt(a) end

---Gives the cube root.
---
---```lua
---print(par.cbrt(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.cbrt(a) end

---Gives e to the power of `a`.
---
---```lua
---print(par.exp(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.exp(a) end

---Gives 2 to the power of `a`.
---
---```lua
---print(par.exp2(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.exp2(a) end

---Gives `exp(a) - 1`, accurate near 0.
---
---```lua
---print(par.expm1(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.expm1(a) end

---Gives the natural logarithm.
---
---```lua
---print(par.log(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.log(a) end

---Gives the logarithm to base 2.
---
---```lua
---print(par.log2(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.log2(a) end

---Gives the logarithm to base 10.
---
---```lua
---print(par.log10(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.log10(a) end

---Gives `log(1 + a)`, accurate near 0.
---
---```lua
---print(par.log1p(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.log1p(a) end

---Gives the binary exponent, as a float.
---
---```lua
---print(par.logb(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.logb(a) end

---Gives the binary exponent, as `i64`.
---
---```lua
---print(par.ilogb(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.ilogb(a) end

---Gives the sine of an angle in radians.
---
---```lua
---print(par.sin(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.sin(a) end

---Gives the cosine of an angle in radians.
---
---```lua
---print(par.cos(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.cos(a) end

---Gives the tangent of an angle in radians.
---
---```lua
---print(par.tan(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.tan(a) end

---Gives the inverse sine, in radians.
---
---```lua
---print(par.asin(par.array { 0.25, 0.5 }))
---```
---@param a parlua.Operand
---@return any
function par.asin(a) end

---Gives the inverse cosine, in radians.
---
---```lua
---print(par.acos(par.array { 0.25, 0.5 }))
---```
---@param a parlua.Operand
---@return any
function par.acos(a) end

---Gives the inverse tangent, in radians.
---
---```lua
---print(par.atan(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.atan(a) end

---Gives the hyperbolic sine.
---
---```lua
---print(par.sinh(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.sinh(a) end

---Gives the hyperbolic cosine.
---
---```lua
---print(par.cosh(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.cosh(a) end

---Gives the hyperbolic tangent.
---
---```lua
---print(par.tanh(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.tanh(a) end

---Gives the inverse hyperbolic sine.
---
---```lua
---print(par.asinh(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.asinh(a) end

---Gives the inverse hyperbolic cosine.
---
---```lua
---print(par.acosh(par.array { 1, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.acosh(a) end

---Gives the inverse hyperbolic tangent.
---
---```lua
---print(par.atanh(par.array { 0.25, 0.5 }))
---```
---@param a parlua.Operand
---@return any
function par.atanh(a) end

---Gives the error function.
---
---```lua
---print(par.erf(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.erf(a) end

---Gives `1 - erf(a)`, accurate for large `a`.
---
---```lua
---print(par.erfc(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.erfc(a) end

---Gives the gamma function.
---
---```lua
---print(par.tgamma(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.tgamma(a) end

---Gives the logarithm of the gamma function's magnitude.
---
---```lua
---print(par.lgamma(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.lgamma(a) end

---Gives the nearest whole number at or below.
---
---```lua
---print(par.floor(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.floor(a) end

---Gives the nearest whole number at or above.
---
---```lua
---print(par.ceil(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.ceil(a) end

---Gives the nearest whole number towards 0.
---
---```lua
---print(par.trunc(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.trunc(a) end

---Gives the nearest whole number, with halves away from 0.
---
---```lua
---print(par.round(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.round(a) end

---Gives the nearest whole number, with halves to even.
---
---```lua
---print(par.rint(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.rint(a) end

---Gives the same as `rint`.
---
---```lua
---print(par.nearbyint(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.nearbyint(a) end

---Gives `round(a)` as `i64`.
---
---```lua
---print(par.lround(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.lround(a) end

---Gives `rint(a)` as `i64`.
---
---```lua
---print(par.lrint(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.lrint(a) end

---Gives the mask of NaNs.
---
---```lua
---print(par.isnan(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.isnan(a) end

---Gives the mask of infinities.
---
---```lua
---print(par.isinf(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.isinf(a) end

---Gives the mask of all but NaNs and infinities.
---
---```lua
---print(par.isfinite(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.isfinite(a) end

---Gives the mask of all but NaNs, infinities, zeros and subnormal numbers.
---
---```lua
---print(par.isnormal(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.isnormal(a) end

---Gives the mask of elements whose sign bit is set.
---
---```lua
---print(par.signbit(par.array { 0.5, 2.5 }))
---```
---@param a parlua.Operand
---@return any
function par.signbit(a) end

---Gives `a ^ b`.
---
---```lua
---print(par.pow(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.pow(a, b) end

---Gives `sqrt(a * a + b * b)`, with no overflow on the way.
---
---```lua
---print(par.hypot(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.hypot(a, b) end

---Gives the angle of the point with y = `a` and x = `b`.
---
---```lua
---print(par.atan2(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.atan2(a, b) end

---Gives the remainder of a division that rounds towards 0.
---
---```lua
---print(par.fmod(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.fmod(a, b) end

---Gives the remainder of a division that rounds to nearest.
---
---```lua
---print(par.remainder(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.remainder(a, b) end

---Gives `a` with the sign of `b`.
---
---```lua
---print(par.copysign(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.copysign(a, b) end

---Gives the next float after `a` towards `b`.
---
---```lua
---print(par.nextafter(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.nextafter(a, b) end

---Gives `a - b` where that is positive, and 0 elsewhere.
---
---```lua
---print(par.fdim(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.fdim(a, b) end

---Gives the smaller of each pair, passing over NaN.
---
---```lua
---print(par.fmin(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.fmin(a, b) end

---Gives the larger of each pair, passing over NaN.
---
---```lua
---print(par.fmax(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.fmax(a, b) end

---Gives `a` times 2 to the whole power `b`.
---
---```lua
---print(par.ldexp(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.ldexp(a, b) end

---Gives the same as `ldexp`.
---
---```lua
---print(par.scalbn(par.array { 1.5, 5 }, 2))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@return any
function par.scalbn(a, b) end

---Gives `a * b + c`, rounded once. Nothing else fuses a multiplication with an addition.
---
---```lua
---print(par.fma(par.array { 1.5, 5 }, 2, 1))
---```
---@param a parlua.Operand
---@param b parlua.Operand
---@param c parlua.Operand
---@return any
function par.fma(a, b, c) end

---Gives a fraction of size 0.5 to 1, and the `i64` power of 2 that makes it `a`.
---
---```lua
---print(par.frexp(par.array { 8.0, 0.3 }))
---```
---@param a parlua.Operand
---@return any
---@return any
function par.frexp(a) end

---Gives the fractional part and then the whole part.
---
---```lua
---print(par.modf(par.array { 2.75, -0.5 }))
---```
---@param a parlua.Operand
---@return any
---@return any
function par.modf(a) end

Array.totable = par.totable
Array.tobytes = par.tobytes
Array.item = par.item
Array.copy = par.copy
Array.to = par.to
Array.astype = par.astype
Array.assign = par.assign
Array.eval = par.eval
Array.close = par.close
Array.reshape = par.reshape
Array.transpose = par.transpose
Array.flip = par.flip
Array.broadcast = par.broadcast
Array.lt = par.lt
Array.le = par.le
Array.gt = par.gt
Array.ge = par.ge
Array.eq = par.eq
Array.ne = par.ne
Array.where = par.where
Array.minimum = par.minimum
Array.maximum = par.maximum
Array.matmul = par.matmul
Array.pad = par.pad
Array.roll = par.roll
Array.clamp = par.clamp
Array.allclose = par.allclose
Array.histogram = par.histogram
Array.sum = par.sum
Array.prod = par.prod
Array.min = par.min
Array.max = par.max
Array.mean = par.mean
Array.var = par.var
Array.std = par.std
Array.argmin = par.argmin
Array.argmax = par.argmax
Array.any = par.any
Array.all = par.all
Array.dot = par.dot
Array.abs = par.abs
Array.fabs = par.fabs
Array.sqrt = par.sqrt
Array.cbrt = par.cbrt
Array.exp = par.exp
Array.exp2 = par.exp2
Array.expm1 = par.expm1
Array.log = par.log
Array.log2 = par.log2
Array.log10 = par.log10
Array.log1p = par.log1p
Array.logb = par.logb
Array.ilogb = par.ilogb
Array.sin = par.sin
Array.cos = par.cos
Array.tan = par.tan
Array.asin = par.asin
Array.acos = par.acos
Array.atan = par.atan
Array.sinh = par.sinh
Array.cosh = par.cosh
Array.tanh = par.tanh
Array.asinh = par.asinh
Array.acosh = par.acosh
Array.atanh = par.atanh
Array.erf = par.erf
Array.erfc = par.erfc
Array.tgamma = par.tgamma
Array.lgamma = par.lgamma
Array.floor = par.floor
Array.ceil = par.ceil
Array.trunc = par.trunc
Array.round = par.round
Array.rint = par.rint
Array.nearbyint = par.nearbyint
Array.lround = par.lround
Array.lrint = par.lrint
Array.isnan = par.isnan
Array.isinf = par.isinf
Array.isfinite = par.isfinite
Array.isnormal = par.isnormal
Array.signbit = par.signbit
Array.pow = par.pow
Array.hypot = par.hypot
Array.atan2 = par.atan2
Array.fmod = par.fmod
Array.remainder = par.remainder
Array.copysign = par.copysign
Array.nextafter = par.nextafter
Array.fdim = par.fdim
Array.fmin = par.fmin
Array.fmax = par.fmax
Array.ldexp = par.ldexp
Array.scalbn = par.scalbn
Array.fma = par.fma
Array.frexp = par.frexp
Array.modf = par.modf
