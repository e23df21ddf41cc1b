-- par.mpi. MPI is a module of its own, so that the rest of parlua loads where there is none.
local core = require "parlua.core"

local loaded, mpi_core = pcall(require, "parlua.mpi_core")

---@param key any
local function explain_absence(_, key)
  if type(key) == "string" then
    local reason = tostring(mpi_core):gsub(":\n\tno field.*", "")
    core.raise(
      "parlua has no MPI: install Open MPI (libopenmpi-dev and openmpi-bin on Debian) "
        .. ("and build it again (%s)"):format(reason)
    )
  end
end

if not loaded then
  return setmetatable({}, { __index = explain_absence })
end

-- A function in mpi_core.methods is a method of every communicator.
for name in ("assemble distribute full ones zeros"):gmatch "%S+" do
  mpi_core.methods[name] = function(...)
    return require("parlua.distributed")[name](...)
  end
end

return mpi_core.mpi
