/* The crate holds Lua's library but not its interpreter. */
#include "lauxlib.h"
#include "lualib.h"

int main(int argc, char** argv) {
  lua_State* state = luaL_newstate();
  luaL_openlibs(state);
  int failed = argc != 2 || luaL_dofile(state, argv[1]);
  if (failed) fprintf(stderr, "%s\n", lua_tostring(state, -1));
  lua_close(state);
  return failed;
}
