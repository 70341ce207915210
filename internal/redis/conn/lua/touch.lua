-- Changes nothing, but sends a write to the replicas, so that a WAIT on the same
-- connection covers all writes before it.
--
-- KEYS    a key that never exists
-- Retry   safe

-- Removing first gets past a full server.
redis.call('UNLINK', KEYS[1])
redis.call('SET', KEYS[1], '')
return redis.call('UNLINK', KEYS[1])
