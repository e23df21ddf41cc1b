-- A pipeline's progress, as one line on the standard error that any thread may redraw.

local core = require "parlua.core"
local par = require "parlua"

local omp = core.omp

local progress = {}

local WIDTH, PAUSE = 30, 0.1
local DONE, DRAWN_AT = 1, 2

---@class parlua.omp.Bar
---@field total integer
---@field start number
---@field state parlua.Array

---@param total integer
---@param wanted any
---@return parlua.omp.Bar? nil if none is to be shown
function progress.new(total, wanted)
  if wanted ~= nil and type(wanted) ~= "boolean" then
    core.expected(wanted, "progress", "true or false")
  end
  if wanted or (wanted == nil and core.has_terminal() and not omp.in_parallel()) then
    return { total = total, start = omp.wtime(), state = par.zeros(2, "f64", "cpu") }
  end
end

---@param bar parlua.omp.Bar?
function progress.advance(bar)
  if not bar then
    return
  end
  omp.critical("parlua.progress", function()
    local state, now = bar.state, omp.wtime() - bar.start
    state[DONE] = state[DONE] + 1
    if now - state[DRAWN_AT] < PAUSE then
      return
    end
    state[DRAWN_AT] = now
    local done = state[DONE]
    local full = math.floor(WIDTH * done / bar.total)
    local line = ("[%s%s] %d/%d, %.0f s left"):format(
      ("#"):rep(full),
      ("."):rep(WIDTH - full),
      done,
      bar.total,
      now * (bar.total - done) / done
    )
    -- The cursor goes back, so that what a stage prints replaces the bar.
    io.stderr:write(line .. "\27[K\r")
  end)
end

---@param bar parlua.omp.Bar?
function progress.clear(bar)
  if bar and bar.state[DRAWN_AT] > 0 then
    io.stderr:write "\27[K"
  end
end

return progress
