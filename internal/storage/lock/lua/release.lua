-- Takes an owner's requests out of their queues.
--
-- KEYS    the hash of locks
-- ARGV    the owner; 'true' if these are all that it has; then each mode and name
-- Reply   1
-- Retry   safe

-- include: edit

for i = 3, #ARGV do
  local released = string.sub(ARGV[i], 1, 1)
  retain(string.sub(ARGV[i], 2), function(mode, owner)
    return owner ~= ARGV[1] or mode ~= released
  end)
end
if ARGV[2] == 'true' then
  forget(ARGV[1])
  -- The first owner in the table's queue has been there longest, so it is the first to be found dead.
  local _, oldest = requests_in(key, 'table')()
  if oldest and not is_alive(key, oldest, time) then
    drop_dead('table')
  end
  unlink_if_unused()
end
return 1
