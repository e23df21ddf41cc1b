-- lua5.4 write-command.lua LUADIR LIBDIR: prints bin/parlua as it is installed. That runs with this
-- interpreter, and looks in those folders first.
local command <close> = assert(io.open "bin/parlua")
command:read "l"
io.write(
  ("#!/usr/bin/env %s\n"):format(arg[-1]),
  ("package.path = %q .. package.path\n"):format(arg[1] .. "/?.lua;" .. arg[1] .. "/?/init.lua;"),
  ("package.cpath = %q .. package.cpath\n"):format(arg[2] .. "/?.so;"),
  command:read "a"
)
