-- Reads rows in order until they fill a number of bytes, which plain commands cannot do.
--
-- KEYS    the ##version hash, and a key that never exists
-- ARGV    a table's field in ##version and its revision; the bytes to stop at; the
--         command (HMGET, GET or MGET); the number of texts in a row; the arguments of op_clock,
--         with no fields outside a snapshot; for HMGET, the fields; then the keys of each row,
--         which are several only for MGET
-- Reply   0 if the revision has moved; else one list of the reply of op_clock, if it has
--         fields, and the texts of the rows read, which are at least one. Redis is slow to send a list for each row.
-- Retry   safe

local call, unpack, ARGV = redis.call, unpack, ARGV
if call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then
  return 0
end

local room, command, width = tonumber(ARGV[3]), ARGV[4], tonumber(ARGV[5])
local hashes = command == 'HMGET'
local fields = 9 + ARGV[8]
local first, step = fields, width
if hashes then
  first = fields + width
  step = 1
end

local texts, count = {}, 0
if fields > 9 then
  local time = call('TIME')
  local millis = string.format('%d', time[1] * 1000 + math.floor(time[2] / 1000))
  texts[1] = {millis, call('HMGET', ARGV[7], unpack(ARGV, 9, fields - 1))}
  count = 1
end
for at = first, #ARGV, step do
  local row
  if hashes then
    row = call(command, ARGV[at], unpack(ARGV, fields, first - 1))
  elseif command == 'GET' then
    row = {call(command, ARGV[at])}
  else
    row = call(command, unpack(ARGV, at, at + width - 1))
  end
  for i = 1, width do
    local text = row[i]
    texts[count + i] = text
    if text then
      room = room - #text
    end
  end
  count = count + width
  if room < 0 then
    break
  end
end
return texts
