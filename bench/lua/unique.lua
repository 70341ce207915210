-- Reads a user by name, with no checks.
--
-- KEYS   the name's key
-- Reply  the user's fields
-- Retry  safe
return redis.call('HMGET', 'user:' .. redis.call('GET', KEYS[1]), 'id', 'name', 'city', 'logins', 'seen')
