-- Takes or extends a follower's lease, and sets other fields of its hash with it.
--
-- KEYS    the follower's hash
-- ARGV    the caller's token; milliseconds to hold the lease for; an id, to take a
--         lease that has run out, or ''; the expected position, or '' for any;
--         the hash's format; then fields and values
-- Reply   1; 0 if the lease or the position differs; -1 if the format is a later one
-- Retry   safe

local key, token, id, expected = KEYS[1], ARGV[1], ARGV[3], ARGV[4]
local time = redis.call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
local state = redis.call('HMGET', key, 'holder', 'until', 'position', 'format')
if state[4] and (tonumber(state[4]) or math.huge) > tonumber(ARGV[5]) then
  return -1
end

local free = id ~= '' and (tonumber(state[2] or '0') or 0) <= now
if state[1] ~= token and not free or expected ~= '' and state[3] ~= expected then
  return 0
end
redis.call('HSET', key, 'holder', token, 'until', string.format('%d', now + tonumber(ARGV[2])), 'format', unpack(ARGV, 5))
if id ~= '' then
  redis.call('HSET', key, 'state', 'connecting')
  redis.call('HSETNX', key, 'id', id)
end
return 1
