-- Empties a cart.
--
-- KEYS[1]  the cart
-- Reply    {item, quantity, ...}
-- Retry    finds the cart empty: the items were in the lost reply.
-- include: quantity
local lines = redis.call('HGETALL', KEYS[1])
-- A cart that the client could not read must not be lost.
for i = 2, #lines, 2 do quantity(lines[i]) end
redis.call('UNLINK', KEYS[1])
return lines
