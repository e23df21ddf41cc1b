local build = require "spec.c_module"
local par = require "parlua"
local support = require "spec.support"

local DL_UINT, DL_FLOAT = 1, 2

describe("a host", function()
  local path, host

  setup(function()
    path = build("guest", "${CC:-cc}")
    host = assert(package.loadlib(path, "luaopen_guest"))()
    par.use "cpu"
  end)

  teardown(function()
    os.remove(path)
  end)

  local function run_with_host(script)
    local head = ("local host = package.loadlib(%q, 'luaopen_guest')() "):format(path)
    -- malloc counts what its threads' caches hold as in use.
    local env = { GLIBC_TUNABLES = "glibc.malloc.tcache_count=0" }
    local output, code = support.run(head .. script, { env = env })
    assert.equal(0, code, output)
    return output
  end

  it("shares lent memory with scripts, and gets it back after the last view", function()
    local a, address = host.lend(DL_FLOAT, 64, 2, 3, "early")
    a:assign(7)
    local before, row = a + 1, a[1]
    assert.equal(7, host.exchange(address, 2))
    assert.same({ { 2, 7, 7 }, 48 }, { row:totable(), before:sum() })
    a:close()
    assert.equal(1, host.count_live())
    row:close()
    collectgarbage()
    assert.equal(0, host.count_live())
  end)

  it("may lend memory that lies backwards, or none", function()
    local a <close>, address = host.lend(DL_FLOAT, 64, 2, 3, "flipped")
    a:assign { { 1, 2, 3 }, { 4, 5, 6 } }
    assert.equal(6, host.exchange(address, 0))
    local none <close> = host.lend(DL_FLOAT, 64, 0, 3, "early")
    assert.equal(0, none:sum())
  end)

  it("has no byte touched beyond what it lends", function()
    local image = par.image
    local operations = {
      function(a)
        return a:assign(a:flip(1) // 2 + 1)
      end,
      function(a)
        return par.concat({ a:transpose():copy():sum(2), a:max(1), a:cumsum(2)[1] }, 1)
      end,
      function(a)
        return a:sort()[a:gt(9)]
      end,
      function(a)
        return image.gaussian(a, 1) + image.median(a, 3) + image.resize(a, { 9, 11 }):max()
      end,
      function(a)
        return a:histogram { bins = 7, min = 0, max = 255 }
      end,
    }
    par.random.seed(1)
    for dtype, form in pairs { u8 = { DL_UINT, 8 }, f32 = { DL_FLOAT, 32 } } do
      for _, how in ipairs { "early", "late" } do
        local own = par.random.integers(0, 255, { 37, 131 }):astype(dtype):eval()
        local lent <close> = host.lend(form[1], form[2], 37, 131, how):assign(own)
        for _, operation in ipairs(operations) do
          assert.same(operation(own):totable(), operation(lent):totable())
        end
      end
    end
  end)

  it("keeps a tensor that is refused", function()
    collectgarbage()
    local live = host.count_live()
    support.fails_each({ lend = host.lend }, {
      ["lend(2, 32, 2, 2, 'odd')"] = "a multiple of 4",
      ["lend(2, 16, 2, 2, 'early')"] = "code 2 with 16 bits",
      ["lend(2, 32, 2, 2, 'opencl')"] = "device type 4",
    })
    assert.equal(live, host.count_live())
  end)

  support.each_device(function(device)
    it("lends a device's memory, in place", function()
      local own = par.range(1, 6):reshape({ 2, 3 }):eval()
      local lent = host.lend_again(own:transpose())
      local before = lent * 10
      lent:assign(lent:flip(1) + 1)
      par.sync()
      assert.equal(device == "emu" and "cpu" or device, lent.device)
      assert.same({ { 4, 3, 2 }, { 7, 6, 5 } }, own:totable())
      assert.equal(210, before:sum())
    end)
  end)

  local work = [=[[[
    local par = require "parlua"
    par.use "cpu"
    local a, sum = par.range(1, 100), 0
    par.parallel_for(1, #a, function(i) sum = sum + a[i] end)
    local parts = par.omp.parallel(function() return (a * 2):sum() end, { threads = 2 })
    kept = { par.image.box(a:reshape { 10, 10 }, 3), par.omp.lock(), par.random.uniform(9) }
    return sum + parts[2] ]]]=]

  it("may load parlua in states on several threads", function()
    assert.equal(
      4 * 5 * 15150 .. "\n",
      run_with_host(("print(host.in_states(%s, 4, 5))"):format(work))
    )
  end)

  it("may open and close a state 100 times without a leak", function()
    local output = run_with_host(
      ([=[
      local work = %s
      host.in_states(work, 1, 10) -- which loads the kernels
      local before = host.heap_bytes()
      local total = host.in_states(work, 1, 100)
      print(total, par.stats().bytes_in_use, host.heap_bytes() - before < 8192)]=]):format(
        work
      )
    )
    assert.equal("1515000\t0\ttrue\n", output)
  end)

  it("keeps its signals and its locale", function()
    local output = run_with_host(([=[
      local before = host.settings()
      host.in_states(%s, 1, 1)
      pcall(function() return par.ones(2, "f32", "emu"):sum() end)
      print(before == host.settings())]=]):format(work))
    assert.equal("true\n", output)
  end)

  it("is shown in examples/embed", function()
    local program = os.tmpname()
    finally(function()
      os.remove(program)
    end)
    local sanitizers = os.getenv "ASAN_OPTIONS" and "-fsanitize=address,undefined" or ""
    local command = ". tools/probes.sh; have_lua_headers; "
      .. "$CC %s -Wall -Werror -Iinclude -I$LUA_INCDIR examples/embed/host.c -llua5.4 -o %s && %s"
    local pipe <close> =
      io.popen("bash -c " .. support.quote(command:format(sanitizers, program, program)))
    assert.equal(
      "row 0 starts with 30 and adds up to 60\n"
        .. "row 1 starts with 70 and adds up to 220\n"
        .. "row 2 starts with 110 and adds up to 380\n",
      pipe:read "a"
    )
  end)
end)
