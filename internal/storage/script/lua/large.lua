-- The steps of a write that is too large for one call. large.go in package store explains them.
--
-- A table's ##undo hash has the number of `steps` so far, the position that the write has begun
-- after (`since`, as the log has it), and under each step's number what it takes to undo that step.

-- pack_before returns all that must be put back of a row, also what no column describes.
local function pack_before(t, old, new)
  local cells = {unpack(old, 1, t.span)}
  cells[t.span + 1] = old.deadline or false
  cells[t.span + 2] = old.original or false
  local whole = not new and not old.original and old.whole or {}
  for i = 1, #whole do
    cells[t.span + 2 + i] = whole[i]
  end
  local width = t.span + 2 + #whole
  return format('r%d ', width) .. pack_cells(cells, width)
end

local function pack_probe(t, row)
  local probe = {}
  for _, column in ipairs(t.primary) do
    probe[column] = row[column]
  end
  return format('k%d ', t.span) .. pack_cells(probe, t.span)
end

-- restore makes a row as it was, or for a probe removes it.
local function restore(t, cells, is_probe)
  local before = {unpack(cells, 1, t.span)}
  local current = t.read(t, before) or false
  if current and t.due then
    t.due(t, current)
  end
  before.deadline, before.original = cells[t.span + 1], cells[t.span + 2]
  for i = t.span + 3, #cells do
    before.whole = before.whole or {}
    before.whole[#before.whole + 1] = cells[i]
  end
  if current or not is_probe then
    apply(t, current, not is_probe and before)
  end
end

local function undo_step(t, text)
  local rows, kinds, from = {}, {}, 1
  while from <= #text do
    local _, stop, kind, width = find(text, '^(%a)(%d+) ', from)
    local cells, after = unpack_cells(text, stop + 1, tonumber(width))
    rows[#rows + 1] = cells
    kinds[#rows] = kind
    from = after
  end
  -- What has stopped the write must not stop its undo.
  call, lenient = redis.pcall, true
  for i = #rows, 1, -1 do
    pcall(restore, t, rows[i], kinds[i] == 'k')
  end
  call, lenient = redis.call, false
end

-- reopen ends a large write. Its last entry in the log tells a snapshot from meanwhile where it has begun.
local function reopen(t)
  t.log.since = call('HGET', t.undo, 'since') or '0'
  t.log.ends = true
  t.log.changes[1] = ''
  call('UNLINK', t.undo)
  call('HSET', KEYS[1], t.revision, ARGV[t.slot])
end

local LARGE_TASKS = {
  check = function(t, owner, steps)
    if not is_alive(t.locks, owner, now()) or (call('HGET', t.undo, 'steps') or '') ~= steps then
      fail('interrupted', t.slot)
    end
  end,

  close = function(t, owner)
    call('UNLINK', t.undo)
    call('HSET', t.undo, 'steps', '0', 'since', format('%d', t.log.head + 1))
    call('HSET', KEYS[1], t.revision, ARGV[t.slot] .. ' ' .. owner)
  end,

  save = function(t, _, steps)
    local rows = {}
    each_change(function(changed_table, old, new)
      if changed_table == t then
        rows[#rows + 1] = old and pack_before(t, old, new) or pack_probe(t, new)
      end
    end)
    t.log.since = call('HGET', t.undo, 'since')
    call('HDEL', t.undo, steps)
    call('HSET', t.undo, steps, table.concat(rows), 'steps', steps)
  end,

  open = reopen,

  -- Only its owner may undo a write whose lease is running. The reply is true while there is more to undo.
  undo = function(t, owner, by_owner)
    if call('HGET', KEYS[1], t.revision) == ARGV[t.slot] then
      return false
    elseif by_owner ~= 'true' and is_alive(t.locks, owner, now()) then
      fail('closed', t.slot)
    end
    local steps = call('HGET', t.undo, 'steps') or '0'
    if steps == '0' then
      reopen(t)
      return false
    end
    local text = call('HGET', t.undo, steps) or ''
    t.log.since = call('HGET', t.undo, 'since')
    -- As a first write that frees memory, this lets the rest work on a full server.
    call('HDEL', t.undo, steps)
    call('HSET', t.undo, 'steps', format('%d', steps - 1))
    undo_step(t, text)
    return true
  end,
}

-- large: the owner's token, a task, its argument. It is the first operation of any batch that has it.
local function op_large(t)
  local owner, task, argument = take(), take(), take()
  at = t.undo
  return LARGE_TASKS[task](t, owner, argument) and UPDATED or UNCHANGED
end
