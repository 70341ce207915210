-- Adds to a counter, or sets it. Numbers stay text, because Lua's would be rounded
-- above 2^53.
--
-- KEYS   the counter
-- ARGV   INCRBY or SET; the amount; the least and the most that the counter may
--        hold beforehand, or empty; Unix ms at which it expires, or empty;
--        see options.lua and period.lua
-- Reply  {"ok", "bounds", "expired" or "damaged"; the counter's value}
-- Retry  not safe: it adds again
-- include: period
-- include: options
-- include: keep
-- include: integer

local key, least, most, deadline = KEYS[1], ARGV[3], ARGV[4], ARGV[5]
local value = redis.call('GET', key) or '0'
if value ~= '0' and not value:find('^%-?[1-9]%d*$') then return {'damaged', '0'} end
if is_past(deadline) then return {'expired', '0'} end
if least ~= '' and compare(value, least) < 0 or most ~= '' and compare(value, most) > 0 then
  return {'bounds', value}
end

redis.call(ARGV[1], key, ARGV[2])
value = redis.call('GET', key)
if options_key then keep_until(key, deadline) end -- Only a period's counter can expire.
store_options(deadline)
return {'ok', value}
