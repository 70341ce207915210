-- Combines one chunk of several bitmaps, and leaves no key behind.
--
-- KEYS     a scratch key, then the chunks
-- ARGV     "OR" or "AND"; "BITCOUNT" or "GET"
-- Reply    that command's reply for the result, or nil if the result is empty
-- Retry    safe.
-- include: scratch
if #found == 0 or (ARGV[1] == 'AND' and #found < #KEYS - 1) then return false end
if #found == 1 then return redis.call(ARGV[2], found[1]) end

drop_scratch()
-- BITOP works on whole words for up to 16 keys, and byte by byte for more.
local partial = found[1]
for first = 2, #found, 15 do
  redis.call('BITOP', ARGV[1], scratch, partial, unpack(found, first, math.min(first + 14, #found)))
  partial = scratch
end
local reply = redis.call(ARGV[2], scratch)
drop_scratch()
return reply
