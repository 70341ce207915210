-- Takes an entrant out of the pool. One who left it by winning stays known.
--
-- KEYS[1]  the entrants
-- ARGV[1]  the entrant
-- Reply    1 if they were in the pool, else 0
-- Retry    safe, but then reports 0.
if redis.call('ZSCORE', KEYS[1], ARGV[1]) ~= '0' then return 0 end
return redis.call('ZREM', KEYS[1], ARGV[1])
