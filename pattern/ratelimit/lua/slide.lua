-- Admits hits if the last window, ending now, has room for them.
--
-- KEYS   for each: the list of admitted hits, as times in microseconds, oldest first
-- ARGV   limit; window in ms; then see decide.lua
-- Reply  see decide.lua
-- Retry  not safe: it counts again
-- include: decide

local limit, window = tonumber(ARGV[1]), ARGV[2] * 1000

local function time_of(key, index)
  return tonumber(redis.call('LINDEX', key, int(index)))
end

local function ms_until_expired(time)
  return math.floor((time + window - now) / 1000) + 1
end

-- Few hits expire between two calls, so the search widens from the oldest.
local function count_expired(key, length)
  local low, high = 0, 0
  while high < length and time_of(key, high) + window < now do
    low, high = high + 1, high * 2 + 1
  end
  high = math.min(high, length)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if time_of(key, middle) + window < now then low = middle + 1 else high = middle end
  end
  return low
end

local function push(key, time, hits)
  local copies, stamp = {}, int(time)
  for i = 1, math.min(hits, 1000) do copies[i] = stamp end
  for left = hits, 1, -1000 do
    redis.call('RPUSH', key, unpack(copies, 1, math.min(left, 1000)))
  end
end

return decide_each(function(key, hits, record)
  local length = redis.call('LLEN', key)
  local expired = count_expired(key, length)
  local room = limit - (length - expired)
  local newest = length > expired and time_of(key, -1)
  if hits > room then
    return math.max(room, 0), ms_until_expired(time_of(key, expired + hits - room - 1)), ms_until_expired(newest)
  end
  if not record then
    return room, 0, newest and ms_until_expired(newest) or 0
  end

  -- The list stays in order even if the clock is set back.
  local time = math.max(now, newest or 0)
  push(key, time, hits)
  if expired > 0 then redis.call('LTRIM', key, int(expired), -1) end
  local life = ms_until_expired(time)
  expire_in(key, life)
  return room - hits, 0, life
end)
