-- par.omp. meta/omp.lua documents it.

require "parlua"

local omp = require("parlua.core").omp
omp.pipeline = require "parlua.omp.pipeline"

return omp --[[@as parlua.omp]]
