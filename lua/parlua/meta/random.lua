---@meta parlua.random

---Arrays of random numbers. One seed gives the same arrays on every device.
---@class parlua.random
local random = {}

---@class parlua.SeedOptions
---@field stream? integer Each has its own numbers, as each MPI rank should. The default is 0.
---@field position? integer How far along the stream to start, in blocks of 128 bits.

---Starts the numbers afresh. Until the first call, the seed comes from the system.
---
---```lua
---par.random.seed(42, { stream = 1 })
---print(par.random.uniform(3))
---```
---@param seed integer
---@param options? parlua.SeedOptions
function random.seed(seed, options) end

---Gives the arguments with which `seed` goes on from here.
---
---```lua
---local seed, options = par.random.state()
---local first = par.random.uniform(1)[1]
---par.random.seed(seed, options)
---print(par.random.uniform(1)[1] == first)
---```
---@return integer seed
---@return parlua.SeedOptions options
function random.state() end

---Gives floats from 0 up to, but not including, 1.
---
---```lua
---print(par.random.uniform({ 2, 3 }, "f32") * 2 - 1)
---```
---@param shape integer|integer[]
---@param dtype? "f64"|"f32"
---@param device? string
---@return parlua.Array
function random.uniform(shape, dtype, device) end

---Gives normally distributed floats, of mean 0 and standard deviation 1.
---
---```lua
---print(par.random.normal(10000):std())
---```
---@param shape integer|integer[]
---@param dtype? "f64"|"f32"
---@param device? string
---@return parlua.Array
function random.normal(shape, dtype, device) end

---Gives integers from `low` to `high`, both included, as `math.random` does.
---
---```lua
---print(par.random.integers(1, 6, 10, "u8"))
---```
---@param low integer
---@param high integer
---@param shape integer|integer[]
---@param dtype? parlua.Dtype The default is `i64`. The numbers do not depend on it.
---@param device? string
---@return parlua.Array
function random.integers(low, high, shape, dtype, device) end
