-- Lists the live owners that hold a lock or wait for it, in order.
--
-- KEYS    the hash of locks
-- ARGV    the lock's name
-- Retry   safe

-- include: queue
-- include: time

return (blockers_of(KEYS[1], ARGV[1], '', 'X', time))
