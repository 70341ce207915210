-- Taking locks in the call that reads the rows, and freeing them in the call that commits.
-- A batch that must wait fails, and is sent again. Its requests keep their places meanwhile.

-- take_locks is enqueue for the batch's owner.
local function take_locks(t, returning, modes, names, first)
  at = t.locks
  local granted, blockers = enqueue(at, batch.owner, returning, true, now(), batch.lease, modes, names, first)
  if not granted then
    fail('lapsed', t.slot)
  elseif blockers then
    fail('waiting', t.slot, 0, {names[first + granted], sub(modes, granted + 1, granted + 1), at, unpack(blockers)})
  end
end

-- lock: the owner's token, its lease, whether it has been here before, the modes, then each name.
local function op_lock(t)
  local returning, modes, first = ARGV[cursor + 2] == 'true', ARGV[cursor + 3], cursor + 4
  batch.owner = ARGV[cursor]
  batch.lease = ARGV[cursor + 1]
  cursor = first + #modes
  if not batch.writable then
    at = t.locks
    allow_writes(at)
    batch.writable = true
  end
  take_locks(t, returning, modes, ARGV, first)
  return UNCHANGED
end

-- lock_found: a mode. It locks the row that the operation before it has read, or has reserved an id for.
-- The reply is MISSING if there is no such row.
local function op_lock_found(t, flags)
  local mode, row = take(), replies[done - 1]
  if type(row) ~= 'table' then
    return MISSING
  end
  local reserved = flagged(flags, FLAG_RESERVED)
  if reserved then
    row = {unpack(row, 3)}
  end
  take_locks(t, false, mode, {'row ' .. t.identify(row)}, 1)
  return reserved and not is_listed(t, row) and MISSING or UNCHANGED
end

-- unlock: a hash of locks, and a counted list of the names that the batch's owner has there. It comes last.
local function op_unlock()
  at = take()
  local first, last = take_terms()
  if changed == 0 then
    allow_writes(at)
  end
  leave_locks(at, batch.owner, now(), first, last)
  return UNCHANGED
end
