-- MPI between two ranks on one machine, beside C and mpi4py. A message's time is half that of a
-- trip there and back.
local SMALL, ROW, LARGE = 1, 2048, 1 << 23 -- counts of f64

local IN_LUA = [[
  local world, b = par.mpi.world, par.zeros(#a)
  local rank, other, number = world.rank, 1 - world.rank, a[1]
  local record = { step = 1, residual = 0.5, name = "north" }
  return function()
    for _ = 1, %d do %s end
    return %s
  end]]

local IN_PYTHON = [[
world = MPI.COMM_WORLD
rank, other, buffers = world.rank, 1 - world.rank, {}
def run(a):
    if not buffers:
        buffers["b"] = numpy.zeros_like(a)
    b, number = buffers["b"], float(a[0])
    record = {"step": 1, "residual": 0.5, "name": "north"}
    for _ in range(%d):
        %s
    return %s
]]

---@param count integer the length of the input `a`, and of the buffer `b`
---@param case table Its `parlua` and `mpi4py` are a loop's body, which leaves its result in `b`.
local function work(count, case)
  -- The first call, which is not timed, must be long enough to fill the pool that values come from.
  local repeats = count == LARGE and 6 or 200
  local rounds = case.is_trip and repeats // 2 or repeats
  case.ranks, case.device, case.repeats = 2, "cpu", repeats
  case.inputs = { a = { shape = { count }, dtype = "f64" } }
  case.parlua = IN_LUA:format(rounds, case.parlua, case.result or "b")
  case.mpi4py = case.mpi4py
    and IN_PYTHON:format(rounds, case.mpi4py:gsub("\n", "\n        "), case.result or "b")
  case.C = case.C and ("messages.c %s %d %d"):format(case.C, count, repeats)
  return case
end

local function into_buffer(name, count, target)
  return work(count, {
    name = name .. ", one way, into a buffer",
    is_trip = true,
    parlua = [[
      if rank == 0 then world:send_from(a, 1) end
      world:recv_into(b, other)
      if rank == 1 then world:send_from(b, 0) end]],
    mpi4py = "if rank == 0: world.Send(a, 1)\nworld.Recv(b, other)\nif rank == 1: world.Send(b, 0)",
    C = "send",
    target = target,
  })
end

local NEAR_C = { within = 1.05, of = "C" }

return {
  into_buffer("8-byte array", SMALL, { speedup = 2, of = "mpi4py" }),
  work(SMALL, {
    name = "small table, one way",
    is_trip = true,
    parlua = [[
      if rank == 0 then world:send(record, 1) end
      b = world:recv(other)
      if rank == 1 then world:send(b, 0) end]],
    mpi4py = "if rank == 0: world.send(record, 1)\nb = world.recv(source=other)\n"
      .. "if rank == 1: world.send(b, 0)",
    result = 'b["residual"]',
    target = { speedup = 2, of = "mpi4py" },
  }),
  work(SMALL, {
    name = "allreduce of a number",
    parlua = 'b = world:allreduce(number, "sum")',
    mpi4py = "b = world.allreduce(number)",
    C = "allreduce",
    compare = { C = "none" }, -- its result is an array
    target = { speedup = 5, of = "mpi4py" },
  }),
  work(ROW, {
    name = "16 KiB halo, both ways at once",
    parlua = "world:sendrecv_into(a, other, b, other)",
    mpi4py = "world.Sendrecv(a, other, 0, b, other)",
    C = "sendrecv",
  }),
  into_buffer("64 MiB array", LARGE, NEAR_C),
  work(LARGE, {
    name = "64 MiB array, one way, as a value",
    is_trip = true,
    parlua = [[
      if rank == 0 then world:send(a, 1) end
      b = world:recv(other)
      if rank == 1 then world:send(b, 0) end]],
    C = "send",
    target = NEAR_C,
  }),
  work(LARGE, {
    name = "64 MiB bcast, into a buffer",
    parlua = "world:bcast(nil, 1, { out = rank == 1 and a or b })",
    mpi4py = "world.Bcast(a if rank == 1 else b, 1)",
    C = "bcast",
    target = NEAR_C,
  }),
  work(LARGE, {
    name = "64 MiB bcast, as a value",
    parlua = "b = world:bcast(a, 1)",
    C = "bcast",
    target = NEAR_C,
  }),
  work(LARGE, {
    name = "64 MiB allreduce, into a buffer",
    parlua = 'world:allreduce(a, "sum", { out = b })',
    mpi4py = "world.Allreduce(a, b)",
    C = "allreduce",
    target = NEAR_C,
  }),
  work(LARGE, {
    name = "64 MiB allreduce, as a value",
    parlua = 'b = world:allreduce(a, "sum")',
    C = "allreduce",
    target = NEAR_C,
  }),
}
