-- parlua: arrays on CPU and GPU. The modules in meta/ document every export.

local core = require "parlua.core"

-- Errors cite the first line outside this folder.
core.set_library(debug.getinfo(1, "S").source:match "^(.*)init%.lua$" or "")

for name, method in pairs(require "parlua.derived") do
  core.methods[name] = method
end

-- Another kind of array, such as a distributed one, can take over what is offered.
local offer = core.open_kinds().offer
for name, method in pairs(core.methods) do
  core.methods[name] = offer(name, method)
end

---@type table<string, any>
local par = {}
for _, functions in ipairs { core.functions, core.methods } do
  for name, fn in pairs(functions) do
    par[name] = fn
  end
end

par.time = require "parlua.time"

par.stencil = core.make_stencil(function(...)
  return require "parlua.stencil"(...)
end)

for name in ("concat map reduce save scan source stack stencil"):gmatch "%S+" do
  par[name] = offer(name, par[name])
end

---@param fn function
---@param options parlua.ProfileOptions?
function par.profile(fn, options)
  return require "parlua.perf.profile"(fn, options)
end

---@param subject any
function par.help(subject)
  return require("parlua.help").show(subject)
end

local loaded_on_use =
  { atomic = true, cuda = true, image = true, mpi = true, omp = true, perf = true, random = true }

setmetatable(par, {
  __index = function(_, name)
    if loaded_on_use[name] then
      par[name] = require("parlua." .. name)
      return par[name]
    end
  end,
})

return par --[[@as parlua]]
