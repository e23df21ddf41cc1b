-- What Lua's own prompt loads first.

require("parlua.core").tune_prompt()
