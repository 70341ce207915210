-- Admits hits if the bucket has room for them. This is GCRA, with the bucket's
-- level in place of an arrival time, so that no rate is rounded to a clock tick.
--
-- KEYS   the bucket: 16 digits of the time in microseconds, a space, the level then
-- ARGV   hits; 1 to record them; capacity; microseconds in which one hit leaks out
-- Reply  {hits that remain, ms until these would be admitted or 0, ms until all are forgotten}
-- Retry  not safe: it counts again
-- include: clock

local hits, capacity, interval = tonumber(ARGV[1]), tonumber(ARGV[3]), tonumber(ARGV[4])
local now, level = now_us(), 0
local bucket = redis.call('GET', KEYS[1])
if bucket then
  -- Nothing leaks for the time by which the clock was set back.
  local elapsed = math.max(now - bucket:sub(1, 16), 0)
  level = math.max(bucket:sub(18) - elapsed / interval, 0)
end

local excess = level + hits - capacity
if excess <= 0 and ARGV[2] == '1' then
  level = level + hits
  local life = math.ceil(level * interval / 1000)
  redis.call('SET', KEYS[1], string.format('%016d %.17g', now, level), 'PX', int(life + 1))
  return {math.floor(capacity - level), 0, life}
end
local wait = math.max(math.ceil(excess * interval / 1000), 0)
return {math.max(math.floor(capacity - level), 0), wait, math.ceil(level * interval / 1000)}
