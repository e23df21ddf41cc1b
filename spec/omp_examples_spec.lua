local lfs = require "lfs"
local par = require "parlua"
local support = require "spec.support"

local function run(name, arguments)
  local script = ("arg = { %s } dofile 'examples/omp/%s.lua'"):format(arguments or "", name)
  local output, code = support.run(script)
  assert.equal(0, code, output)
  return output
end

local outputs = {
  atomic = "4000 tickets, each drawn 1 time\n",
  barrier = "20 30 40 10\n",
  critical = "16\n",
  depend = "601080390 paths cross a 16 x 16 grid\n", -- 32 choose 16
  lock = "120 90 90\n",
  loop = "0 0 0 0 0 1 1 1 1 1 2 2 2 2 3 3 3 3\n0 0 0 1 1 1 2 2 2 3 3 3 0 0 0 1 1 1\n",
  ordered = "*\n**\n***\n****\n*****\n",
  parallel = ("hello from thread %d of 4\n"):rep(4):format(0, 1, 2, 3),
  reduction = "mean 5, deviation 2, the last is 4 above\n",
  sections = "9 words, 11 vowels\n",
  single = "reading the settings once\neach of 4 threads has size 8\n",
  task = "75025\n",
}

describe("examples/omp", function()
  for file in lfs.dir "examples/omp" do
    local name = file:match "^(.*)%.lua$"
    if name and name ~= "pipeline" then
      it(file .. " prints its result", function()
        assert.equal(outputs[name], run(name))
      end)
    end
  end

  it("pipeline.lua blurs each photo", function()
    local folder = os.tmpname()
    assert(os.remove(folder) and lfs.mkdir(folder))
    finally(function()
      os.execute("rm -r " .. support.quote(folder))
    end)
    local photos = {}
    for i = 1, 3 do
      photos[i] = par.random.integers(0, 255, { 20, 10 * i, 3 }, "u8", "cpu")
      par.image.save(("%s/%d.ppm"):format(folder, i), photos[i])
    end
    assert.equal("3 photos saved\n", run("pipeline", ("%q, %q"):format(folder .. "/*.ppm", folder)))
    for i, photo in ipairs(photos) do
      local saved = par.image.load(("%s/blurred-%d.ppm"):format(folder, i), { device = "cpu" })
      assert.is_true(par.abs(saved - par.image.gaussian(photo, 2)):max() <= 1)
    end
  end)
end)
