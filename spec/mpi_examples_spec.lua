local mpirun = require "spec.mpirun"
local support = require "spec.support"

describe("examples/mpi", function()
  if not package.searchpath("parlua.mpi_core", package.cpath) then
    pending "parlua was built without MPI"
    return
  end

  local function run(ranks, name, argument)
    local script = ("arg = { '%s' } dofile 'examples/mpi/%s.lua'"):format(argument, name)
    local output, code = support.run(script, { prefix = mpirun(ranks) })
    assert.equal(0, code, output)
    return output
  end

  it("hello.lua greets in the order of the ranks", function()
    assert.matches("^Hello from rank 0 of 3 on %S+\n.*rank 1 of 3.*rank 2 of 3", run(3, "hello"))
  end)

  it("ring.lua passes by every rank", function()
    assert.matches("30 hops and gathered 30\nthe arrays add up to 6\n", run(3, "ring", 10))
    assert.matches("10 hops and gathered 0\nthe arrays add up to 1\n", run(nil, "ring", 10))
  end)

  it("trapezoid.lua gives the rule's exact sum", function()
    local half_width = math.pi / 1000 / 2
    local area = tonumber(run(3, "trapezoid", 1000):match "the area is (%S+)")
    assert.near(2 * half_width / math.tan(half_width), area, 1e-13)
  end)

  it("hybrid.lua counts every point once", function()
    local radius, points = 20, 0
    for x = -radius, radius do
      for y = -radius, radius do
        local room = radius * radius - x * x - y * y
        points = points + (room >= 0 and 2 * math.floor(math.sqrt(room)) + 1 or 0)
      end
    end
    assert.matches(("^%d points"):format(points), run(2, "hybrid", radius))
  end)

  it("workers.lua counts the primes, with workers or none", function()
    assert.matches("^1229 primes", run(3, "workers", 10000))
    assert.matches("^1229 primes", run(nil, "workers", 10000))
  end)
end)
