-- Reads groups of keys, each group at one moment, and mends a group that has not
-- changed since it was judged. It stands apart from the table scripts because it
-- must work on keys whose content would make those fail.
--
-- KEYS    the ##version hash, and a key that never exists
-- ARGV    a table's field in ##version and its revision ('' for a table that is not
--         in the catalog), then groups: the number of reads, the number of writes, a
--         digest, and the commands, each as its number of words and the words
-- Reply   0 if the revision has moved; else for each group without writes, a reading
--         per read: its flattened reply, or 0 for a key of the wrong type. For a group
--         with writes: 1 if its readings had the digest and it was written, else 0.
--         Once it has read 128 KiB it leaves out the remaining groups.
-- Retry   safe

if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then
  return 0
end

local cursor, room = 3, 128 * 1024

local function take_command()
  local first = cursor + 1
  cursor = first + ARGV[cursor]
  return unpack(ARGV, first, cursor - 1)
end

local function flatten(reply, texts)
  if type(reply) == 'number' then
    texts[#texts + 1] = string.format('%d', reply)
  elseif type(reply) ~= 'table' then
    texts[#texts + 1] = reply or false
    room = room - (reply and #reply or 0)
  elseif reply.ok then
    texts[#texts + 1] = reply.ok
  else
    for i = 1, #reply do
      flatten(reply[i], texts)
    end
  end
  return texts
end

local function read(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then
    return flatten(reply, {})
  elseif not string.find(reply.err, 'WRONGTYPE', 1, true) then
    error(reply.err, 0)
  end
  return 0
end

local function digest(readings)
  local parts = {}
  for _, texts in ipairs(readings) do
    for _, text in ipairs(texts == 0 and {false, false} or texts) do
      parts[#parts + 1] = text and #text .. ':' .. text or '-'
    end
  end
  return redis.sha1hex(table.concat(parts))
end

local results = {}
while cursor <= #ARGV and room > 0 do
  local reads, writes, expected, readings = tonumber(ARGV[cursor]), tonumber(ARGV[cursor + 1]), ARGV[cursor + 2], {}
  cursor = cursor + 3
  for i = 1, reads do
    readings[i] = read(take_command())
  end
  local unchanged = writes > 0 and digest(readings) == expected
  for _ = 1, writes do
    if unchanged then
      redis.call(take_command())
    else
      take_command()
    end
  end
  results[#results + 1] = writes == 0 and readings or unchanged and 1 or 0
end
return results
