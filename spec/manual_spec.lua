local help = require "parlua.help"
local lfs = require "lfs"
local manual = require "parlua.manual"
local par = require "parlua"
local printer = require "spec.printer"
local shown = require "spec.shown"
local support = require "spec.support"

local entries = manual.read()

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

local function files(folder, pattern)
  local names = {}
  for name in lfs.dir(folder) do
    names[#names + 1] = name:match(pattern)
  end
  table.sort(names)
  return names
end

-- MPI gets a process of its own, with no leak check: Open MPI's plug-ins would fail it.
local function run_with_mpi(script)
  if not package.searchpath("parlua.mpi_core", package.cpath) then
    return nil
  end
  local output, code = support.run(script, { env = { LSAN_OPTIONS = "detect_leaks=0" } })
  assert.equal(0, code, output)
  return output
end

local LIST_EXPORTS = [[
  -- What loads or starts on first use is not there for `pairs` until then.
  assert(par.mpi.world:zeros(1) and par.omp.lock() and par.omp.task(os.time))
  local owners = { par = par }
  for _, name in ipairs { "atomic", "cuda", "image", "mpi", "omp", "perf", "random" } do
    owners["par." .. name] = par[name]
  end
  for _, group in ipairs { owners, require("parlua.manual").objects() } do
    for owner, members in pairs(group) do
      for key in pairs(members) do
        print("export " .. owner .. "." .. key)
      end
    end
  end
]]

describe("the meta files", function()
  it("are all read", function()
    local pages = { table.unpack(manual.pages) }
    table.sort(pages)
    assert.same(files("lua/parlua/meta", "^(.*)%.lua$"), pages)
  end)

  it("declare every export, and nothing else", function()
    local listing = run_with_mpi(LIST_EXPORTS) or pending "built without MPI"
    local exported, declared = {}, {}
    for name in listing:gmatch "export (%S+)" do
      exported[name] = true
    end
    for _, entry in ipairs(entries) do
      if entry.key then
        declared[entry.owner .. "." .. entry.key] = true
      elseif entry.kind == "module" and entry.name ~= "par" then
        declared[entry.name] = true
      end
    end
    local wrong = {}
    for name in pairs(exported) do
      wrong[#wrong + 1] = not declared[name] and name .. " is not declared" or nil
    end
    for name in pairs(declared) do
      wrong[#wrong + 1] = not exported[name] and name .. " does not exist" or nil
    end
    assert.equal("", table.concat(wrong, "\n"))
  end)

  it("describe every export, with an example", function()
    local bare = {}
    for _, entry in ipairs(entries) do
      local text = table.concat((entries[entry.same_as] or entry).lines, "\n")
      bare[#bare + 1] = entry.key and not text:find "^%S.*\n```lua\n" and entry.name or nil
    end
    assert.equal("", table.concat(bare, " "))
  end)

  it("give docs/reference.md", function()
    local output = support.run 'dofile "tools/reference.lua"'
    assert(output == read "docs/reference.md", "docs/reference.md is stale: run `make docs`")
  end)
end)

describe("par.help", function()
  local function shows(x, ...)
    local text = assert(help.text(x))
    for _, part in ipairs { ... } do
      assert(text:find(part, 1, true), ("expected '%s' in:\n%s"):format(part, text))
    end
  end

  it("finds every function, by itself and by its name", function()
    for _, entry in ipairs(entries) do
      if entry.arguments then
        shows(entry.name, manual.signature(entry))
      end
    end
    shows(par.zeros, "par.zeros(", "\n    ")
    shows(par.image.save, "par.image.save(path, img, options)", "path: string", "quality")
    shows("image.load", "par.image.load(")
    shows("launch", "Kernel:launch(", "Graph:launch(")
  end)

  it("describes objects, their methods and modules", function()
    local a = par.zeros(2)
    shows(a, "Methods of Array:", " reshape", "shape: ")
    shows(a.sqrt, "par.sqrt(", "Array:sqrt")
    shows(a.reshape, "reshape(")
    shows(par.image, "In par.image:", " decode")
    shows(par.cuda.compile("__global__ void nothing() {}").nothing, "Methods of Kernel:", " launch")
  end)

  it("keeps a method's results apart from its description", function()
    local report = par.perf.scaling(os.time, { threads = { 1 } })
    shows(report, "(number, number) -- Gives the seconds")
  end)

  it("finds the fields of objects and reports", function()
    shows("rank", "Communicator\n", "  rank: integer")
    shows("predict", "Scaling\n", "Hockney\n")
    shows(par.profile(os.time).save, "Profile\n", "  save: ")
  end)

  it("prints an index when given nothing", function()
    local output = support.run 'require("parlua").help()'
    assert.equal(help.text() .. "\n", output)
    shows(nil, "In par: ", "In par.mpi: ", "Methods of Array: ")
  end)

  it("refuses what is not parlua's", function()
    support.fails(function()
      par.help "zeroes"
    end, 'got "zeroes"', "par.help()")
    support.fails(function()
      par.help(print)
    end, "got another function")
  end)
end)

describe("shown output", function()
  local function check(code)
    local marked, expected = shown.mark(code, "page")
    local path = os.tmpname()
    assert(load(marked, "=page", "t", { print = printer(path), par = par }))()
    local output = read(path)
    os.remove(path)
    shown.check(expected, output)
  end

  it("may leave out an array's heading, spaces, and what `...` stands for", function()
    check "print(0)\nprint(par.array { { 1, 2 }, { 30, 4 } }, 1 / 3) --> {{1, 2}, {30, 4}} 0.33..."
  end)

  it("fails where it is wrong, is never printed, or has another form", function()
    for code, complaint in pairs {
      ["\nprint(12) --> 1"] = "page:2: shows 1 but printed 12",
      ["print(1, 2) --> 12"] = "page:1: shows 12 but printed 1\t2",
      ["if false then\nprint(1) --> 1\nend"] = "page:2: shows 1 but printed nothing",
      ["print(1) -- 1"] = "page:1: write output as",
    } do
      assert.matches(complaint, select(2, pcall(check, code)), 1, true)
    end
  end)
end)

describe("the examples", function()
  local checkout, scratch = lfs.currentdir(), os.tmpname()
  local printed = scratch .. "/printed"

  -- Examples may write files, and may read a photo.
  setup(function()
    os.remove(scratch)
    assert(lfs.mkdir(scratch))
    par.image.save(scratch .. "/photo.jpg", par.linspace(0, 1, 48 * 64 * 3):reshape { 48, 64, 3 })
  end)

  teardown(function()
    os.execute(("rm -r '%s'"):format(scratch))
  end)

  -- Runs a text's blocks as one chunk, so that each sees the locals of those before it.
  local function runs(name, markdown)
    local code, inside = {}, false
    for line in markdown:gmatch "[^\n]*" do
      inside = inside and not line:find "^ *```"
      code[#code + 1] = inside and line or ""
      inside = inside or line:find "^ *```lua$"
    end
    code = table.concat(code, "\n")
    if not code:find "%S" then
      return
    end
    it("of " .. name .. " run, and print what they show", function()
      local marked, expected = shown.mark(code, name)
      if code:find "par%.mpi" then
        local start = 'print = require("spec.printer")(%q) assert(require("lfs").chdir(%q)) '
        local _ = run_with_mpi(start:format(printed, scratch) .. marked)
          or pending "built without MPI"
        return shown.check(expected, read(printed))
      end
      local device, print = par.device(), _G.print
      finally(function()
        _G.print = print
        lfs.chdir(checkout)
        par.use(device)
      end)
      assert(lfs.chdir(scratch))
      _G.print = printer(printed)
      local globals = setmetatable({ par = par, arg = {} }, { __index = _G })
      assert(load(marked, "@" .. name, "t", globals))()
      shown.check(expected, read(printed))
    end)
  end

  for _, entry in ipairs(entries) do
    runs(entry.name, table.concat(entry.lines, "\n"))
  end
  for _, folder in ipairs { "", "docs/" } do
    for _, page in ipairs(files("./" .. folder, ".*%.md$")) do
      if page ~= "reference.md" then
        runs(folder .. page, read(folder .. page))
      end
    end
  end
end)
