-- The frame of every table script. The linker puts in front of `run` the library
-- functions and table fields that the script's operations reach, and no others.
--
-- KEYS    the ##version hash, and a key that never exists
-- ARGV    the expected revision of each table, then one or more batches, which
--         succeed or fail apart. A batch is its number of arguments, then its
--         operations: three bytes (operation, table, flags), then their arguments.
-- Reply   for each batch, an array with an element per operation; or, after
--         undoing the batch, {'!', cause, operation, table, number, detail}
-- Retry   safe only if every operation is a read

local call, unpack, tonumber, ARGV = redis.call, unpack, tonumber, ARGV
local byte, find, format, gsub, match, sub = string.byte, string.find, string.format, string.gsub, string.match, string.sub
local define, opened, journal = {}, {}, {}
-- `at` is the key being worked on, for error messages. While `lenient` is set,
-- commands that fail are passed over.
local cursor, replies, failure, journalled, changed, depth, at, lenient, unchecked

local function fail(cause, slot, number, detail)
  failure = {'!', cause, #replies, slot, number or 0, detail}
  error(cause)
end

local function open(slot)
  local t = define[slot]()
  if call('HGET', KEYS[1], t.revision) ~= ARGV[slot] then
    fail('stale', slot)
  end
  opened[slot] = t
  return t
end

{{.Library}}

{{range .Tables}}
define[{{.Slot}}] = function()
  return {
    {{range .Fields}}{{.}},
    {{end}}
  }
end
{{end}}

local operations = { {{.Operations}} }

local function run(last)
  local done = 0
  while cursor <= last do
    local operation, slot, flags = byte(ARGV[cursor], 1, 3)
    cursor, done, slot, flags = cursor + 1, done + 1, slot - 48, flags - 48
    unchecked = flags % 2 == 1
    replies[done] = operations[operation - 96](opened[slot] or open(slot), flags)
  end
end

local results, last, full = {}, {{len .Tables}}, nil
while last < #ARGV do
  cursor, last = last + 2, last + 1 + ARGV[last + 1]
  replies, failure, journalled, changed, depth = {}, full, 0, 0, 0
  local ok, problem = not full, nil
  if ok then
    ok, problem = pcall(run, last)
  end
  if not ok then
    if not failure then
      problem = type(problem) == 'table' and problem.err or tostring(problem)
      failure = {'!', 'server', #replies, 0, 0, {problem, at}}
      -- After the undo below, a full server would no longer refuse this script's writes.
      full = find(problem, 'OOM ', 1, true) and {'!', 'server', 0, 0, 0, {problem}}
    end
    -- Redis keeps what a failed script wrote, so each step is taken back, last first.
    -- A step may have been cut short; its reverse is right from any point in between.
    call, lenient = redis.pcall, true
    for i = journalled, 4, -4 do
      pcall(journal[i - 3], journal[i - 2], journal[i], journal[i - 1])
    end
    call, lenient = redis.call, false
  end
  results[#results + 1] = ok and replies or failure
end
return results
