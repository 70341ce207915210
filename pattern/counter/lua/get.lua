-- Reads a counter.
--
-- KEYS   the counter
-- ARGV   see options.lua and period.lua
-- Reply  its value, as text
-- Retry  safe
-- include: period
-- include: options

return redis.call('GET', KEYS[1]) or '0'
