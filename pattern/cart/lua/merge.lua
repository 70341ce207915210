-- Moves one cart into another.
--
-- KEYS     the cart that receives, the cart that is emptied
-- ARGV     the three of limits.lua
-- Reply    0, or a refusal of limits.lua
-- Retry    safe: the second time there is nothing to move.
-- include: clock
-- include: limits
-- include: quantity
local lines, count = redis.call('HGETALL', KEYS[2]), redis.call('HLEN', KEYS[1])
if #lines == 0 then return 0 end

for i = 1, #lines, 2 do
  local old = quantity(redis.call('HGET', KEYS[1], lines[i]))
  if old == 0 then
    count = count + 1
    if count > max_items then return TOO_MANY_ITEMS end
  end
  -- A quantity above a limit that was lowered later is not cut down.
  local moved = quantity(lines[i + 1])
  lines[i + 1] = int(math.max(math.min(old + moved, max_quantity), old, moved))
end

redis.call('HSET', KEYS[1], unpack(lines))
redis.call('UNLINK', KEYS[2])
renew()
return 0
