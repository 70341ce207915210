-- What a script writes to the change logs, and what it reads of them. See package changelog.

local function logged_width(t)
  return t.expiry and t.width + 1 or t.width
end

local function pack_logged(t, row, old)
  if t.expiry then
    local deadline = row.deadline
    row = {unpack(row, 1, t.width)}
    row[t.width + 1] = deadline
  end
  return t.pack and t.pack(row) or pack_cells(row, logged_width(t), old)
end

-- each_change visits the rows that the batch has changed, in order.
local function each_change(visit)
  for i = 4, journalled, 4 do
    -- The journal's other subjects are counters, by their keys.
    if type(journal[i - 2]) == 'table' then
      visit(journal[i - 2], journal[i - 1], journal[i])
    end
  end
end

local function note_change(t, old, new)
  if t.log then
    local kind = old and (new and 'u' or 'd') or 'i'
    local changes = t.log.changes
    changes[#changes + 1] = kind .. (old and pack_logged(t, old) or '') .. (new and pack_logged(t, new, old) or '')
  end
end

-- append_logs gives all that the call has changed one position.
local function append_logs()
  local position
  for _, t in pairs(opened) do
    if t.log and t.log.changes[1] then
      position = position or next_position(t.log)
      append_log(t.log, position)
    end
  end
end

-- clock: the snapshot's time or '', ##clock, then a counted list of its fields. It returns the
-- time and those fields. To the reads that follow, rows expire by that time.
local function op_clock()
  local time = take()
  at = take()
  local first, last = take_terms()
  batch.time = tonumber(time) or now()
  return {format('%d', batch.time), call('HMGET', at, unpack(ARGV, first, last))}
end

-- count: the counted words of a command that counts. Behind op_clock, it tells which changes the count includes.
local function op_count()
  local first, last = take_terms()
  at = ARGV[first + 1]
  return call(unpack(ARGV, first, last))
end

-- check_entry fails if a change of an entry disturbs some extents. It returns how many more may be looked at.
local function check_entry(t, extents, entry, from, room)
  while from <= #entry do
    local kind, old, new = sub(entry, from, from), false, false
    from = from + 1
    if kind ~= 'i' then
      old, from = unpack_cells(entry, from, logged_width(t))
    end
    if kind ~= 'd' then
      new, from = unpack_cells(entry, from, logged_width(t), old)
    end
    room = room - 1
    if room < 0 or disturbs(t, extents, old, new) then
      fail('moved', t.slot)
    end
  end
  return room
end

-- verify: a head of the table's log, extents. It fails the batch unless it is sure that no
-- change since then has disturbed the extents.
local function op_verify(t)
  local head, outline = take(), take()
  if t.log.head == head then
    return UNCHANGED
  end
  local extents, room = unpack_extents(outline), MAX_VERIFIED
  at = t.log.key
  for _, entry in ipairs(call('ZRANGE', at, '(' .. head, '+inf', 'BYSCORE', 'LIMIT', '0', MAX_VERIFIED)) do
    local _, stop, position, previous = find(entry, '^(%d+) (%d+) %d+ %d+ ')
    if previous ~= head then
      break
    end
    room = check_entry(t, extents, entry, stop + 1, room)
    head = position
  end
  if t.log.head ~= head then
    fail('moved', t.slot)
  end
  return UNCHANGED
end
