-- Replaces a stored result. Its first element is the number of hits, so that an
-- empty result exists too.
--
-- KEYS[1]  the list
-- ARGV     TTL in ms, then each hit as "SCORE METRES MEMBER"
-- Reply    nil
-- Retry    safe.

-- The push comes first: it fails on a full server and on a key of another type.
redis.call('LPUSH', KEYS[1], #ARGV - 1)
redis.call('LTRIM', KEYS[1], 0, 0)
for first = 2, #ARGV, 1000 do
  redis.call('RPUSH', KEYS[1], unpack(ARGV, first, math.min(first + 999, #ARGV)))
end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
