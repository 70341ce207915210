-- Deletes every copy of an item, and the feed's cap with its last item.
--
-- KEYS     as in add.lua
-- ARGV[1]  the item
-- Reply    how many copies there were
-- Retry    safe, but then reports 0.
local removed = redis.call('LREM', KEYS[1], 0, ARGV[1])
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('UNLINK', KEYS[2]) end
return removed
