-- Puts items at the front of a feed and drops the oldest.
--
-- KEYS[1]  the list
-- ARGV     index of the last item to keep (-1 for all), unique ("true" or
--          "false"), TTL in ms (0 for none), then the items
-- Reply    nil
-- Retry    repeats the items, unless the feed is unique.
local key = KEYS[1]

-- The push comes first so that a full server refuses the whole call.
redis.call('LPUSH', key, unpack(ARGV, 4))
if ARGV[2] == 'true' then
  for i = 4, #ARGV do
    redis.call('LREM', key, 0, ARGV[i])
    redis.call('LPUSH', key, ARGV[i])
  end
end
if ARGV[1] ~= '-1' then redis.call('LTRIM', key, 0, ARGV[1]) end
if ARGV[3] ~= '0' then redis.call('PEXPIRE', key, ARGV[3]) end
