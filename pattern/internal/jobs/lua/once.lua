-- Runs another script for a message of a transaction, unless that message or a later one
-- has arrived already. See post.go.
--
-- KEYS   those of the script; then the marks, each the last message's stamp and number; their ends
-- ARGV   the mark's name; the message's stamp; its number in the batch; ms to keep the mark; then those of the script
-- Reply  that of the script, or 0
-- Retry  safe
-- include: clock

local ends = table.remove(KEYS)
local marks = table.remove(KEYS)
local name = table.remove(ARGV, 1)
local stamp = table.remove(ARGV, 1)
local number = table.remove(ARGV, 1)
local mark_end = int(now_ms() + table.remove(ARGV, 1))

-- A key of the wrong type must stop the script before its first write.
redis.call('ZCARD', ends)
local last_stamp, last_number = (redis.call('HGET', marks, name) or ''):match('^(%d+) (%d+)$')
local age = last_stamp and tonumber(last_stamp) - tonumber(stamp) or -1
if age > 0 or age == 0 and tonumber(last_number) >= tonumber(number) then
  -- This changes nothing. A full server allows it, and then the write that follows.
  redis.call('HDEL', marks, '')
  -- This batch may stay in its outbox, and another may have shortened the mark.
  redis.call('ZADD', ends, mark_end, name)
  return 0
end

local function run()
  SCRIPT()
end

local reply = run()
-- A negative number is the refusal of shards.lua.
if type(reply) ~= 'number' or reply >= 0 then
  redis.call('HSET', marks, name, stamp .. ' ' .. number)
  redis.call('ZADD', ends, mark_end, name)
end
return reply
