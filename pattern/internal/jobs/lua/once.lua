-- Runs another script for a message of a transaction, unless that message or a later one
-- has arrived already. See post.go.
--
-- KEYS   those of the script; then the mark, which has the last message's stamp and number
-- ARGV   the message's stamp; its number in the batch; ms to keep the mark; then those of the script
-- Reply  that of the script, or 0
-- Retry  safe

local mark = table.remove(KEYS)
local stamp = table.remove(ARGV, 1)
local number = table.remove(ARGV, 1)
local keep = table.remove(ARGV, 1)

local last_stamp, last_number = (redis.call('GET', mark) or ''):match('^(%d+) (%d+)$')
local age = last_stamp and tonumber(last_stamp) - tonumber(stamp) or -1
if age > 0 or age == 0 and tonumber(last_number) >= tonumber(number) then
  -- This batch may stay in its outbox, and another may have shortened the mark.
  redis.call('PEXPIRE', mark, keep)
  return 0
end

local function run()
  SCRIPT()
end

local reply = run()
-- A negative number is the refusal of shards.lua.
if type(reply) ~= 'number' or reply >= 0 then redis.call('SET', mark, stamp .. ' ' .. number, 'PX', keep) end
return reply
