-- Giving way to other transactions. A table's guard is called before each change of a row, if the
-- table has any locks. See package lock.

-- meet_locks is the guard of a script that names no owner. The caller then sends one that does.
local function meet_locks(t)
  fail('locks', t.slot)
end

-- own: the token of the owner on whose behalf the batch writes.
local function op_own()
  batch.owner = take()
  return UNCHANGED
end

-- check_lock reads the lock's queue unless it is given.
local function check_lock(slot, locks, name, mode, queue)
  if blockers_in(locks, queue or queue_of(locks, name), batch.owner, mode, now()) then
    fail('locked', slot, 0, {name, mode, locks})
  end
end

-- check_parent gives way to whoever has locked the row that a child is to refer to.
local function check_parent(slot, locks, id)
  check_lock(slot, locks, 'table', 'r')
  if id then
    check_lock(slot, locks, 'row ' .. id, 'S')
  end
end

-- of_this_revision returns what follows the revision in a text, or '' if that is another definition's.
local function of_this_revision(t, text)
  local revision = ARGV[t.slot] .. ' '
  return sub(text, 1, #revision) == revision and sub(text, #revision + 1) or ''
end

local notes = {}

-- extents_of returns what an owner has locked.
local function extents_of(t, owner)
  local name = t.slot .. ' ' .. owner
  if not notes[name] then
    local note = is_alive(t.locks, owner, now()) and call('HGET', t.locks, 'note ' .. owner) or ''
    notes[name] = unpack_extents(of_this_revision(t, note))
  end
  return notes[name]
end

local function check_locks(t, old, new)
  at = t.locks
  local row = 'row ' .. t.identify(new or old)
  local queues = call('HMGET', at, 'table', row, 'ranges')
  check_lock(t.slot, t.locks, 'table', 'w', queues[1] or '')
  check_lock(t.slot, t.locks, row, 'X', queues[2] or '')
  for _, key_of in ipairs(new and t.uniques or {}) do
    local key = key_of(new)
    if key and not (old and key_of(old) == key) then
      check_lock(t.slot, t.locks, 'key ' .. key, 'X')
    end
  end
  for _, owner in requests_in(queues[3] or '') do
    if owner ~= batch.owner and disturbs(t, extents_of(t, owner), old, new) then
      fail('ranged', t.slot, 0, {owner})
    end
  end
end

-- are_open says that no large write but that of an owner has closed any of some tables; see large.lua.
local function are_open(owner, ...)
  local revisions = call('HMGET', KEYS[1], ...)
  for i = 1, #revisions do
    local closer = match(revisions[i] or '', ' (.+)')
    if closer and closer ~= owner then
      return false
    end
  end
  return true
end
