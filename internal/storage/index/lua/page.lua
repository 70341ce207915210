-- Reads a page of a range of a sorted set by rank, so that neither an offset nor a
-- long run of equal scores is walked. It changes nothing; a retry is safe.
--
-- KEYS[1]  the sorted set
-- ARGV     BYLEX or BYSCORE; the range's min and max as ZRANGE takes them; 1 to
--          read backwards; how many members to skip; how many to return; and
--          optionally the score and the member to continue after
-- Reply    {how many were skipped, {member, score, ...}}
local key, min, max, backwards = KEYS[1], ARGV[2], ARGV[3], ARGV[4] == '1'
local count, bottom = 'ZCOUNT', '-inf'
if ARGV[1] == 'BYLEX' then count, bottom = 'ZLEXCOUNT', '-' end

-- The range is the ranks from first up to, and without, last.
local last = redis.call(count, key, bottom, max)
local first = last - redis.call(count, key, min, max)

-- Lua's own < follows the server's locale.
local function before(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = a:byte(i), b:byte(i)
    if x ~= y then return x < y end
  end
  return #a < #b
end

local score, member = ARGV[7], ARGV[8]
if member then
  local low, high = redis.call('ZCOUNT', key, '-inf', '(' .. score), redis.call('ZCOUNT', key, '-inf', score)
  local present = 0
  while low < high do
    local middle = math.floor((low + high) / 2)
    local other = redis.call('ZRANGE', key, middle, middle)[1]
    if other == member then present = 1 end
    if before(other, member) then low = middle + 1 else high = middle end
  end
  if backwards then last = math.min(last, low) else first = math.max(first, low + present) end
end

local skipped = math.max(0, math.min(tonumber(ARGV[5]), last - first))
local size = math.min(tonumber(ARGV[6]), last - first - skipped)
if size <= 0 then return {skipped, {}} end
if backwards then
  local start = redis.call('ZCARD', key) - last + skipped
  return {skipped, redis.call('ZREVRANGE', key, start, start + size - 1, 'WITHSCORES')}
end
return {skipped, redis.call('ZRANGE', key, first + skipped, first + skipped + size - 1, 'WITHSCORES')}
