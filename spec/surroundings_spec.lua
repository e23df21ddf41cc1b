-- Odd paths, files from other systems, locales, coroutines and forks.
local build = require "spec.c_module"
local mpirun = require "spec.mpirun"
local par = require "parlua"
local support = require "spec.support"

local omp, quote = par.omp, support.quote

local folder

local function write(name, text)
  assert(io.open(folder .. "/" .. name, "wb")):write(text):close()
  return folder .. "/" .. name
end

local function run(script, env, prefix)
  env = env or {}
  env.PARLUA_DEVICE = "cpu"
  local head = ("local folder = %q "):format(folder)
  local output, code = support.run(head .. script, { env = env, prefix = prefix })
  assert.equal(0, code, output)
  return output
end

setup(function()
  local name = os.tmpname()
  os.remove(name)
  folder = name .. [[ café "a" 'b' $c \d %s *]]
  assert(os.execute("mkdir " .. quote(folder)))
  par.use "cpu"
end)

teardown(function()
  os.execute("rm -r " .. quote(folder))
end)

describe("a folder with spaces, quotes and accents in its name", function()
  it("holds the cache, temporary files, arrays and images", function()
    local script = [[
      local a = par.array({ { 1, 2 } }, "u8")
      par.save(folder .. "/é.npy", a)
      par.image.save(folder .. "/é.png", a)
      local names = par.files(folder .. "/é.*")
      print(par.load(names[1]):sum(), par.image.load(names[2]):sum(), par.stats().compiles > 0)
    ]]
    local env = { PARLUA_CACHE = folder .. "/cache", TMPDIR = folder }
    assert.same({ "3\t3\ttrue\n", "3\t3\tfalse\n" }, { run(script, env), run(script, env) })
  end)
end)

describe("CUDA C from another system", function()
  local MARK = "\xEF\xBB\xBF"
  local header = MARK .. "// caf\xE9, d'été\n#pragma once\n#define TRIPLE(x) \\\n  (x * 3)\n"
  local source = MARK
    .. '// é\n#include "é h.h"\n__global__ void k(int *x) {\n  x[0] = TRIPLE(N);\n}\n'

  local function save(ending)
    write("é h.h", (header:gsub("\n", ending)))
    return write("é k.cu", (source:gsub("\n", ending)))
  end

  it("has its mark, line ends and accents read by the emulator", function()
    for _, ending in ipairs { "\r\n", "\r" } do
      local x = par.zeros(1, "i32")
      par.cuda.load(save(ending), { defines = { N = 7 } }).k:launch({ threads = 1, block = 1 }, x)
      assert.equal(21, x[1])
    end
  end)

  it("has them read by NVRTC, and errors keep their lines", function()
    local works, reason = pcall(par.cuda.ptx, "")
    if not works then
      return pending(reason)
    end
    for _, ending in ipairs { "\r\n", "\r" } do
      local options, text = { name = save(ending), include = { folder } }, source:gsub("\n", ending)
      support.fails(function()
        par.cuda.ptx(text, options)
      end, options.name .. ":4: error", "x[0] = TRIPLE(N);")
      options.defines = { N = 7 }
      assert.matches(", 21;.*st.global", par.cuda.ptx(text, options))
    end
  end)

  it("is refused if a header is UTF-16", function()
    local path = save "\n"
    write("é h.h", "\xFF\xFE/\0/\0\n\0")
    support.fails(function()
      par.cuda.load(path)
    end, "é h.h: expected CUDA C in ASCII or UTF-8")
  end)
end)

describe("a locale", function()
  it("with a decimal comma changes no result and no file", function()
    local definition =
      'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    local command = "localedef -c -i %s %s 2>/dev/null; test -e %s/LC_NUMERIC"
    local locale = quote(folder .. "/comma")
    if not os.execute(command:format(quote(write("comma.txt", definition)), locale, locale)) then
      return pending "localedef cannot make a locale; install locales"
    end
    local output = run(
      [[
        assert(os.setlocale("comma", "numeric"))
        local a = par.map(function(x) return x * 1.25 end, par.array { 1, 2.5 })
        par.save(folder .. "/a.npy", a)
        print(par.load(folder .. "/a.npy"))
        par.parallel_for(1, 1, function(i) print(i + 0.5, i + 1.0) end)
        print(1.5, 2.0)
        local source = "__global__ void k(double *x) { x[0] = X + 0.25; }"
        par.cuda.compile(source, { defines = { X = 0.5 } }).k:launch({ threads = 1, block = 1 }, a)
        print(a[1] == 0.75)
        local report = par.profile(function() par.omp.parallel(function() end) end)
        for _, name in ipairs { "/trace.json", "/plot.svg" } do
          report:save(folder .. name)
          print(io.open(folder .. name):read("a"):match '[:"]%d+,%d', nil)
        end
      ]],
      { LOCPATH = folder }
    )
    assert.equal(
      "f64 {2} on cpu\n{ 1.25, 3.125}\n1,5\t2,0\n1,5\t2,0\ntrue\nnil\tnil\nnil\tnil\n",
      output
    )
  end)

  it("does not translate the compiler's messages, which parlua reads", function()
    local compiler = write("cc", '#!/bin/sh\necho "in $LANGUAGE"; exit 1\n')
    os.execute("chmod +x " .. quote(compiler))
    local env = { LANGUAGE = "de", PARLUA_CC = compiler }
    assert.matches("^false\t.*in C\n", run("print(pcall(par.sum, par.array { 1 }))", env))
  end)
end)

describe("a coroutine", function()
  it("may use arrays, loops and regions, and yield between them", function()
    local steps = coroutine.wrap(function()
      local a, sum = par.range(1, 4) * 2, 0
      coroutine.yield(a:sum())
      par.parallel_for(1, #a, function(i)
        sum = sum + a[i]
      end)
      coroutine.yield(sum)
      return omp.parallel(function()
        return coroutine.wrap(function()
          omp.barrier()
          coroutine.yield(omp
            .task(function()
              return a[4]
            end)
            :wait())
        end)()
      end, { threads = 2 })[2]
    end)
    assert.same({ 20, 20, 8 }, { steps(), steps(), steps() })
  end)

  it("cannot yield out of a function that parlua calls, which leaves nothing half done", function()
    local lock, stream, threads = omp.lock(), par.cuda.stream(), omp.max_threads()
    for _, caller in ipairs {
      par.time,
      par.profile,
      par.cuda.graph,
      omp.parallel,
      omp.critical,
      omp.single,
      function(fn)
        par.perf.scaling(fn, { threads = { 1, 2 } })
      end,
      function(fn)
        lock:run(fn)
      end,
      function(fn)
        stream:run(fn)
      end,
    } do
      local _, message = coroutine.resume(coroutine.create(caller), function()
        coroutine.yield()
      end)
      assert.matches("attempt to yield", message)
      assert.same({ threads, 3 }, { omp.max_threads(), par.array({ 1, 2 }):sum() })
    end
    assert.is_true(lock:test())
    lock:unset()
  end)
end)

describe("a child of fork()", function()
  local path, head

  setup(function()
    path = build("forker", "${CC:-cc}")
    head = ("local function fork() return package.loadlib(%q, 'luaopen_forker')()() end "):format(
      path
    )
  end)

  teardown(function()
    os.remove(path)
  end)

  it("has threads, regions and BLAS of its own, and so has its parent still", function()
    local script = [[
      local function work()
        local square = par.ones({ 200, 200 })
        local stopped = not pcall(par.omp.parallel, function()
          assert(par.omp.thread_num() > 0)
          while true do end
        end)
        print(par.ones(1e6):sum(), par.matmul(square, square)[1][1], stopped)
      end
      work()
      local status = fork()
      work()
      print(status)
    ]]
    local line = "1000000.0\t200.0\ttrue\n"
    assert.equal(
      line .. line .. "nil\n" .. line .. "0\n",
      run(head .. script, { OMP_NUM_THREADS = 3, ASAN_OPTIONS = "detect_leaks=0" })
    )
  end)

  it("ends with a message if it would wait for the threads of its parent's region", function()
    local output = run(head .. [[
      local statuses = par.omp.parallel(function()
        local status = par.omp.critical(fork)
        par.omp.barrier()
        return status
      end, { threads = 2 })
      print(table.unpack(statuses))
    ]])
    assert.matches("a child of fork%(%) cannot leave .*\n1\t1\n$", output)
  end)

  it("is refused MPI, and its end leaves the job alone", function()
    if not package.searchpath("parlua.mpi_core", package.cpath) then
      return pending "built without MPI"
    end
    local script = [[
      local world = par.mpi.world
      local status = fork()
      if not status then
        io.write(select(2, pcall(world.barrier, world)), "\n")
        os.exit(3, true)
      end
      assert(world:allreduce(status, "sum") == 6)
    ]]
    assert.matches("a child of fork() cannot use MPI", run(head .. script, {}, mpirun(2)), 1, true)
  end)
end)
