-- Adds an entrant to the pool, once.
--
-- KEYS     the entrants (score 0 in the pool, 1 after winning), the records
-- ARGV     TTL in ms (0 for none), the entrant
-- Reply    1 if they are new, else 0
-- Retry    safe, but then reports 0.
-- include: renew
-- include: types
expect(KEYS[2], 'hash')
if redis.call('ZADD', KEYS[1], 'NX', 0, ARGV[2]) == 0 then return 0 end
renew()
return 1
