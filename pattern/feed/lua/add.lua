-- Puts items at the front of a feed and drops the oldest.
--
-- KEYS     the list; the highest cap that it was written with
-- ARGV     the cap, unique ("true" or "false"), TTL in ms (0 for none), then the items
-- Reply    0
-- Retry    repeats the items, unless the feed is unique.
-- include: expire
local key, cap_key, cap = KEYS[1], KEYS[2], tonumber(ARGV[1])
local FIRST_ITEM = 4

local length = redis.call('LLEN', key)
local stored_cap = tonumber(redis.call('GET', cap_key) or '0') or 0
-- Only trim.lua lowers a cap.
if length > 0 then cap = math.max(cap, stored_cap, length) end

-- The push comes first so that a full server refuses the whole call.
redis.call('LPUSH', key, unpack(ARGV, FIRST_ITEM))
if ARGV[2] == 'true' then
  for i = FIRST_ITEM, #ARGV do
    redis.call('LREM', key, 0, ARGV[i])
    redis.call('LPUSH', key, ARGV[i])
  end
end
redis.call('LTRIM', key, 0, int(cap - 1))
if cap > stored_cap or length == 0 then redis.call('SET', cap_key, int(cap), 'KEEPTTL') end
local deadline = deadline_in(ARGV[3])
keep_until(key, deadline)
keep_until(cap_key, deadline)
return 0
