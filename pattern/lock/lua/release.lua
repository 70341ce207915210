-- Frees the owner's lock. A + after the owner means that others wait.
--
-- KEYS   the lock
-- ARGV   owner; the waiters' channel; subject
-- Reply  1, or 0 if the lock is not the owner's
-- Retry  harmless, but a second run replies 0
-- include: wake

local holder = redis.call('GET', KEYS[1])
if holder ~= ARGV[1] then
  if holder ~= ARGV[1] .. '+' then return 0 end
  wake(ARGV[2], ARGV[3])
end
return redis.call('DEL', KEYS[1])
