-- Reads a page of a stored result.
--
-- KEYS[1]  the list
-- ARGV     the first and the last index
-- Reply    the hits, or nil if there is no such result
-- Retry    safe: it only reads.
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
return redis.call('LRANGE', KEYS[1], ARGV[1], ARGV[2])
