-- The real GPU's back end: against a mock driver everywhere, and on a GPU where there is one.

local par = require "parlua"
local support = require "spec.support"

local function contains(output, ...)
  for _, text in ipairs { ... } do
    assert.matches(text, output, 1, true)
  end
end

-- It prints the errors of three GPU calls, and then works on the CPU.
local crashing = [[
  local mod = par.cuda.compile [=[
    __global__ void fine(float *x) {}
    __global__ void crash(float *x) { x[1LL << 44] = 1; }
  ]=]
  local a, dropped = par.array({ 1, 2 }, "f32"), par.array { 3 }
  mod.fine:launch({ threads = 1 }, a)
  par.sync()
  mod.crash:launch({ threads = 1 }, a)
  print(pcall(a.totable, a))
  dropped = nil
  par.trim()
  print(pcall(par.array, { 1 }))
  print(pcall(mod.fine.launch, mod.fine, { threads = 1 }, a))
  print(par.cuda.available() or "unavailable", par.array({ 1, 2 }, "i64", "cpu"):totable()[2])
]]

local function check_crash(output, code)
  local _, citations = output:gsub("false[^\n]*a kernel faulted on cuda: [^\n]*it was 'crash'", "")
  assert.equal(3, citations, output)
  contains(output, "CUDA_ERROR_", "unavailable\t2\n")
  assert.equal(0, code)
end

describe("a GPU", function()
  it("cites the first fault from then on, and the CPU works", function()
    local works, reason = par.cuda.available()
    if not works then
      pending(reason)
    end
    check_crash(support.run(crashing, { env = { PARLUA_DEVICE = "cuda" } }))
  end)

  it("takes and gives back large arrays", function()
    local works, reason = par.cuda.available()
    if not works then
      pending(reason)
    end
    local a = par.range(1, 3500001, 1, "i32", "cpu")
    assert.is_true(a:to("cuda"):to("cpu"):tobytes() == a:tobytes())
  end)

  it("is listed if it works, and otherwise says what is missing", function()
    local works, reason = par.cuda.available()
    if works then
      assert.equal(par.cuda.properties("cuda").name, par.cuda.devices()[1].name)
    else
      assert.same({}, par.cuda.devices())
      support.fails(function()
        par.use "cuda"
      end, reason)
    end
  end)
end)

describe("with a mock driver", function()
  local config <close> = assert(io.open((os.getenv "BUILD" or "build") .. "/config.mk"))
  local toolkit = config:read("a"):match "PL_CUDA_HOME='\"(.-)\"'"
  if not toolkit then
    return pending "built without CUDA"
  end

  local folder
  local function build(name, ...)
    local words = { "cc", "-shared", "-fPIC", "-o", folder .. name .. "/libcuda.so.1", ... }
    for i, word in ipairs(words) do
      words[i] = support.quote(word)
    end
    assert(
      os.execute(("mkdir %s && %s"):format(support.quote(folder .. name), table.concat(words, " ")))
    )
  end
  setup(function()
    folder = os.tmpname()
    os.remove(folder)
    build("", "-I", toolkit .. "/include", "spec/fixtures/mock_driver.c")
    build("/empty", "-xc", "/dev/null")
  end)
  teardown(function()
    os.execute("rm -r " .. support.quote(folder))
  end)

  local function run(script, env, prefix)
    env = env or {}
    env.LD_LIBRARY_PATH = (env.LD_LIBRARY_PATH or folder)
      .. ":"
      .. (os.getenv "LD_LIBRARY_PATH" or folder)
    env.PARLUA_DEVICE = "auto"
    return support.run(script, { env = env, prefix = prefix })
  end

  it("says what is missing, and falls back to the CPU", function()
    for _, case in ipairs {
      { { LD_LIBRARY_PATH = folder .. "/empty" }, "no NVIDIA driver" },
      { { MOCK_VERSION = 10020 }, "is newer than the NVIDIA driver", "supports CUDA 10.2" },
      { { MOCK_GPUS = 0 }, "found no GPU" },
      { { MOCK_MAJOR = 3 }, "(sm_30) is too old" },
      { { PARLUA_NVRTC = folder .. "/none.so" }, "no NVRTC", "none.so" },
    } do
      local output =
        run('print(par.device(), #par.cuda.devices(), pcall(par.use, "cuda"))', case[1])
      contains(output, "cpu\t0\tfalse", table.unpack(case, 2))
    end
  end)

  it("is refused to a child of fork(), which may go on with the CPU", function()
    local forker = require "spec.c_module"("forker", "${CC:-cc}")
    local script = [[
      local a = par.array { 1, 2 }
      if package.loadlib(%q, "luaopen_forker")()() then return print(a[2]) end
      print(pcall(a.totable, a))
      par.use "cpu"
      par.sync()
      print(par.array({ 3, 4 }):sum(), (par.cuda.available()))
    ]]
    contains(run(script:format(forker)), "a child of fork() cannot use CUDA", "\n7\tfalse\n2\n")
    os.remove(forker)
  end)

  it("deals a machine's GPUs to its ranks", function()
    local script = [[
      local first, second = par.zeros(1, "u8", "cuda:0"), par.zeros(1, "u8", "cuda:1")
      print(par.device(), par.cuda.properties().name, first.device, second.device)
    ]]
    local function open_mpi(rank)
      return { OMPI_COMM_WORLD_LOCAL_RANK = rank, OMPI_COMM_WORLD_LOCAL_SIZE = 3 }
    end
    local slurm = { SLURM_LOCALID = 1, SLURM_NODEID = 2, SLURM_STEP_TASKS_PER_NODE = "1(x2),2" }
    contains(run(script, open_mpi(2)), "cuda\tMock 0\tcuda\tcuda:1\n")
    contains(run(script, open_mpi(1)), "cuda\tMock 1\tcuda:0\tcuda\n")
    contains(run(script, slurm), "cuda\tMock 1\tcuda:0\tcuda\n")
  end)

  -- The mock runs a stream's work only when something waits for it, so a missing wait shows.
  local streams = [[
    local relay = par.cuda.compile("__global__ void relay(int *to, const int *from) {}").relay
    local s, t = par.cuda.stream(), par.cuda.stream()
    local function send(stream, to, from)
      relay:launch({ threads = 1, stream = stream }, to, from)
    end
    local function int(value) return par.array({ value }, "i32") end
    local function read(stream, a) return stream:run(function() return a[1] end) end
    local a, b, c, d = int(1), int(2), int(3), int(4)
  ]]

  it("sends a GPU's arrays to another rank once their work has ended", function()
    if not package.searchpath("parlua.mpi_core", package.cpath) then
      pending "parlua was built without MPI"
    end
    local aware = require "spec.c_module"("mpi/cuda_aware", "cc")
    finally(function()
      os.remove(aware)
    end)
    local script = streams
      .. [[
      local world = par.mpi.world
      local other = 1 - world.rank
      send(s, b, a)
      assert(world:sendrecv(b, other)[1] == 1)
      send(t, c, d)
      send(s, b, c)
      world:sendrecv_into(c, other, a, other)
      assert(a[1] == 4 and b[1] == 4)
      send(s, b, int(7))
      send(t, c, a)
      world:sendrecv_into(b, other, a, other)
      assert(a[1] == 7 and c[1] == 4)
      local large = par.full(1 << 20, 1 + world.rank, "i32", "cpu"):to "cuda"
      local got = world:sendrecv(large, other)
      world:bcast(large, { out = large })
      world:allreduce(large, "sum", { out = large })
      print(got.device, par.cuda.properties().name, got[1 << 20], large[1 << 20])
    ]]
    for _, prelude in ipairs { "", ('assert(package.loadlib(%q, "*"))'):format(aware) } do
      local output = run(prelude .. script, nil, require "spec.mpirun"(2))
      contains(output, "cuda\tMock 0\t2\t2\n", "cuda\tMock 1\t1\t2\n")
    end
  end)

  for name, case in pairs {
    ["orders a read after a write"] = {
      "send(s, b, a) send(t, c, b) print(read(t, c))",
      "1\n1 waits",
    },
    ["orders a write after a read"] = {
      "send(s, b, a) send(t, a, d) print(read(t, a)) print(read(s, b))",
      "4\n1\n1 waits",
    },
    ["lets reads, and parts of one array, overlap"] = {
      [[local parts = par.zeros({ 2, 1 }, "i32")
        for _ = 1, 200 do send(s, parts[1], a) send(t, parts[2], a) end
        print(read(s, parts[1]), read(t, parts[2]))]],
      "1\t1\n0 waits",
    },
    ["remembers a write through many batches and uses"] = {
      [[local many = par.zeros({ 300, 1 }, "i32")
        send(s, b, a)
        for i = 1, 300 do send(s, many[i], a) send(t, c, d) end
        print(read(t, b))]],
      "1\n",
    },
    ["waits before a dropped array's block is used again"] = {
      [[send(s, b, a) a:close()
        local reused = t:run(int, 9)
        print(read(t, reused), read(s, b))]],
      "9\t1\n1 waits",
    },
    ["waits for an event"] = {
      "send(s, b, a) t:wait(par.cuda.event():record(s)) print(read(t, d))",
      "4\n1 waits",
    },
    ["makes the host wait for copies of a pinned array"] = {
      [[local h = par.cuda.pinned(1, "i32")
        for _, look in ipairs { h.totable, h.tobytes, h.sum, h.copy, function() return h[1] end } do
          s:run(h.assign, h, d)
          local seen = look(h)
          io.write(type(seen) == "string" and seen:byte() or tonumber(seen) or seen[1])
          h[1] = 0
        end
        h[1] = 7 s:run(b.assign, b, h) h[1] = 8 t:run(c.assign, c, h) h:assign(9)
        print(b[1], c[1])]],
      "444447\t8\n",
    },
    ["keeps large copies in two streams apart"] = {
      [[local ones = par.ones(1 << 20, "i32", "cpu")
        local twos = (ones * 2):to "cuda"
        local up = s:run(ones.to, ones, "cuda")
        print(t:run(twos.to, twos, "cpu"):sum() >> 20, up:to("cpu"):sum() >> 20)]],
      "2\t1\n",
    },
    ["captures a graph once, and orders it with streams and the host"] = {
      [[local h = par.cuda.pinned(1, "i32")
        local g = par.cuda.graph(function() send(nil, b, a) send(nil, c, b) h:assign(c) end)
        io.write(c[1])
        for value = 5, 7 do
          d[1] = value send(s, a, d) g:launch { stream = t } io.write(h[1])
        end
        print()]],
      "3567\n5 waits, 3 graph launches, 5 kernel launches",
    },
    ["times a profile's work by events in its streams"] = { -- a kernel and an event take 1 ms each
      [[local report = par.profile(function()
          for _ = 1, 600 do send(s, b, a) send(t, c, d) end
        end)
        local streams = {}
        for _, span in ipairs(report.spans) do
          streams[span.stream] = (streams[span.stream] or 0) + span.seconds
        end
        print(report[1].kind, report[1].count, ("%.3f %.3f"):format(streams[1], streams[2]))]],
      "CUDA C\t1200\t1.200 1.200\n",
    },
    ["cuts a graph in two at a step that may fail"] = {
      [[local g = par.cuda.graph(function()
          send(nil, b, a) local _ = (d // d):eval() send(nil, c, b)
        end)
        g:launch { stream = s } g:launch()
        print(c[1])]],
      "1\n0 waits, 4 graph launches",
    },
    ["keeps each GPU's streams, events and graphs to it"] = {
      [[local far, other = par.array({ 6 }, "i32", "cuda:1"), par.zeros(1, "i32", "cuda:1")
        local g = par.cuda.graph(function() send(nil, other, far) end)
        local there = par.cuda.stream "cuda:1"
        there:run(g.launch, g)
        print(g, read(there, other))
        for _, call in ipairs {
          { send, s, other, far }, { s.run, s, g.launch, g },
          { s.run, s, other.assign, other, far }, { s.wait, s, par.cuda.event "cuda:1" },
        } do
          local _, message = pcall(table.unpack(call))
          print(message:match "put (.*) of cuda:1 in a stream of cuda;")
        end]],
      "graph on cuda:1, 1 step\t6\na kernel\na graph\nwork\nan event\n",
    },
  } do
    it(name, function()
      local output = run(streams .. case[1], { MOCK_REPORT = 1 })
      assert.equal(case[2], output:sub(1, #case[2]), output)
    end)
  end

  it("lists each GPU, and gives a host program its context back", function()
    for _, has_context in ipairs { 0, 1 } do
      local output = run(
        [[
          for _, gpu in ipairs(par.cuda.devices()) do
            print(gpu.device, gpu.name, gpu.major, gpu.memory - gpu.free_memory)
          end
          print(par.device(), (select(2, pcall(par.use, "cuda:2")):gsub("^.-: ", "")))
        ]],
        { MOCK_HOST_CONTEXT = has_context }
      )
      local expected = "cuda\tMock 0\t8\t1\ncuda:1\tMock 1\t8\t2\n"
      assert.equal(expected .. "cuda\tthere is no GPU cuda:2; the last is cuda:1\n", output)
    end
  end)

  it("copies small and large arrays, and reports a lack of memory", function()
    local output = run [[
      for _, count in ipairs { 0, 5, 1 << 20, 3500001 } do
        local a, b = par.range(1, count, 1, "i32", "cpu"), par.range(-count, -1, 1, "i32", "cpu")
        local x, y = a:to "cuda", b:to "cuda"
        assert(x:to("cpu"):tobytes() == a:tobytes() and y:to("cpu"):tobytes() == b:tobytes())
      end
      print(pcall(function() return par.zeros(2 ^ 29, "u8"):eval() end))
      print(par.array({ 7 })[1])
    ]]
    contains(output, "false", "out of memory on cuda", "\n7\n")
  end)

  it("launches what NVRTC compiled, and needs no NVRTC the second time", function()
    local script = [[
      local mod = par.cuda.compile "template <class T> __global__ void show(const T *, int) {}"
      local show = mod["show<float>"]
      show:launch({ threads = { 100, 9 } }, par.array({ 1.5 }, "f32"), 7)
      show:launch({ grid = 2, block = 3, shared = 50000 }, par.array({ 2 }, "f32", "cuda:1"), -1)
      print(show)
      print(pcall(show.launch, show, { grid = 1, block = 129 }, par.array({ 1 }, "f32"), 1))
      print(io.open("/proc/self/maps"):read("a"):find "libnvrtc" and "loaded" or "not loaded")
    ]]
    for _, nvrtc in ipairs { "\nloaded", "\nnot loaded" } do
      contains(
        run(script, { PARLUA_CACHE = folder .. "/cache" }),
        "_Z4showIfEvPKT_i on 0 <<<(4, 3, 1), (32, 4, 1), 0>>> 1.5 7\n",
        "allow 64512\n_Z4showIfEvPKT_i on 1 <<<(2, 1, 1), (3, 1, 1), 50000>>> 2 -1\n",
        "CUDA kernel show<float>(const float *, int)\n",
        "at most 128 threads in a block, got 129",
        nvrtc
      )
    end
  end)

  -- The emulator's compiler accepts more than NVRTC does.
  it("has NVRTC compile the schedules of filters", function()
    local output = run [[
      local image, bytes = par.image, par.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "u8")
      image.dilate(bytes, 3):eval()
      image.median(image.gaussian(bytes:astype "f32", 0.3), { 1, 3 }):eval()
      image.resize(bytes, { 3, 3 }):eval()
      bytes:histogram():eval()
      par.random.normal(3)
      par.zeros(99999, "f32"):topk(200)
      bytes[1]:searchsorted(bytes)
      require("parlua.core").open_selection().mark_firsts(bytes) -- the kernel of unique
      print(bytes.device)
    ]]
    assert.equal("cuda\n", output)
  end)

  it("gives cuBLAS column-major products, in the right context and stream", function()
    local header <close> = io.open(toolkit .. "/include/cublas_api.h")
    if not header then
      pending "built without cuBLAS"
    end
    local name = "libcublas.so." .. assert(header):read("a"):match "CUBLAS_VER_MAJOR (%d+)"
    local driver = { "-L", folder, "-l:libcuda.so.1", "-o", folder .. "/" .. name }
    build("/blas", "-I", toolkit .. "/include", "spec/fixtures/mock_cublas.c", table.unpack(driver))
    local output = run [[
      local products = require "spec.products"
      for _, dtype in ipairs { "f32", "f64" } do
        par.use "cpu"
        local twins = products.direct_pairs(dtype)
        par.use "cuda"
        for i, pair in ipairs(products.direct_pairs(dtype)) do
          products.check(twins[i][1], twins[i][2], pair[1]:matmul(pair[2]))
        end
      end
      print(pcall(par.matmul, par.zeros { 2, 13 }, par.zeros { 13, 2 }))
      local a, whole = par.zeros { 8, 8 }, par.zeros({ 8, 8 }, "i32")
      par.cuda.stream():run(function() a:matmul(a) end)
      local graph = par.cuda.graph(function() a:matmul(a) end)
      print "recorded"
      graph:launch()
      a:matmul(a)
      print(whole:matmul(whole).device) -- which NVRTC compiles
    ]]
    contains(output, "refused by the mock\nstreamed\nrecorded\nstreamed\ncuda\n")
  end)

  it("has NVRTC compile the schedules of scans", function()
    local output = run [[
      local a = par.zeros({ 300, 40 }, "f32")
      a:cumsum()
      a:cumsum(1)
      a:cumprod(2, { exclusive = true, segments = a:gt(0) })
      print(a.device)
    ]]
    assert.equal("cuda\n", output)
  end)

  it("reads signatures from a cubin", function()
    local script = [[
      local mod = par.cuda.load("spec/fixtures/kernels.cu", { defines = { TILE = 8 } })
      print(mod.scalars, mod.bytes, mod.swap, mod.structure)
      print(par.cuda.load("spec/fixtures/state.cu")["report<int, 2>"])
    ]]
    local expected = table.concat {
      "CUDA kernel scalars(double *, long long *, bool, signed char, unsigned short, int, ",
      "unsigned, float, double, unsigned, long long, unsigned long long)\t",
      "CUDA kernel bytes(const void *, char *)\t",
      "CUDA kernel swap(float *, float *, unsigned long long)\t",
      "CUDA kernel structure({float, float})\n",
      "CUDA kernel report<int, 2>(int *)\n",
    }
    assert.equal(expected, (run(script)))
  end)

  it("cites the first fault from then on, and the CPU works", function()
    check_crash(run(crashing))
  end)
end)
