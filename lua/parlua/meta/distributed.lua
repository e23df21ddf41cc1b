---@meta

---An array whose rows are split over the ranks of a communicator. Operators, element-wise
---functions, `par.map`, `par.reduce`, reductions, `histogram`, `par.stencil`, the window filters,
---indexing and assignment take it as they take an ordinary array. Every rank makes the same calls.
---Reading its fields and printing it involve no other rank.
---
---```lua
---local d = par.mpi.world:distribute(par.range(1, 12):reshape { 6, 2 })
---print((d * d):sum(), d.first, d.last, d.block)
---```
---@class parlua.Distributed: parlua.Array
---@field block parlua.Array This rank's rows, which may be none. Writing to it changes the whole.
---@field first integer The row of the whole that is the block's first.
---@field last integer The row that is its last; `first - 1` for an empty block.
---@field comm parlua.Communicator
local Distributed = {}

---Gives the root the whole as a new ordinary array, and the other ranks nil.
---
---```lua
---local whole = par.mpi.world:ones({ 4, 2 }):gather()
---if whole then print(whole) end
---```
---@param root? integer The default is 0.
---@return parlua.Array?
function Distributed:gather(root) end

---Gives every rank the whole, as a new ordinary array.
---
---```lua
---print(par.mpi.world:ones({ 4, 2 }):allgather())
---```
---@return parlua.Array
function Distributed:allgather() end

---@class parlua.Communicator
local Communicator = {}

---Splits a copy of the root's array by rows over the ranks, as evenly as it can. The blocks are on
---`par.device()`.
---
---```lua
---local world = par.mpi.world
---print(world:distribute(world.rank == 0 and par.range(1, 10) or nil))
---```
---@param a parlua.Array? Only the root's is read.
---@param root? integer The default is 0.
---@return parlua.Distributed
function Communicator:distribute(a, root) end

---Makes a distributed array of each rank's block, in the order of the ranks, with no copy. The
---blocks may differ in their number of rows, and in nothing else.
---
---```lua
---local world = par.mpi.world
---print(#world:assemble(par.random.uniform { world.rank + 1, 3 }))
---```
---@param block parlua.Array
---@return parlua.Distributed
function Communicator:assemble(block) end

---As `par.zeros`, but distributed: each rank makes only its own rows.
---
---```lua
---print(par.mpi.world:zeros({ 4, 3 }, "f32"))
---```
---@param shape parlua.Shape
---@param dtype? parlua.Dtype
---@param device? string
---@return parlua.Distributed
function Communicator:zeros(shape, dtype, device) end

---As `par.ones`, but distributed.
---
---```lua
---print(par.mpi.world:ones(1000):sum())
---```
---@param shape parlua.Shape
---@param dtype? parlua.Dtype
---@param device? string
---@return parlua.Distributed
function Communicator:ones(shape, dtype, device) end

---As `par.full`, but distributed.
---
---```lua
---print(par.mpi.world:full({ 4, 3 }, 20.5))
---```
---@param shape parlua.Shape
---@param value number|boolean
---@param dtype? parlua.Dtype
---@param device? string
---@return parlua.Distributed
function Communicator:full(shape, value, dtype, device) end
