-- Sets fields of a hash, if others hold what the caller read.
--
-- KEYS[1]  the hash
-- ARGV     TTL in ms (0 for none); the number of ARGV that are expectations;
--          the expectations, each a field and then "" for absent or "=" and its
--          text; then fields and their new texts
-- Reply    1 if written, 0 if an expectation failed
-- Retry    safe without expectations; with them it would report a failure.
-- include: expire
local first_pair = 3 + tonumber(ARGV[2])
for i = 3, first_pair - 1, 2 do
  local text = redis.call('HGET', KEYS[1], ARGV[i])
  if (text and '=' .. text or '') ~= ARGV[i + 1] then return 0 end
end

redis.call('HSET', KEYS[1], unpack(ARGV, first_pair))
keep_until(KEYS[1], deadline_in(ARGV[1]))
return 1
