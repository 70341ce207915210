-- Draws winners and records them, unless the draw has happened.
--
-- KEYS     the entrants (score 0 in the pool, 1 after winning), the records
-- ARGV     TTL in ms (0 for none), the draw's name, "true" to keep winners in
--          the pool, then one random whole number per winner
-- Reply    as recorded() in record.lua, or the pool's size if it is too small
-- Retry    safe: it returns the record.
-- include: renew
-- include: record
local name, n = ARGV[2], #ARGV - 3
local earlier = recorded(KEYS[2], name)
if earlier then return earlier end

local pool = redis.call('ZCOUNT', KEYS[1], 0, 0)
if pool < n then return pool end

-- The first n steps of a Fisher-Yates shuffle of the ranks 0 to pool - 1. Only
-- the places that a swap has changed are stored.
local swapped = {}
local record = {n .. ' ' .. int(pool) .. ' ' .. int(now_ms())}
local fields = {'0:' .. name, record[1]}
for place = 1, n do
  local last = pool - place
  local at = int(math.fmod(tonumber(ARGV[3 + place]), last + 1))
  local rank = swapped[at] or at
  swapped[at] = swapped[int(last)] or int(last)
  record[place + 1] = redis.call('ZRANGE', KEYS[1], rank, rank)[1]
  fields[2 * place + 1], fields[2 * place + 2] = place .. ':' .. name, record[place + 1]
end

redis.call('HSET', KEYS[2], unpack(fields))
if ARGV[3] ~= 'true' then
  for place = 1, n do redis.call('ZADD', KEYS[1], 1, record[place + 1]) end
end
renew()
return record
