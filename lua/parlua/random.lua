-- par.random
return require("parlua.core").open_random()
