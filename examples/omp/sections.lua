-- sections: different work on different threads.
local omp = require("parlua").omp

local text = "the quick brown fox jumps over the lazy dog"
local words, vowels = omp.sections(function()
  return select(2, text:gsub("%a+", ""))
end, function()
  return select(2, text:gsub("[aeiou]", ""))
end)
print(words .. " words, " .. vowels .. " vowels")
