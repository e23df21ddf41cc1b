// Streams, events and graphs: objects that begin with their device, which is nullptr once closed.
#pragma once

#include "bind/bind.h"
#include "queue/work.h"

typedef struct {
  const char *name, *expected; // "parlua.event", "an event"
  size_t size;
  const luaL_Reg *methods; // all but `close`
  void (*close)(void *object);
  void (*push_details)(lua_State *L, const void *object); // what follows "event on cpu"
} pl_class;

// Makes its metatable, if this state has none yet.
void pl_open_class(lua_State *L, const pl_class *class);
// It starts zeroed, and so closed. It has one user value.
void *pl_push_object(lua_State *L, const pl_class *class);
// Raises unless it is an open object of the class.
void *pl_check_object(lua_State *L, int index, const char *what, const pl_class *class);

// As lua_call with all results, with the thread's stream and recording set to `where` meanwhile.
void pl_call_in(lua_State *L, int arguments, pl_aside where);
// Makes the running function's call again in that way, and returns the number of its results.
int pl_call_again_in(lua_State *L, pl_aside where);

const pl_stream *pl_check_stream_object(lua_State *L, int index, const char *what);
// The graph that is being recorded keeps all the values on the stack alive.
void pl_anchor_in_graph(lua_State *L);
// It is told of each new array, on top of the stack, and of each array that a function takes.
void pl_note_made_in_graph(lua_State *L);
void pl_enlist_in_graph(lua_State *L, int index);

// Each sets its functions in the table on top of the stack.
void pl_add_streams(lua_State *L);
void pl_add_graphs(lua_State *L);
