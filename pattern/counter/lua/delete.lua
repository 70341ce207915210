-- Removes a counter.
--
-- KEYS   the counter
-- ARGV   see options.lua and period.lua
-- Reply  1, or 0 if there was none
-- Retry  not safe: it would remove later additions
-- include: period
-- include: options

return redis.call('UNLINK', KEYS[1])
