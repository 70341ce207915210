-- Frees each lock that is its owner's. A + after the owner means that others wait.
--
-- KEYS   for each: the lock
-- ARGV   the waiters' channel; then for each: owner, subject
-- Reply  for each: 1, or 0 if the lock is not the owner's
-- Retry  harmless, but a second run replies 0
-- include: parts
-- include: wake

local KEYS, ARGV = KEYS, ARGV

-- Nearly all locks are plainly their owners', and two commands free all of those.
local holders, freed, n = redis.call('MGET', unpack(KEYS)), {}, 0
for part = 1, #KEYS do
  if holders[part] == ARGV[2 * part] then
    n = n + 1
    freed[n] = KEYS[part]
  end
end
if n > 0 then redis.call('DEL', unpack(freed)) end

return each_part(#KEYS, 1, function(part)
  if holders[part] == ARGV[2 * part] then return 1 end
  -- Unlike MGET, GET reports a key of another type.
  if redis.call('GET', KEYS[part]) ~= ARGV[2 * part] .. '+' then return 0 end
  wake(ARGV[1], ARGV[2 * part + 1])
  return redis.call('DEL', KEYS[part])
end)
