-- Takes a member off the board.
--
-- KEYS     as in board.lua
-- ARGV     the three of board.lua, the member
-- Reply    1 if it was on the board, else 0
-- Retry    safe, but then reports 0.
-- include: board
local name, score = find(ARGV[4])
if not name then return 0 end
redis.call('ZREM', ranking, name)
release(score)
if earliest then redis.call('HDEL', stamps, ARGV[4]) end
if redis.call('EXISTS', ranking) == 0 then redis.call('UNLINK', stamps, options_key) end
return 1
