-- Admits hits if the fixed window has room for them. The first hit opens it.
--
-- KEYS   for each: the count, which expires when the window ends
-- ARGV   limit; window in ms; then see decide.lua
-- Reply  see decide.lua
-- Retry  not safe: it counts again
-- include: decide

local limit, window = tonumber(ARGV[1]), ARGV[2]

return decide_each(function(key, hits, record)
  local used = redis.call('GET', key)
  local life = used and math.max(life_of(key) + 1, 0) or 0
  local room = life > 0 and limit - used or limit
  if hits > room then return math.max(room, 0), life, life end
  if not record then return room, 0, life end

  if life > 0 then
    redis.call('INCRBY', key, int(hits))
  else
    store(key, int(hits), window)
    life = window + 1
  end
  return room - hits, 0, life
end)
