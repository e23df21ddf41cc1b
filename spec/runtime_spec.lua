local par = require "parlua"
local support = require "spec.support"

local function shell(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "a"
  assert(pipe:close(), command)
  return (output:gsub("\n$", ""))
end

local function on_cpu(script, env)
  env = env or {}
  env.PARLUA_DEVICE = env.PARLUA_DEVICE or "cpu"
  return support.run(script, { env = env })
end

describe("the module", function()
  it("sets no global, starts no thread, and loads again", function()
    local output = on_cpu [[
      local threads = io.open("/proc/self/status"):read("a"):match "Threads:%s*(%d+)"
      local a = par.array { 1, 2 }
      for name in pairs(package.loaded) do
        if name:find "^parlua" then package.loaded[name] = nil end
      end
      local globals = 0
      setmetatable(_G, { __newindex = function() globals = globals + 1 end })
      local again = require "parlua"
      print(threads, globals, again ~= par, again.clamp(a + again.ones(2), 0, 2.5):sum())
    ]]
    assert.equal("1\t0\ttrue\t4.5\n", output)
  end)

  it("takes its device from par.use, else from PARLUA_DEVICE", function()
    local script = "print(par.device()); par.use 'cpu'; print(par.ones(1).device)"
    assert.equal("emu\ncpu\n", (on_cpu(script, { PARLUA_DEVICE = "emu" })))
    assert.matches(
      'PARLUA_DEVICE: expected .* got "gpu"',
      (on_cpu(script, { PARLUA_DEVICE = "gpu" }))
    )
    local auto = par.cuda.available() and "cuda" or "cpu"
    assert.equal(auto .. "\ncpu\n", (on_cpu(script, { PARLUA_DEVICE = "auto" })))
  end)

  it("exits cleanly after its threads have run, time after time", function()
    for _ = 1, 200 do
      local output, code = on_cpu("x = par.ones(1e6) * 2; print(x:sum())", { OMP_NUM_THREADS = 4 })
      assert.same({ "2000000.0\n", 0 }, { output, code })
    end
  end)
end)

describe("the kernel cache", function()
  local folder
  local script = "print((par.array { 1, 2 } * 3):sum(), par.stats().compiles)"

  local function compiles(env)
    env = env or {}
    env.PARLUA_CACHE = env.PARLUA_CACHE or folder .. "/cache"
    local output = on_cpu(script, env)
    return tonumber(output:match "^9\t(%d+)\n$") or output
  end

  before_each(function()
    folder = shell "mktemp -d"
  end)

  after_each(function()
    shell("rm -r " .. support.quote(folder))
  end)

  it("serves later processes, and is private", function()
    assert.same({ 1, 0 }, { compiles(), compiles() })
    assert.equal("700", shell("stat -c %a " .. support.quote(folder .. "/cache")))
  end)

  it("rebuilds a damaged entry", function()
    compiles()
    shell(("truncate -s 5000 %s/cache/*/*.kernel"):format(support.quote(folder)))
    assert.same({ 1, 0 }, { compiles(), compiles() })
  end)

  it("does not trust a folder that others can write", function()
    compiles()
    shell("chmod 777 " .. support.quote(folder .. "/cache"))
    assert.equal(1, compiles())
  end)

  it("does not trust another user's entry", function()
    compiles()
    if
      not os.execute(("chown 1 %s/cache/*/*.kernel 2>/dev/null"):format(support.quote(folder)))
    then
      return pending "only root can give a file away"
    end
    assert.same({ 1, 0 }, { compiles(), compiles() })
  end)

  it("only costs time where it cannot be made or written", function()
    assert.equal(1, compiles { PARLUA_CACHE = "/dev/null/cache" })
    for _, home in ipairs { "", "/proc/self" } do
      assert.equal(1, compiles { PARLUA_CACHE = "", XDG_CACHE_HOME = "", HOME = home })
    end
    compiles()
    local entry = support.quote(shell(("ls %s/cache/*/*.kernel"):format(support.quote(folder))))
    shell(("rm %s && mkdir %s"):format(entry, entry))
    assert.equal(1, compiles())
  end)

  it("is filled by eight processes at once", function()
    local command =
      "seq 8 | PARLUA_DEVICE=cpu PARLUA_CACHE=%s xargs -P 8 -I @ %s -l par=parlua -e %s"
    local cache = support.quote(folder .. "/cache")
    local output = shell(command:format(cache, os.getenv "LUA" or "lua5.4", support.quote(script)))
    assert.equal(8, select(2, output:gsub("9\t[01]", "")), output)
    assert.same({ "1", 0 }, { shell(("find %s -type f | wc -l"):format(cache)), compiles() })
  end)

  it("keeps nothing of a compiler that was killed or did not finish", function()
    local compiler = folder .. "/cc"
    assert(io.open(compiler, "w"))
      :write([[#!/bin/sh
      cc "$@"
      mkdir "$0.1" && truncate -s 5000 "$2" && kill -9 $$
      mkdir "$0.2" && truncate -s 5000 "$2"
      exit 0
    ]])
      :close()
    shell("chmod +x " .. support.quote(compiler))
    local output = on_cpu(
      "local a = par.array { 1, 2 } * 3; for _ = 1, 3 do print(pcall(a.sum, a)) end",
      { PARLUA_CC = compiler, PARLUA_CACHE = folder .. "/cache", TMPDIR = folder }
    )
    assert.matches("^false.*was stopped: Killed\nfalse.*unfinished\ntrue\t9\n$", output)
    assert.equal("cache\ncc\ncc.1\ncc.2", shell("ls " .. support.quote(folder)))
  end)

  it("keeps each shelf under its limit", function()
    compiles()
    local entry = shell(("ls %s/cache/*/*.kernel"):format(support.quote(folder)))
    for _, name in ipairs { "old.kernel", ".parlua-draft" } do
      local old = entry:gsub("[^/]*$", name)
      shell(("rm %s; truncate -s 5M %s"):format(support.quote(entry), support.quote(old)))
      compiles()
      assert.equal(entry, shell(("find %s -type f"):format(support.quote(folder))))
    end
  end)

  it("unloads kernels to make room, but none that a thread or a graph is using", function()
    local output = on_cpu(
      [[
        local x, y = par.ones(1000), par.ones(1000, "f32", "emu")
        local graph = par.cuda.graph(function() y:assign(y * 2) end)
        local wrong = par.omp.parallel(function()
          for _ = 1, 100 do
            if x:sum() + x:max() + x:min() + x:prod() ~= 1003 then return true end
          end
          return false
        end, { threads = 3 })
        graph:launch()
        local _, mappings = io.open("/proc/self/maps"):read("a"):gsub("r%-xp[^\n]*/kernel", "")
        local loaded = par.stats().kernels_loaded
        print(y[1], mappings == loaded, loaded <= 5, table.unpack(wrong))
        x:sum(); x:max(); x:min(); x:prod(); x:any(); x:all()
        print(par.stats().kernels_loaded == loaded)
      ]],
      { PARLUA_LOADED_KERNELS = 2 }
    )
    assert.equal("2.0\ttrue\ttrue\tfalse\tfalse\tfalse\ntrue\n", output)
  end)

  it("says what to install when there is no compiler, and arrays still work", function()
    local output = on_cpu(
      "local a = par.array { 1, 2 }; print(pcall(a.sum, a)); print(a:copy()[2], par.zeros(2)[1])",
      { PARLUA_CC = "no-such-compiler" }
    )
    assert.matches("^false\t.*no C compiler.*install gcc.*\n2\t0.0\n$", output)
  end)
end)

describe("measuring", function()
  support.each_device(function()
    it("times what a function returns, and refuses one that drops its expression", function()
      local a, calls, setups = par.ones(1000), 0, 0
      local launches = par.stats().launches
      local seconds = par.time(function()
        calls = calls + 1
        return a * 2
      end, {
        setup = function()
          setups = setups + 1
        end,
      })
      assert.is_true(seconds > 0 and calls > 3)
      assert.same({ calls, calls }, { setups, par.stats().launches - launches })
      support.fails(function()
        par.time(function()
          local _ = a - a:mean()
        end)
      end, "dropped")
    end)

    it("shows a kernel's source without running it", function()
      local a = par.ones(10, "f32")
      local launches = par.stats().launches
      assert.matches("f32 v%d+ = sqrtf%(v%d+%);", par.source(a:sqrt() * 2))
      assert.matches("pl_state pl_merge", par.source(a * a, "sum"), 1, true)
      assert.equal(launches, par.stats().launches)
    end)
  end)

  it("generates CUDA that NVRTC compiles", function()
    local works, reason = pcall(par.cuda.ptx, "")
    if not works then
      return pending(reason)
    end
    local a, bytes = par.zeros({ 70, 128 }, "f32", "emu"), par.zeros({ 70, 128 }, "u8", "emu")
    assert.matches("ld.global.v4", par.cuda.ptx(par.source(a:erf() // 3 + a:ldexp(2))), 1, true)
    for _, source in ipairs {
      par.source((a:transpose() % 2):astype "i16"),
      par.source(7 // bytes[{ {}, { 2, -2 } }] << 2),
      par.source(a, "argmax"),
      par.source(a:astype "f64", "sum", 1),
      par.source(bytes[1]:broadcast { 1 << 30, 128 }, "min", 2),
    } do
      assert.matches(".entry pl_kernel", par.cuda.ptx(source), 1, true)
    end
  end)
end)
