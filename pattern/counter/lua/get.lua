-- Reads a counter.
--
-- KEYS   the counter
-- ARGV   see period.lua
-- Reply  its value, as text
-- Retry  safe
-- include: period

return redis.call('GET', KEYS[1]) or '0'
