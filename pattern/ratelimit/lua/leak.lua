-- Admits hits if the bucket has room for them. This is GCRA, with the bucket's
-- level in place of an arrival time, so that no rate is rounded to a clock tick.
--
-- KEYS   for each: the bucket: 16 digits of the time in microseconds, a space, the level then
-- ARGV   capacity; microseconds in which one hit leaks out; then see decide.lua
-- Reply  see decide.lua
-- Retry  not safe: it counts again
-- include: decide

local capacity, interval = tonumber(ARGV[1]), tonumber(ARGV[2])
local stamp = string.format('%016d ', now)
local max, ceil, floor = math.max, math.ceil, math.floor

return decide_each(function(key, hits, record)
  local level, bucket = 0, redis.call('GET', key)
  if bucket then
    -- Nothing leaks for the time by which the clock was set back.
    local elapsed = max(now - bucket:sub(1, 16), 0)
    level = max(bucket:sub(18) - elapsed / interval, 0)
  end

  local excess = level + hits - capacity
  if excess <= 0 and record then
    level = level + hits
    local life = ceil(level * interval / 1000)
    store(key, stamp .. string.format('%.17g', level), life + 1)
    return floor(capacity - level), 0, life
  end
  return max(floor(capacity - level), 0), max(ceil(excess * interval / 1000), 0), ceil(level * interval / 1000)
end)
