-- Claims the right to load an entry, unless it has changed since the caller read it.
--
-- KEYS   the entry
-- ARGV   what the caller read and cannot use, or empty; the claim; its life in ms
-- Reply  the entry, which is the claim if that was granted
-- Retry  safe

local entry = redis.call('GET', KEYS[1])
if entry and entry ~= ARGV[1] then return entry end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return ARGV[2]
