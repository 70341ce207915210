-- Removes each owner from its holders.
--
-- KEYS   for each: the holders; the leases (see holders.lua), the same for all
-- ARGV   the waiters' channel; then for each: owner, subject
-- Reply  for each: 1, or 0 if the owner was no holder
-- Retry  harmless, but a second run replies 0
-- include: clock
-- include: parts
-- include: types
-- include: wake

local leases, now = KEYS[2], now_ms()
expect(leases, 'zset')
return each_part(#KEYS / 2, 1, function(part)
  local holders, owner = KEYS[2 * part - 1], ARGV[2 * part]
  local lease_end = redis.call('ZSCORE', holders, owner)
  if not lease_end then return 0 end
  redis.call('ZREM', holders, owner)
  if redis.call('EXISTS', holders) == 0 then redis.call('ZREM', leases, holders) end
  wake(ARGV[1], ARGV[2 * part + 1])
  return tonumber(lease_end) >= now and 1 or 0
end)
