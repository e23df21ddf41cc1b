rockspec_format = "3.0"
package = "parlua"
version = "scm-1"

-- `luarocks make` builds the checkout that it is run in. `make rock` puts that one's path here.
source = { url = "git+file://." }

description = {
  summary = "Arrays, fused kernels, CUDA C, OpenMP and MPI for Lua 5.4",
  detailed = [[
Array expressions are fused into kernels and run on every core or on an NVIDIA GPU. CUDA C is
compiled at run time and launched from Lua, on a GPU or on the CPU.]],
  license = "MIT",
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }
external_dependencies = {
  DLPACK = { header = "dlpack/dlpack.h" },
  XXHASH = { header = "xxhash.h" },
}

build = {
  type = "make",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    CPPFLAGS = "-I$(DLPACK_INCDIR) -I$(XXHASH_INCDIR)",
    LUA = "$(LUA)",
    LUA_INCDIR = "$(LUA_INCDIR)",
  },
  install_variables = { PREFIX = "$(PREFIX)", BINDIR = "$(BINDIR)", LUADIR = "$(LUADIR)", LIBDIR = "$(LIBDIR)" },
  copy_directories = { "docs", "examples" },
}
