-- Sets, adds to, or improves a member's score.
--
-- KEYS     as in board.lua
-- ARGV     the three of board.lua; "set", "add" or "best"; the member; the number
-- Reply    {member, score, rank}, or -2 if a sum is beyond 2^53 - 1, or -3 if
--          the board is no longer kept
-- Retry    safe, except that "add" would count twice.
-- include: board
-- include: keep
if is_past(ARGV[3]) then return -3 end
local how, member, text = ARGV[4], ARGV[5], ARGV[6]
local name, old_text = find(member)

-- gopher-lua reads "1e-07" as a number only when it has a decimal point.
local function number(score)
  return tonumber(score) or tonumber((string.gsub(score, 'e', '.0e')))
end

local old, new = old_text and number(old_text), number(text)
if old and how == 'add' then
  new = old + new
  if math.abs(new) > 9007199254740991 then return -2 end
  text = string.format('%.17g', new)
elseif old and how == 'best' and (new < old) ~= lowest_first then
  new = old
end

-- Each branch starts with a growing command, which a full server refuses.
if new ~= old then
  if earliest then
    local count = redis.call('HINCRBY', stamps, '', 1)
    local stamp = int(lowest_first and 1e15 + count or 9e15 - count)
    redis.call('HSET', stamps, member, stamp)
    redis.call('ZADD', ranking, text, stamp .. member)
    if name then redis.call('ZREM', ranking, name) end
    name = stamp .. member
  else
    name = member
    redis.call('ZADD', ranking, text, name)
    if dense and redis.call('ZCOUNT', scores, text, text) == 0 then redis.call('ZADD', scores, text, text) end
    if old then release(old_text) end
  end
end

local at = position(name)
local entry = slice(at, at)
if new ~= old then
  keep_until(ranking, ARGV[3])
  if dense or earliest then keep_until(dense and scores or stamps, ARGV[3]) end
  store_options(ARGV[3])
end
return entry
