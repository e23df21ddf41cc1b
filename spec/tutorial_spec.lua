local par = require "parlua"
local transcripts = require "spec.transcripts"

for _, path in ipairs(par.files "docs/tutorial/[0-9]*.md") do
  it(path .. " shows what the prompt prints", function()
    local file <close> = assert(io.open(path))
    local command, steps = transcripts.read(file:read "a")
    if command ~= "parlua" and not package.searchpath("parlua.mpi_core", package.cpath) then
      pending "built without MPI"
    end
    local outputs = transcripts.run(command, steps)
    assert.equal(#steps + 1, #outputs, table.concat(outputs))
    for i, step in ipairs(steps) do
      local complaint = ("> %s\nshows:\n%sbut printed:\n%s"):format(
        step.typed,
        step.shown,
        outputs[i]
      )
      assert(transcripts.matches(step.shown, outputs[i]), complaint)
    end
  end)
end
