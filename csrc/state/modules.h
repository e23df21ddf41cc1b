// What crosses between states by its name: modules, and those of their fields that cannot or should
// not be copied. Each state has its own.
#pragma once

#include "state/serial.h"

// Takes note of the modules that are loaded now.
void pl_survey_modules(lua_State *L, bool even_if_unchanged);
// So does this. Its number changes whenever one has been unloaded or replaced, or the search paths
// or the preloaded modules have changed.
int pl_module_generation(lua_State *L);

// Each writes the name and returns true, if the value has one that the latest survey found.
bool pl_pack_standard_name(pl_packer *packer, lua_CFunction function);
bool pl_pack_module_name(pl_packer *packer, int index);
// Pushes this state's own value of that name, requiring its module if need be.
void pl_unpack_name(pl_unpacker *unpacker);

// Lua's `print`, but its lines stay whole beside other threads'. It stands in for that one.
int pl_print_line(lua_State *L);
