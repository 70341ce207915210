-- The operations on rows. protocol.go has their flags and outcomes.
-- A reply is an outcome, the id that an insert generated, or {outcome, id, cells...}.

local function reply(outcome, flags, row, id)
  if row and flags % (2 * FLAG_RETURN) >= FLAG_RETURN then
    return {outcome, id or false, unpack(row, 1, #row)}
  end
  return id or outcome
end

-- number_row fills the columns that count up, and returns the id that it generated.
local function number_row(t, row, flags)
  local id
  if t.auto and not row[t.auto] then
    id = next_id(t.seq)
    if exceeds(id, take()) then
      fail('range', t.slot, t.auto)
    end
    row[t.auto] = id
  elseif flagged(flags, FLAG_RAISE) then
    raise_counter(t.seq, row[t.auto])
  end
  if t.rowids and not row[t.rowid] then
    row[t.rowid] = next_id(t.rowids)
  elseif t.rowids then
    raise_counter(t.rowids, row[t.rowid])
  end
  return id
end

-- insert: row, [greatest id, if it is to be generated], [time to live]
local function op_insert(t, flags)
  local row = take_row(t)
  local id = number_row(t, row, flags)
  row.deadline = flags % (2 * FLAG_TTL) >= FLAG_TTL and take_deadline() or nil
  add_row(t, row)
  return reply(INSERTED, flags, row, id)
end

-- reserve: row, [greatest id]. It returns the row with its counting columns filled.
local function op_reserve(t, flags)
  local row = take_row(t)
  return reply(UNCHANGED, FLAG_RETURN, row, number_row(t, row, flags))
end

local function update_row(t, flags, old, first, last, deadline)
  local new = assign(t, old, first, last)
  if deadline ~= nil then
    new.deadline = deadline
  end
  local different = differs(t, old, new)
  if different or old.deadline ~= new.deadline then
    change_row(t, old, new)
  elseif t.guard then
    t.guard(t, old, new)
  end
  return reply(different and UPDATED or UNCHANGED, flags, new)
end

-- merge: as insert, then assignments for a row that holds one of its keys, and
-- whether that row gets the time to live too.
local function op_merge(t, flags)
  local row, mark = take_row(t), journalled
  local id = number_row(t, row, flags)
  local deadline = flagged(flags, FLAG_TTL) and take_deadline()
  local first, last = take_terms()
  local renew = take() == 'true'
  local rival = find_rival(t, row, true)
  if not rival then
    row.deadline = deadline
    add_row(t, row)
    return reply(INSERTED, flags, row, id)
  end
  if id then
    record(set_counter, t.seq, id, false)
    set_counter(t.seq, nil, journal[mark + 3])
  end
  if not renew then
    deadline = nil
  end
  return update_row(t, flags, rival, first, last, deadline)
end

-- passes says whether a row meets some conditions. If not, the write still waits for whoever has locked the row.
local function passes(t, row, first, last)
  local met = meets(row, first, last, t.compute)
  if met == nil then
    fail('undecided', t.slot)
  elseif not met and t.guard then
    t.guard(t, row, row)
  end
  return met
end

-- update: target, conditions, assignments, [time to live]
local function op_update(t, flags)
  local row = take_target(t, apply)
  local from, to = take_terms()
  local first, last = take_terms()
  local deadline
  if flagged(flags, FLAG_TTL) then
    deadline = take_deadline()
  end
  if not row and flagged(flags, FLAG_REQUIRED) then
    fail('conflict', t.slot)
  elseif not row or not passes(t, row, from, to) then
    return reply(row and UNMATCHED or MISSING, flags, row)
  end
  return update_row(t, flags, row, first, last, deadline)
end

-- delete: target, conditions
local function op_delete(t, flags)
  local row = take_target(t, apply)
  local from, to = take_terms()
  if not row or not passes(t, row, from, to) then
    return reply(row and UNMATCHED or MISSING, flags, row)
  end
  local copy = row
  repeat
    remove_row(t, copy)
    copy = nil
    if flagged(flags, FLAG_ALL_COPIES) then
      copy = t.read(t, {row[1], row[2]})
    end
  until not copy
  return reply(DELETED, flags, row)
end

-- check: target, digest. It fails the script unless the row has that digest, which
-- is empty for no row.
local function op_check(t)
  local row, digest = take_target(t), ''
  if row then
    local parts = {}
    for column = 1, t.width do
      parts[column] = row[column] and #row[column] .. ':' .. row[column] or '-'
    end
    digest = redis.sha1hex(table.concat(parts))
  end
  if digest ~= take() then
    fail('conflict', t.slot, 0, row or nil)
  end
  return UNCHANGED
end
