local mpirun = require "spec.mpirun"
local par = require "parlua"
local support = require "spec.support"

describe("distributed arrays", function()
  if not package.searchpath("parlua.mpi_core", package.cpath) then
    pending "parlua was built without MPI"
    return
  end

  local function run(ranks, device, script)
    local env = {
      PARLUA_DEVICE = device,
      PARLUA_CC = "spec/fixtures/quick-cc",
      OMPI_MCA_mpi_yield_when_idle = "1", -- other specs share the cores
    }
    local output, code = support.run(script, { prefix = mpirun(ranks), env = env })
    assert.equal(0, code, output)
    return output
  end

  local function check(ranks, device)
    local output = run(ranks, device, 'dofile "spec/fixtures/distributed.lua"')
    assert.equal(ranks, select(2, output:gsub("passed on rank %d of " .. ranks, "")), output)
  end

  for _, ranks in ipairs { 1, 2, 3, 5 } do
    it(("give the results of ordinary ones on %d ranks"):format(ranks), function()
      check(ranks, "cpu")
    end)
  end

  support.each_device(function(device)
    if device ~= "cpu" then
      it("exchange rows between devices", function()
        check(2, device)
      end)
    end
  end)

  it("blur a photo in examples/mpi/blur.lua as one rank does", function()
    local stem = os.tmpname()
    local input, output = stem .. "-in.png", stem .. "-out.png"
    finally(function()
      os.remove(stem)
      os.remove(input)
      os.remove(output)
    end)
    par.random.seed(1)
    local photo = par.random.integers(0, 255, { 50, 21, 3 }, "u8", "cpu")
    par.image.save(input, photo)
    local script = ("arg = { %q, %q, '1' } dofile 'examples/mpi/blur.lua'"):format(input, output)
    assert.matches("^Blurred 21 x 50 pixels on 3 ranks", run(3, "cpu", script))
    assert.equal(par.image.gaussian(photo, 1):tobytes(), par.image.load(output):tobytes())
  end)
end)
