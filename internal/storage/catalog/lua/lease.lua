-- Takes, extends or gives up a lease.
--
-- KEYS    the lease
-- ARGV    the caller's token, and milliseconds to hold it for, or 0 to give it up
-- Reply   1, or 0 if another holds it
-- Retry   safe

-- include: read_lease

local holder, now = read_lease(KEYS[1])
if holder ~= '' and holder ~= ARGV[1] then
  return 0
end
-- Removing first lets an index be dropped on a full server.
redis.call('UNLINK', KEYS[1])
if ARGV[2] ~= '0' then
  redis.call('SET', KEYS[1], ARGV[1] .. ' ' .. string.format('%d', now + ARGV[2]))
end
return 1
