-- Sets a bit.
--
-- KEYS[1]  the chunk
-- ARGV     the offset; the last offset to allocate if the chunk is new, or empty
--          if it may not be made yet; the deadline in Unix ms or empty
-- Reply    1 if the bit was clear, else 0; -1 if the deadline has passed; -2 if
--          the chunk may not be made
-- Retry    safe, but then reports 0.
-- include: period
-- include: options
-- include: keep
if is_past(ARGV[3]) then return -1 end
if redis.call('EXISTS', KEYS[1]) == 0 then
  if ARGV[2] == '' then return -2 end
  redis.call('SETBIT', KEYS[1], ARGV[2], 0)
end
local was = redis.call('SETBIT', KEYS[1], ARGV[1], 1)
keep_until(KEYS[1], ARGV[3])
store_options(ARGV[3])
return 1 - was
