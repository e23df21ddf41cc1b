# Sourced by configure and setup. `have_NAME` tries the thing itself, since a package manager does
# not know of what was installed by other means. Some also set the variables that they name.

: "${CC:=cc}" "${LUA:=lua5.4}" "${MPICC:=mpicc}"

on_path() { type "$@" &>/dev/null; }

# links "HEADER..." EXPRESSION [FLAG...]: whether a program that computes the expression links.
links() {
  local headers=$1 expression=$2
  shift 2
  {
    printf '#include <%s>\n' stdio.h $headers
    echo "void jump_fcontext(void); int main(void) { return !($expression); }"
  } | $CC $CPPFLAGS -xc - -o /dev/null $LDFLAGS "$@" 2>/dev/null
}

lua_finds() { "$LUA" -e "require '$1'" 2>/dev/null; }

have_libc() { links "" 1; }
have_compiler() {
  $CC -std=c23 -E -xc - &>/dev/null <<<'#if __GNUC__ < 16 && __clang_major__ < 22
#error
#endif'
}
have_openmp() { links omp.h 'omp_get_max_threads()' -fopenmp; }
have_lto() { links "" 1 -flto=auto; }
have_xxhash() { links xxhash.h XXH_VERSION_NUMBER; }
have_dlpack() { links dlpack/dlpack.h 1; }
have_fibers() { links elfutils/libdw.h '(jump_fcontext(), 1)' -lboost_context; }
have_png() { links 'png.h zlib.h' 'png_access_version_number() && zlibVersion()' -lpng -lz; }
have_jpeg() { links jpeglib.h 'jpeg_std_error(0)' -ljpeg; }
have_blas() { links cblas.h 'openblas_get_parallel() >= 0' -lopenblas; }

# Sets LUA_INCDIR. The headers lie beside the interpreter.
have_lua_headers() {
  local prefix folder
  prefix=$(dirname "$(command -v "$LUA")")/..
  for folder in "$LUA_INCDIR" "$prefix"/include/{lua5.4,lua-5.4,lua54,} /usr/include/lua5.4; do
    if grep -qs 'define LUA_VERSION_NUM.*504' "$folder/lua.h"; then
      LUA_INCDIR=$(realpath "$folder")
      return
    fi
  done
  return 1
}

# Sets CUDA_HOME.
have_cuda() {
  local folder beside_nvcc
  on_path nvcc && beside_nvcc=$(dirname "$(realpath "$(command -v nvcc)")")/..
  for folder in "$CUDA_HOME" "$CUDA_PATH" "$beside_nvcc" /usr/local/cuda /opt/cuda /usr; do
    if [[ -f $folder/include/cuda.h && -f $folder/include/nvrtc.h ]]; then
      CUDA_HOME=$(cd "$folder" && pwd)
      return
    fi
  done
  return 1
}

# Sets MPI_CFLAGS and MPI_LIBS.
have_mpi() {
  local word words
  read -ra words < <("$MPICC" -show 2>/dev/null)
  MPI_CFLAGS='' MPI_LIBS=''
  for word in "${words[@]:1}"; do
    case $word in
    -I*) MPI_CFLAGS+=" -isystem ${word#-I}" ;;
    *) MPI_LIBS+=" $word" ;;
    esac
  done
  links mpi.h 'MPI_Init(0, 0)' $MPI_CFLAGS $MPI_LIBS
}
