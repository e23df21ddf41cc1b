-- `parlua info`. Each part is tried, so what it says of one that fails is that part's own error.

local core = require "parlua.core"
local par = require "parlua"
local report = require "parlua.perf.report"

---@param device string
local function compute_on(device)
  assert((par.ones(4, "f32", device) * 2):sum() == 8)
end

---@param format string
---@return fun(): string
local function codec(format)
  return function()
    par.image.decode(par.image.encode(par.zeros({ 1, 1 }, "u8", "cpu"), format), { device = "cpu" })
    return "loads and saves"
  end
end

---@type { [1]: string, [2]: fun(): string }[]
local PARTS = {
  {
    "CPU",
    function()
      compute_on "cpu"
      return ("%d OpenMP threads on %d cores"):format(par.omp.max_threads(), par.omp.num_procs())
    end,
  },
  {
    "GPU",
    function()
      compute_on "cuda"
      local names = {}
      for i, gpu in ipairs(par.cuda.devices()) do
        names[i] = ("%s is %s with %s"):format(gpu.device, gpu.name, report.bytes(gpu.memory))
      end
      return table.concat(names, "; ")
    end,
  },
  {
    "CUDA C on the CPU",
    function()
      compute_on "emu"
      return "with checks for bounds and races"
    end,
  },
  {
    "MPI",
    function()
      local _ = par.mpi.world
      local found <close> = assert(io.popen "command -v mpirun")
      local mpirun = assert(found:read "l", "mpirun is not on PATH: install openmpi-bin")
      local is_allowed = os.getenv "OMPI_ALLOW_RUN_AS_ROOT" == "1"
        and os.getenv "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM" == "1"
      assert(
        is_allowed or not os.execute '[ "$(id -u)" = 0 ]',
        "mpirun refuses root: run as another user, or set OMPI_ALLOW_RUN_AS_ROOT=1 and "
          .. "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
      )
      return "through " .. mpirun
    end,
  },
  { "PNG", codec "png" },
  { "JPEG", codec "jpeg" },
  {
    "OpenBLAS",
    function()
      local absence = "par.matmul uses its own kernel: install a libopenblas-openmp-dev that "
        .. "knows this processor, and build parlua again"
      return assert(core.has_blas(), absence) and "for par.matmul"
    end,
  },
}

---@return string
return function()
  local rows = {}
  for i, part in ipairs(PARTS) do
    local works, text = pcall(part[2])
    rows[i] = { part[1], works and "yes" or "no", (works and text or text:gsub("^.-:%d+: ", "")) }
  end
  local has_device, device = pcall(par.device)
  local default = has_device and "New arrays go to " .. device or device:gsub("^.-:%d+: ", "")
  return ("%s\n\n%s."):format(report.table("<<<", rows), default)
end
