-- Sets a bit.
--
-- KEYS[1]  the chunk
-- ARGV     the offset; the last offset to allocate if the chunk is new; the
--          deadline in Unix ms or empty
-- Reply    1 if the bit was clear, else 0; -1 if the deadline has passed
-- Retry    safe, but then reports 0.
-- include: period
-- include: keep
if is_past(ARGV[3]) then return -1 end
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SETBIT', KEYS[1], ARGV[2], 0) end
local was = redis.call('SETBIT', KEYS[1], ARGV[1], 1)
if ARGV[3] ~= '' then redis.call('PEXPIREAT', KEYS[1], ARGV[3]) end
return 1 - was
