-- Lists the live owners that hold a lock or wait for it, in order.
--
-- KEYS    the hash of locks
-- ARGV    the lock's name
-- Retry   safe

-- include: queue
-- include: time

local owners = {}
for _, owner in requests_in(queue_of(KEYS[1], ARGV[1])) do
  owners[#owners + 1] = owner
end
return (living(KEYS[1], owners, time))
