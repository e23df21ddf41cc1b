-- Tasks that say what they read and write: a wavefront over the tiles of Pascal's triangle.
local par = require "parlua"
local omp = par.omp

local SIDE, TILE = 17, 4
local paths = par.ones({ SIDE, SIDE }, "i64", "cpu")

local function tile(top, left)
  return paths[{ { top, top + TILE - 1 }, { left, left + TILE - 1 } }]
end

omp.parallel(function()
  omp.single(function()
    for top = 2, SIDE, TILE do
      for left = 2, SIDE, TILE do
        omp.task(function()
          for y = top, top + TILE - 1 do
            for x = left, left + TILE - 1 do
              paths[y][x] = paths[y - 1][x] + paths[y][x - 1]
            end
          end
        end, {
          reads = { tile(top - 1, left), tile(top, left - 1) },
          writes = { tile(top, left) },
        })
      end
    end
    omp.taskwait()
    print(paths[SIDE][SIDE] .. " paths cross a 16 x 16 grid")
  end)
end)
