-- The first three ARGV of a script that changes a cart (most items, highest
-- quantity, TTL in ms or 0), its refusals, and renew(), which restarts the TTL
-- of KEYS[1].
local max_items, max_quantity = tonumber(ARGV[1]), tonumber(ARGV[2])
local TOO_MANY_ITEMS, TOO_LARGE = -1, -2

local function renew()
  if ARGV[3] ~= '0' then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
end
