-- Counts a login, with no checks.
--
-- KEYS   the name's key
-- ARGV   the time as text; the time as a score
-- Reply  1 or 0, of no meaning
-- Retry  not safe: it counts again
local id = redis.call('GET', KEYS[1])
local row = 'user:' .. id
redis.call('HINCRBY', row, 'logins', '1')
redis.call('HSET', row, 'seen', ARGV[1])
redis.call('ZINCRBY', 'user:#logins', '1', id)
return redis.call('ZADD', 'user:#seen', ARGV[2], id)
