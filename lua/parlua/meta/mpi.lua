---@meta parlua.mpi

---Processes that work together, started with `mpirun -np 4 lua5.4 script.lua`. A *value* is a
---number, a boolean, a string, an array on any device, or a table of values.
---@class parlua.mpi
local mpi = {}

---@alias parlua.NamedOperation "sum"|"prod"|"min"|"max"|"minloc"|"maxloc"
---@alias parlua.BitOperation "land"|"lor"|"lxor"|"band"|"bor"|"bxor"
---@alias parlua.Operation parlua.NamedOperation|parlua.BitOperation|fun(a: any, b: any): any

---@class parlua.Status
---@field source integer
---@field tag integer
---@field count integer An array's elements, and 1 for another value.
---@field bare? boolean From a probe: the message is bare elements, and `count` is its bytes.

---@class parlua.CollectiveOptions
---@field out? parlua.Array Where the result goes. The elements then move bare, as C's do.
---@field check? boolean With `false` it is MPI's own call: the ranks do not compare arguments.

---@class parlua.RowOptions: parlua.CollectiveOptions
---@field rows? integer[] How many rows each rank has.

---@class parlua.GridOptions
---@field dims integer[] The ranks along each axis. MPI chooses those that are 0.
---@field periods? boolean|boolean[] Whether all axes, or each, wrap round.

---A group of processes. Every one of them must make the same collective calls, in the same order.
---@class parlua.Communicator
---@field rank integer This process's number, from 0.
---@field size integer How many processes there are.
---@field dims? integer[] A grid's ranks along each axis.
---@field periods? boolean[] Whether each of a grid's axes wraps round.
---@field coords? integer[] This rank's place in a grid, from 0.
local Communicator = {}

---A call that goes on while the program does. It is finished even if the request is dropped.
---@class parlua.Request
local Request = {}

---All the processes of the job: one, without `mpirun`. Its first use starts MPI.
---
---```lua
---local world = par.mpi.world
---print(("rank %d of %d"):format(world.rank, world.size))
---```
---@type parlua.Communicator
mpi.world = nil

---This process alone.
---
---```lua
---print(par.mpi.self.size)
---```
---@type parlua.Communicator
mpi.self = nil

---The name of this rank's machine.
---
---```lua
---print(par.mpi.processor_name())
---```
---@return string
function mpi.processor_name() end

---Seconds since some moment, on this rank.
---
---```lua
---local start = par.mpi.wtime()
---print(par.mpi.wtime() - start)
---```
---@return number
function mpi.wtime() end

---Waits for every request, and gives their results in the same places.
---
---```lua
---local world = par.mpi.world
---local values = par.mpi.waitall { world:irecv(world.rank), world:isend("hello", world.rank) }
---print(values[1])
---```
---@param requests parlua.Request[]
---@return any[] values
---@return parlua.Status[] statuses
function mpi.waitall(requests) end

---Waits for one request that has not yet given its result. Gives `nil` when none is left.
---
---```lua
---local world = par.mpi.world
---local requests = { world:irecv(world.rank), world:isend("hello", world.rank) }
---for position, value in par.mpi.waitany, requests do
---  print(position, value)
---end
---```
---@param requests parlua.Request[]
---@return integer? position
---@return any value
---@return parlua.Status? status
function mpi.waitany(requests) end

---Sends a value, with its type and shape. A large one waits for the receiver.
---
---```lua
---local world = par.mpi.world
---world:send({ step = 1, row = par.ones(3) }, world.rank)
---print(world:recv().row)
---```
---@param value any
---@param dest integer|false `false` is nobody.
---@param tag? integer The default is 0.
function Communicator:send(value, dest, tag) end

---As `send`, but returns only once a receive has taken the message.
---
---```lua
---local world = par.mpi.world
---local request = world:irecv()
---world:ssend(42, world.rank)
---print((request:wait()))
---```
---@param value any
---@param dest integer|false `false` is nobody.
---@param tag? integer The default is 0.
function Communicator:ssend(value, dest, tag) end

---Waits for a value. Its arrays are on `par.device()`.
---
---```lua
---local world = par.mpi.world
---world:send(42, world.rank, 7)
---local value, status = world:recv()
---print(value, status.source, status.tag)
---```
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer `nil` is any tag.
---@return any value
---@return parlua.Status status
function Communicator:recv(source, tag) end

---Sends and receives at once, so a ring of ranks cannot deadlock.
---
---```lua
---local world = par.mpi.world
---local left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
---print((world:sendrecv(world.rank, right, left)))
---```
---@param value any
---@param dest integer|false `false` is nobody.
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer Without it, 0 is sent and any is received.
---@param receive_tag? integer Where it differs from `tag`.
---@return any value
---@return parlua.Status status
function Communicator:sendrecv(value, dest, source, tag, receive_tag) end

---Sends an array's bare elements, as C's `MPI_Send` does. They are copied only if MPI cannot
---reach them where they lie.
---
---```lua
---local world = par.mpi.world
---world:send_from(par.ones(4), world.rank)
---world:recv_into(par.zeros(4))
---```
---@param array parlua.Array
---@param dest integer|false `false` is nobody.
---@param tag? integer The default is 0.
function Communicator:send_from(array, dest, tag) end

---Receives bare elements into an array or a view. A short message leaves the rest as it was, and
---one that is too long is an error.
---
---```lua
---local world = par.mpi.world
---local grid = par.zeros { 2, 4 }
---world:send_from(par.ones(4), world.rank)
---print(world:recv_into(grid[2]).count, grid)
---```
---@param array parlua.Array
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer `nil` is any tag.
---@return parlua.Status status
function Communicator:recv_into(array, source, tag) end

---`send_from` and `recv_into` at once. The arrays may overlap. One whose rank is `false` is not
---looked at.
---
---```lua
---local world = par.mpi.world
---local up, down = world:cart({ dims = { 0 } }):shift(1)
---local block = par.full({ 4, 8 }, world.rank)
---world:sendrecv_into(block[3], down, block[1], up)
---```
---@param from parlua.Array?
---@param dest integer|false `false` is nobody.
---@param into parlua.Array?
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer Without it, 0 is sent and any is received.
---@param receive_tag? integer Where it differs from `tag`.
---@return parlua.Status? status
function Communicator:sendrecv_into(from, dest, into, source, tag, receive_tag) end

---Starts a `send` of the value as it is now. Later writes do not change the message.
---
---```lua
---local world = par.mpi.world
---local request = world:isend(par.ones(3), world.rank)
---print((world:recv()))
---request:wait()
---```
---@param value any
---@param dest integer|false `false` is nobody.
---@param tag? integer The default is 0.
---@return parlua.Request
function Communicator:isend(value, dest, tag) end

---Starts an `ssend`.
---
---```lua
---local world = par.mpi.world
---local request = world:issend(1, world.rank)
---print(request:test(), (world:recv()), (request:test()))
---```
---@param value any
---@param dest integer|false `false` is nobody.
---@param tag? integer The default is 0.
---@return parlua.Request
function Communicator:issend(value, dest, tag) end

---Starts a `recv`.
---
---```lua
---local world = par.mpi.world
---local request = world:irecv()
---world:send("hello", world.rank)
---print((request:wait()))
---```
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer `nil` is any tag.
---@return parlua.Request
function Communicator:irecv(source, tag) end

---Starts a `send_from` of a copy of the elements.
---
---```lua
---local world = par.mpi.world
---local request = world:isend_from(par.ones(4), world.rank)
---world:recv_into(par.zeros(4))
---request:wait()
---```
---@param array parlua.Array
---@param dest integer|false `false` is nobody.
---@param tag? integer The default is 0.
---@return parlua.Request
function Communicator:isend_from(array, dest, tag) end

---Starts a `recv_into`. Leave those elements alone until the request gives the array.
---
---```lua
---local world = par.mpi.world
---local request = world:irecv_into(par.zeros(4))
---world:send_from(par.ones(4), world.rank)
---print((request:wait()))
---```
---@param array parlua.Array
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer `nil` is any tag.
---@return parlua.Request
function Communicator:irecv_into(array, source, tag) end

---Starts a `sendrecv`. The request ends when both halves have, and gives what came.
---
---```lua
---local world = par.mpi.world
---local request = world:isendrecv("hello", world.rank, world.rank)
---print((request:wait()))
---```
---@param value any
---@param dest integer|false `false` is nobody.
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer Without it, 0 is sent and any is received.
---@param receive_tag? integer Where it differs from `tag`.
---@return parlua.Request
function Communicator:isendrecv(value, dest, source, tag, receive_tag) end

---`isend_from` and `irecv_into` as one request.
---
---```lua
---local world = par.mpi.world
---local request = world:isendrecv_into(par.ones(4), world.rank, par.zeros(4), world.rank)
---print((request:wait()))
---```
---@param from parlua.Array?
---@param dest integer|false `false` is nobody.
---@param into parlua.Array?
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer Without it, 0 is sent and any is received.
---@param receive_tag? integer Where it differs from `tag`.
---@return parlua.Request
function Communicator:isendrecv_into(from, dest, into, source, tag, receive_tag) end

---Waits for a message, and describes it without receiving it.
---
---```lua
---local world = par.mpi.world
---world:send(par.ones(5), world.rank)
---print(world:probe().count)
---world:recv()
---```
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer `nil` is any tag.
---@return parlua.Status status
function Communicator:probe(source, tag) end

---As `probe`, but gives `nil` if no such message has come.
---
---```lua
---print(par.mpi.world:iprobe())
---```
---@param source? integer|false `nil` is any rank, and `false` nobody.
---@param tag? integer `nil` is any tag.
---@return parlua.Status? status
function Communicator:iprobe(source, tag) end

---Returns when every rank has called it.
---
---```lua
---par.mpi.world:barrier()
---```
function Communicator:barrier() end

---Starts a barrier. Every rank must use this form.
---
---```lua
---par.mpi.world:ibarrier():wait()
---```
---@return parlua.Request
function Communicator:ibarrier() end

---Gives every rank the root's value. The other ranks' values are not looked at.
---
---```lua
---local world = par.mpi.world
---local settings = world:bcast(world.rank == 0 and { steps = 100 })
---local weights = par.full(3, world.rank)
---world:bcast(weights, 0, { out = weights })
---```
---@param value any
---@param root? integer The default is 0.
---@param options? parlua.CollectiveOptions
---@return any value
---@overload fun(self: parlua.Communicator, value: any, options: parlua.CollectiveOptions): any
function Communicator:bcast(value, root, options) end

---Starts a `bcast`. Every rank must use this form.
---
---```lua
---print((par.mpi.world:ibcast("hello"):wait()))
---```
---@param value any
---@param root? integer The default is 0.
---@param options? parlua.CollectiveOptions
---@return parlua.Request
function Communicator:ibcast(value, root, options) end

---Combines one value from each rank, and gives all of them the result. Arrays are combined element
---by element into a new array on the same device. If the ranks differ in operation, type or shape,
---every one gets an error. A function takes any values, in the order of the ranks.
---
---```lua
---local world = par.mpi.world
---print(world:allreduce(world.rank + 1, "sum"))
---print(world:allreduce(math.sin(world.rank), "maxloc"))
---local totals = par.ones(3)
---world:allreduce(totals, "sum", { out = totals })
---```
---@param value any
---@param operation parlua.Operation
---@param options? parlua.CollectiveOptions
---@return any result
---@return any holder For `minloc` and `maxloc`, the lowest rank that has it.
function Communicator:allreduce(value, operation, options) end

---Starts an `allreduce`. Every rank must use this form.
---
---```lua
---print((par.mpi.world:iallreduce(2, "prod"):wait()))
---```
---@param value any
---@param operation parlua.Operation
---@param options? parlua.CollectiveOptions
---@return parlua.Request
function Communicator:iallreduce(value, operation, options) end

---As `allreduce`, but only the root gets the result. The others get `nil`.
---
---```lua
---print(par.mpi.world:reduce(1, "sum"))
---```
---@param value any
---@param operation parlua.Operation
---@param root? integer The default is 0.
---@param options? parlua.CollectiveOptions
---@return any result
---@return any holder For `minloc` and `maxloc`, the lowest rank that has it.
function Communicator:reduce(value, operation, root, options) end

---As `allreduce`, over the ranks up to and including this one.
---
---```lua
---print(par.mpi.world:scan(10, "sum"))
---```
---@param value any
---@param operation parlua.Operation
---@param options? parlua.CollectiveOptions
---@return any result
---@return any holder For `minloc` and `maxloc`, the lowest rank that has it.
function Communicator:scan(value, operation, options) end

---As `allreduce`, over the ranks before this one. Rank 0 gets `nil`.
---
---```lua
---local offset = par.mpi.world:exscan(10, "sum") or 0
---```
---@param value any
---@param operation parlua.Operation
---@param options? parlua.CollectiveOptions
---@return any result
---@return any holder For `minloc` and `maxloc`, the lowest rank that has it.
function Communicator:exscan(value, operation, options) end

---Gives each rank its item of the root's list, or its run of the rows of the root's array. Unless
---`rows` or `out` says otherwise, the first ranks get the rows that are left over.
---
---```lua
---local world = par.mpi.world
---print(world:scatter(world.rank == 0 and par.range(1, 10)))
---```
---@param values any
---@param root? integer The default is 0.
---@param options? parlua.RowOptions
---@return any value
function Communicator:scatter(values, root, options) end

---Gives the root a list of the ranks' values, and the others `nil`. If the root gives `out`, their
---rows are joined there instead.
---
---```lua
---local world = par.mpi.world
---local names = world:gather(par.mpi.processor_name())
---print(world:gather(par.ones(2), 0, { out = par.zeros(2 * world.size) }))
---```
---@param value any
---@param root? integer The default is 0.
---@param options? parlua.RowOptions
---@return any values
function Communicator:gather(value, root, options) end

---As `gather`, for every rank.
---
---```lua
---local world = par.mpi.world
---print(table.concat(world:allgather(world.rank), " "))
---```
---@param value any
---@param options? parlua.RowOptions
---@return any values
function Communicator:allgather(value, options) end

---Every rank scatters, and gets a list of what each sent it. With `out`, an array's rows are
---exchanged in equal runs.
---
---```lua
---local world = par.mpi.world
---print(world:alltoall(par.range(1, 2 * world.size))[1])
---```
---@param values any
---@param options? parlua.CollectiveOptions
---@return any values
function Communicator:alltoall(values, options) end

---The same ranks, with messages that never meet this communicator's.
---
---```lua
---local private <close> = par.mpi.world:dup()
---```
---@return parlua.Communicator
function Communicator:dup() end

---The ranks that give the same color, in the order of their keys and then of their ranks.
---
---```lua
---local world = par.mpi.world
---print(world:split(world.rank % 2))
---```
---@param color integer|false|nil A rank with none gets `nil`.
---@param key? integer
---@return parlua.Communicator
function Communicator:split(color, key) end

---The ranks on this rank's machine.
---
---```lua
---print(par.mpi.world:split_by_machine().rank)
---```
---@return parlua.Communicator
function Communicator:split_by_machine() end

---Lays the ranks out in a grid, row by row. Those that are left over get `nil`.
---
---```lua
---local grid = par.mpi.world:cart { dims = { 0, 0 }, periods = { false, true } }
---print(grid, grid.coords[1], grid.coords[2])
---```
---@param options parlua.GridOptions
---@return parlua.Communicator
function Communicator:cart(options) end

---In a grid, the ranks so many places before and after this one: `false` past an edge.
---
---```lua
---local ring = par.mpi.world:cart { dims = { 0 }, periods = true }
---local source, dest = ring:shift(1)
---print((ring:sendrecv(ring.rank, dest, source)))
---```
---@param axis integer From 1.
---@param step? integer The default is 1.
---@return integer|false source
---@return integer|false dest
function Communicator:shift(axis, step) end

---The rank at a place in a grid: `false` past an edge.
---
---```lua
---local ring = par.mpi.world:cart { dims = { 0 }, periods = true }
---print(ring:rank_at { -1 })
---```
---@param coords integer[]
---@return integer|false
function Communicator:rank_at(coords) end

---A rank's place in a grid.
---
---```lua
---local ring = par.mpi.world:cart { dims = { 0 }, periods = true }
---print(ring:coords_of(0)[1])
---```
---@param rank integer
---@return integer[]
function Communicator:coords_of(rank) end

---The smaller grid through this rank that has only some of the axes.
---
---```lua
---local row = par.mpi.world:cart({ dims = { 0, 0 } }):sub { false, true }
---```
---@param keep boolean[]
---@return parlua.Communicator
function Communicator:sub(keep) end

---Ends the whole job at once. An uncaught error does the same.
---
---```lua
---local world = par.mpi.world
---if world.size > 1000000 then
---  world:abort(2)
---end
---```
---@param status? integer The default is 1.
function Communicator:abort(status) end

---Frees the communicator once its requests have ended. `world` and `self` stay open.
---
---```lua
---par.mpi.world:dup():close()
---```
function Communicator:close() end

---Waits, and gives what the blocking call would. A later call gives the same again.
---
---```lua
---local world = par.mpi.world
---world:isend(1, world.rank)
---local value, status = world:irecv():wait()
---```
---@return any value
---@return parlua.Status? status
function Request:wait() end

---Whether the request has ended, and then what `wait` gives.
---
---```lua
---local done, value = par.mpi.world:iallreduce(1, "sum"):test()
---```
---@return boolean done
---@return any value
---@return parlua.Status? status
function Request:test() end

---Gives up a receive that has met no message yet. Other requests go on.
---
---```lua
---print(par.mpi.world:irecv():cancel())
---```
---@return boolean cancelled
function Request:cancel() end

---Cancels the request if it can, and drops it.
---
---```lua
---local request <close> = par.mpi.world:irecv()
---```
function Request:close() end

return mpi
