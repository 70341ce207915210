-- Clears a bit, without creating or growing the chunk.
--
-- KEYS[1]  the chunk
-- ARGV[1]  the offset
-- Reply    1 if the bit was set, else 0
-- Retry    safe, but then reports 0.
-- include: period
-- include: options
if redis.call('GETBIT', KEYS[1], ARGV[1]) == 0 then return 0 end
return redis.call('SETBIT', KEYS[1], ARGV[1], 0)
