-- Admits hits if the fixed window has room for them. The first hit opens it.
--
-- KEYS   the count, which expires when the window ends
-- ARGV   hits; 1 to record them; limit; window in ms
-- Reply  {hits that remain, ms until these would be admitted or 0, ms until all are forgotten}
-- Retry  not safe: it counts again

local key, hits, limit = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[3])
local used = redis.call('GET', key)
local life = used and redis.call('PTTL', key) + 1 or 0
local room = life > 0 and limit - used or limit
if hits > room then return {math.max(room, 0), life, life} end
if ARGV[2] ~= '1' then return {room, 0, life} end

if life > 0 then
  redis.call('INCRBY', key, ARGV[1])
else
  redis.call('SET', key, ARGV[1], 'PX', ARGV[4])
  life = ARGV[4] + 1
end
return {room - hits, 0, life}
