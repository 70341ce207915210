-- Starts the owner's lease afresh. A + after the owner means that others wait.
--
-- KEYS   the lock
-- ARGV   owner; lease in ms
-- Reply  1, or 0 if the lock is not the owner's
-- Retry  safe

local holder = redis.call('GET', KEYS[1])
if holder ~= ARGV[1] and holder ~= ARGV[1] .. '+' then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
