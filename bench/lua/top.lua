-- Reads the ten users with the most logins, with no checks.
--
-- KEYS   the index of logins
-- Reply  each user's fields
-- Retry  safe
local rows = redis.call('ZRANGE', KEYS[1], '0', '9', 'REV')
for i = 1, #rows do
  rows[i] = redis.call('HMGET', 'user:' .. rows[i], 'id', 'name', 'city', 'logins', 'seen')
end
return rows
