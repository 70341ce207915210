-- Sets the quantity of an item, adds to it, or removes the item.
--
-- KEYS[1]  the cart
-- ARGV     the three of limits.lua, the item, "set", "add" or "remove", the number
-- Reply    the new quantity, or a refusal of limits.lua; for "remove", 1 if it was there
-- Retry    safe for "set"; "add" would count twice, and "remove" give another reply.
-- include: clock
-- include: limits
-- include: quantity
local cart, item, new = KEYS[1], ARGV[4], tonumber(ARGV[6])

local old = 0
if ARGV[5] == 'add' then
  old = quantity(redis.call('HGET', cart, item))
  new = old + new
end

if new <= 0 then
  local removed = redis.call('HDEL', cart, item)
  if removed == 1 then renew() end
  return ARGV[5] == 'remove' and removed or 0
end
-- A quantity above a limit that was lowered later may still go down.
if new > max_quantity and new > old then return TOO_LARGE end
if redis.call('HLEN', cart) >= max_items and redis.call('HEXISTS', cart, item) == 0 then
  return TOO_MANY_ITEMS
end
redis.call('HSET', cart, item, int(new))
renew()
return new
