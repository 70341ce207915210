-- Frees each lock that is its owner's. A + after the owner means that others wait.
--
-- KEYS   for each: the lock; the leases (see acquire.lua), the same for all
-- ARGV   the waiters' channel; then for each: owner, subject
-- Reply  for each: 1, or 0 if the lock is not the owner's
-- Retry  harmless, but a second run replies 0
-- include: clock
-- include: parts
-- include: wake

local KEYS, ARGV = KEYS, ARGV
local leases, locks = KEYS[2], {}
for part = 1, #KEYS / 2 do locks[part] = KEYS[2 * part - 1] end

-- Nearly all locks are plainly their owners', and three commands free all of those.
local holders, freed, entries, n = redis.call('MGET', unpack(locks)), {}, {}, 0
for part = 1, #locks do
  if holders[part] == ARGV[2 * part] then
    n = n + 1
    freed[n] = locks[part]
    entries[2 * n - 1], entries[2 * n] = locks[part], holders[part]
  end
end
if n > 0 then
  redis.call('ZREM', leases, unpack(entries))
  redis.call('DEL', unpack(freed))
end

return each_part(#locks, 1, function(part)
  local lock, owner = locks[part], ARGV[2 * part]
  if holders[part] == owner then return 1 end
  -- Unlike MGET, GET reports a key of another type.
  local holder = redis.call('GET', lock)
  -- A successor's lease ends later than the owner's did.
  local ends = redis.call('ZMSCORE', leases, owner, lock)
  local listed = ends[1] and ends[1] == ends[2]
  if listed then redis.call('ZREM', leases, owner, lock) end
  local evicted = not holder and listed and tonumber(ends[1]) >= now_ms()
  if holder ~= owner .. '+' and not evicted then return 0 end
  wake(ARGV[1], ARGV[2 * part + 1])
  redis.call('DEL', lock)
  return 1
end)
