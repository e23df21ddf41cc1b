-- The start of a command that runs so many ranks, with `options` for mpirun. With no ranks there
-- is no mpirun.
return function(ranks, options)
  -- Open MPI leaks from plug-ins that it has unloaded, which no suppression can name.
  local alone = "env LSAN_OPTIONS=detect_leaks=0 timeout 300"
  if not ranks then
    return alone
  end
  local as_root = os.execute '[ "$(id -u)" = 0 ]'
    and "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
  return ("env %s %s mpirun --oversubscribe %s -np %d"):format(
    as_root or "",
    alone,
    options or "",
    ranks
  )
end
