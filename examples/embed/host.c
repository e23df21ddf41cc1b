// A C program that lends its own pixels to a Lua script, and borrows the script's result.
//
//   cc host.c -o host $(pkg-config --cflags --libs lua5.4) && ./host
#include <lualib.h>
#include <parlua.h>
#include <stdio.h>

enum { HEIGHT = 3, WIDTH = 4 };

static float pixels[HEIGHT][WIDTH] = {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}};

static const char script[] = "local picture = ...\n"
                             "picture:assign(picture:flip(2) * 10)\n"
                             "return picture:sum(2)";

// parlua fails by raising Lua errors, so this runs under lua_pcall.
static int run(lua_State *L) {
  const parlua_api *parlua = parlua_open(L);
  if (luaL_loadstring(L, script) != LUA_OK) return lua_error(L);

  // These last longer than the Lua state, so they need no deleter.
  static int64_t shape[] = {HEIGHT, WIDTH};
  static DLManagedTensor picture = {.dl_tensor = {.data = pixels,
                                                  .device = {kDLCPU, 0},
                                                  .ndim = 2,
                                                  .dtype = {kDLFloat, 32, 1},
                                                  .shape = shape}};
  parlua->lend(L, &picture);
  lua_call(L, 1, 1);

  DLManagedTensor *loan = parlua->borrow(L, -1);
  const float *sums = loan->dl_tensor.data;
  for (int y = 0; y < HEIGHT; y++)
    printf("row %d starts with %g and adds up to %g\n", y, pixels[y][0],
           sums[y * loan->dl_tensor.strides[0]]);
  loan->deleter(loan);
  return 0;
}

int main(void) {
  lua_State *L = luaL_newstate();
  if (!L) return 1;
  luaL_openlibs(L);
  lua_pushcfunction(L, run);
  int status = lua_pcall(L, 0, 0, 0);
  if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return status != LUA_OK;
}
