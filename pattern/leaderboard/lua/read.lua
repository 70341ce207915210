-- Reads part of a board.
--
-- KEYS     as in board.lua
-- ARGV     the three of board.lua, then one of
--            "around", a member, how many entries on each side
--            "count", the least score, the most
--            "page", the least score, the most, offset, limit
-- Reply    the count, or {member, score, rank, ...}
-- Retry    safe: it only reads.
-- include: board
if ARGV[4] == 'around' then
  local name = find(ARGV[5])
  if not name then return {} end
  local at, n = position(name), tonumber(ARGV[6])
  return slice(math.max(0, at - n), at + n)
end

local count = redis.call('ZCOUNT', ranking, ARGV[5], ARGV[6])
if ARGV[4] == 'count' then return count end

-- By position, because the offset of a range by score costs a step per member.
local offset, limit = tonumber(ARGV[7]), tonumber(ARGV[8])
if offset >= count then return {} end
local first = better(ranking, lowest_first and ARGV[5] or ARGV[6])
return slice(first + offset, first + math.min(count, offset + limit) - 1)
