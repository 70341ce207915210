-- The frame of every table script. The linker puts in front of `run` the library
-- functions and table fields that the script's operations reach, and no others.
--
-- KEYS    the ##version hash, and a key that never exists
-- ARGV    the expected revision of each table, then one or more batches, which
--         succeed or fail apart. A batch is its number of arguments, then its
--         operations: three bytes (operation, table, flags), then their arguments.
-- Reply   for each batch, its operation's reply or an array of them; or, after
--         undoing the batch, {'!', cause, operation, table, number, detail}
-- Retry   safe only if every operation is a read, or after the error READONLY
--
-- The embedded engine's compiler gets two things wrong, so no file here uses them:
-- assigning `a and b` to a local that exists already, and `a, b = b, a` on locals.

local call, unpack, tonumber, ARGV = redis.call, unpack, tonumber, ARGV
local byte, char, find, format = string.byte, string.char, string.find, string.format
local gsub, match, sub = string.gsub, string.match, string.sub
-- `at` is the key being worked on, for error messages. While `lenient` is set,
-- commands that fail are passed over.
local cursor, replies, done, failure, journalled, changed, depth, at, lenient, unchecked
-- See work.lua.
local meter = {work = 0}
-- What holds for the rest of a batch: the `owner` of its locks, the `time` of its snapshot, the bytes `read`.
local batch = {read = 0}

-- The batches start behind the revisions, which include those of tables that a cascade may reach.
local REVISIONS = {{len .Tables}}
-- The token of the large write that this call is a step of.
local CLOSER = {{if .Large}}ARGV[REVISIONS + 3]{{else}}nil{{end}}

-- new_list returns an empty list that has room. To grow one from nothing costs several times as much.
local function new_list()
  return {nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil}
end

{{.Express}}

local define, opened, journal = {}, {}, new_list()

local function fail(cause, slot, number, detail)
  failure = {'!', cause, done - 1, slot, number or 0, detail}
  error(cause)
end

local function open(slot)
  local t = define[slot]()
  local revision = call('HGET', KEYS[1], t.revision)
  if revision ~= ARGV[slot] {{if .Large}}and revision ~= ARGV[slot] .. ' ' .. CLOSER {{end}}or t.blocked then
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
  while cursor <= last do
    local operation, slot, flags = byte(ARGV[cursor], 1, 3)
    cursor, done, slot, flags = cursor + 1, done + 1, slot - BYTE_ZERO, flags - BYTE_ZERO
    unchecked = flags % (2 * FLAG_UNCHECKED) >= FLAG_UNCHECKED
    replies[done] = operations[operation - BEFORE_LOWER_A](opened[slot] or open(slot), flags)
  end
end

-- Redis keeps what a failed script wrote, so each step is taken back, last first.
-- The journal has four cells for each; see record in row.lua.
-- A step may have been cut short; its reverse is right from any point in between.
local function undo()
  call, lenient = redis.pcall, true
  for i = journalled, 4, -4 do
    pcall(journal[i - 3], journal[i - 2], journal[i], journal[i - 1])
  end
  call, lenient = redis.call, false
end

-- After an error the embedded engine parts a running function's locals from the
-- closures that share them, so the shared ones are used only inside functions.
local function main()
  local results, last, full = {{if .Resumes}}expressed, taken{{else}}new_list(), REVISIONS{{end}}, nil
  replies = new_list()
  while last < #ARGV do
    cursor = last + 2
    last = last + 1 + ARGV[last + 1]
    done, failure, journalled, changed, depth = 0, full, 0, 0, 0
    if not full then
      local ok, raised = pcall(run, last)
      if not ok and not failure then
        local problem = type(raised) == 'table' and raised.err or tostring(raised)
        -- A replica has refused the first write, so the caller may take the call to the new primary.
        if find(problem, '^READONLY ') then
          return {err = problem}
        end
        failure = {'!', 'server', done - 1, 0, 0, {problem, at}}
        -- After the undo, a full server would no longer refuse this script's writes.
        if find(problem, 'OOM ', 1, true) then
          full = {'!', 'server', 0, 0, 0, {problem}}
        end
      end
      if not ok then
        undo()
      {{if .Logs}}
      else
        each_change(note_change)
      {{end}}
      end
    end
    results[#results + 1] = failure or done == 1 and replies[1] or replies
    meter.work, batch.read, batch.time = 0, 0, nil
    if done ~= 1 then
      replies = new_list()
    end
  end
  {{if .Logs}}
  append_logs()
  {{end}}
  return results
end

return main()
