-- lua5.4 write-rockspec.lua FOLDER: copies a rockspec, with that git repository as its source.
local url = ("%q"):format("git+file://" .. arg[1])
io.write((io.read("a"):gsub('"git%+file://%."', function()
  return url
end)))
