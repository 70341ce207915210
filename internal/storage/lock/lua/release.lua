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
  unlink_if_unused()
end
return 1
