-- The holders of a semaphore or a read-write lock.
--
-- They are a sorted set of owners, each with the end of its lease in Unix ms. An owner starts
-- with its role: r for a reader, w for a writer, s in a semaphore. The member WAITING is there
-- while a writer waits. The set has no TTL, so that no volatile-* policy evicts it. Instead it is
-- listed, with its latest lease, in the leases, through which later calls remove it.
-- include: clock

local WAITING = 'q'

local function hold(holders, leases, owner, lease_end)
  redis.call('ZADD', holders, int(lease_end), owner)
  redis.call('ZADD', leases, 'GT', int(lease_end), holders)
end
