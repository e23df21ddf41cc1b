// What index.c and selection.c share. Here a pick may be a mask too.
#pragma once

#include "array/selection.h"
#include "bind/context.h"
#include "core/keeper.h"

// Adds the array at `index`, which must outlive the picks.
void pl_add_pick(lua_State *L, int index, pl_picks *picks, int axis, int name);
// Pushes the picked elements.
int pl_read_picks(lua_State *L, pl_array *array, const pl_picks *picks);
// Writes the value at `index` to the picked elements of a computed array.
void pl_write_picks(lua_State *L, pl_array *target, const pl_picks *picks, int index);

// The array that the value at `index` assigns; or nullptr, with a scalar of the target's type.
pl_array *pl_check_assigned(lua_State *L, int index, const pl_array *target, pl_scalar *scalar);
