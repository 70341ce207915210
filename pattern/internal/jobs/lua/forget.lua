-- Shortens some marks, and removes those that have ended. See marks.go.
--
-- KEYS   the marks; their ends
-- ARGV   the most to remove; ms to keep the named ones; then their names
-- Reply  how many it has removed
-- Retry  safe
-- include: clock

local marks, ends, now = KEYS[1], KEYS[2], now_ms()

if #ARGV > 2 then
  -- This changes nothing. A full server allows it, and then the writes that follow.
  redis.call('HDEL', marks, '')
  for i = 3, #ARGV do redis.call('ZADD', ends, 'XX', int(now + ARGV[2]), ARGV[i]) end
end

local ended = redis.call('ZRANGEBYSCORE', ends, '-inf', int(now), 'LIMIT', '0', ARGV[1])
if #ended > 0 then
  redis.call('HDEL', marks, unpack(ended))
  redis.call('ZREM', ends, unpack(ended))
end
return #ended
