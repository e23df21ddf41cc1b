local where = require("parlua.core").methods.where

---par.where, for Lua values too.
---@return any
return function(condition, a, b)
  if type(condition) == "boolean" then
    return condition and a or b
  end
  return where(condition, a, b)
end
