-- Reads the same bit of several chunks.
--
-- KEYS     the chunks
-- ARGV[1]  the offset
-- Reply    0 or 1 for each
-- Retry    safe: it only reads.
-- include: period
-- include: options
local bits = {}
for i, key in ipairs(KEYS) do bits[i] = redis.call('GETBIT', key, ARGV[1]) end
return bits
