-- Lists the live owners that hold a lock or wait for it, in order.
--
-- KEYS    the hash of locks
-- ARGV    the lock's name
-- Retry   safe

-- include: queue

local clock = redis.call('TIME')
return (blockers_of(KEYS[1], ARGV[1], '', 'X', clock[1] * 1000 + math.floor(clock[2] / 1000)))
