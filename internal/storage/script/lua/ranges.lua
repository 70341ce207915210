-- Locked ranges and uncommitted rows, which wait for each other. See package lock for what is stored.
-- Both operations follow an op_lock. Their reply is a number, or the owners that are in the way.

-- arrives_in says whether any of some changes disturbs some extents, and how many more may be looked at.
local function arrives_in(t, extents, changes, room)
  local from = 1
  while from <= #changes do
    local kind, old, new = sub(changes, from, from), false, false
    from = from + 1
    if kind == 'u' then
      old, from = unpack_cells(changes, from, t.width)
    end
    new, from = unpack_cells(changes, from, t.width)
    room = room - 1
    if room < 0 or disturbs(t, extents, old, new) then
      return true, room
    end
  end
  return false, room
end

-- ranges: extents, and a note or ''. It stores the note unless others have uncommitted rows in the extents.
local function op_ranges(t)
  local outline, note = take(), take()
  local extents, room, blockers = unpack_extents(outline), MAX_ROWS, {}
  at = t.locks
  for mode, owner in requests_in(queue_of(at, 'table')) do
    local changes = mode == 'w' and owner ~= batch.owner and call('HGET', at, 'rows ' .. owner)
    if changes and is_alive(at, owner, now()) then
      local met, left = arrives_in(t, extents, of_this_revision(t, changes), room)
      room = left
      if met then
        blockers[#blockers + 1] = owner
      end
    end
  end
  if blockers[1] then
    call('HSET', at, 'wish ' .. batch.owner, format('%d ', now() + WISH_MILLIS) .. ARGV[t.slot] .. ' ' .. outline)
    return blockers
  elseif note ~= '' then
    call('HSET', at, 'note ' .. batch.owner, note)
    call('HDEL', at, 'wish ' .. batch.owner)
  end
  return 0
end

local function wish_of(t, owner)
  local wish = call('HGET', t.locks, 'wish ' .. owner) or ''
  local _, stop, ends = find(wish, '^(%d+) ')
  return unpack_extents(ends and tonumber(ends) > now() and of_this_revision(t, sub(wish, stop + 1)) or '')
end

-- range_blockers returns the owners in a queue whose ranges some changes would disturb.
-- One who only wishes for such a range is called 'wish', which closes no cycle of waiters.
local function range_blockers(t, queue, changes, yields)
  local blockers = {}
  local function meets(extents)
    return extents[1] and arrives_in(t, extents, changes, MAX_ROWS)
  end
  for _, owner in requests_in(queue) do
    if owner ~= batch.owner and meets(extents_of(t, owner)) then
      blockers[#blockers + 1] = owner
    elseif owner ~= batch.owner and yields and meets(wish_of(t, owner)) then
      blockers[#blockers + 1] = 'wish'
    end
  end
  return blockers
end

-- with_ids puts the ids of a reservation's reply into the change of an insert.
local function with_ids(t, change, reserved)
  local row = unpack_cells(change, 2, t.width)
  for column = 1, t.width do
    row[column] = row[column] or reserved[column + 2]
  end
  return 'i' .. pack_cells(row, t.width)
end

-- arrive: how many bytes to keep of the owner's changes; further ones; whether they give way to wishes; the
-- operation that has reserved their ids, or 0. Unless they are in a locked range, it adds them and returns the bytes.
local function op_arrive(t)
  local keep, changes, yields = tonumber(take()), take(), take() == 'true'
  local reserved, field = replies[tonumber(take())], 'rows ' .. batch.owner
  if reserved then
    changes = with_ids(t, changes, reserved)
  end
  at = t.locks
  local stored = call('HMGET', at, field, 'ranges')
  if #(stored[1] or '') < keep then
    fail('lapsed', t.slot)
  end
  if stored[2] then
    -- Who has rows or ranges here already may be the one that a wish waits for.
    local is_new = not stored[1] and not find(stored[2], batch.owner, 1, true)
    local blockers = range_blockers(t, stored[2], changes, yields and is_new)
    if blockers[1] then
      return blockers
    end
  end
  local all = (keep > 0 and sub(stored[1], 1, keep) or ARGV[t.slot] .. ' ') .. changes
  call('HSET', at, field, all)
  return #all
end
