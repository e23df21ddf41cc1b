-- par.perf. meta/perf.lua documents it.

require "parlua"

return {
  amdahl = require("parlua.perf.scaling").amdahl,
  bandwidth = require "parlua.perf.bandwidth",
  hockney = require "parlua.perf.hockney",
  scaling = require("parlua.perf.scaling").measure,
} --[[@as parlua.perf]]
