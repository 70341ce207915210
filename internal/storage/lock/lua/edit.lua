-- Changing a hash of locks. The table scripts use this too.

-- include: queue

-- allow_writes changes nothing. A full server allows it, and then the writes that follow.
local function allow_writes(key)
  redis.call('HDEL', key, '')
end

local function save_queue(key, name, queue)
  if queue == '' then
    redis.call('HDEL', key, name)
  else
    redis.call('HSET', key, name, queue)
  end
  return queue
end

local function fields_of(owner)
  return 'until ' .. owner, 'note ' .. owner, 'wish ' .. owner, 'rows ' .. owner
end

-- drop_dead returns what is left of a queue.
local function drop_dead(key, name, queue, time)
  local kept = ''
  for mode, owner in requests_in(queue) do
    if is_alive(key, owner, time) then
      kept = kept .. mode .. owner .. ' '
    else
      redis.call('HDEL', key, fields_of(owner))
    end
  end
  return save_queue(key, name, kept)
end

-- enqueue makes requests in order, up to the first that is not granted, and renews the lease. Their `modes` are
-- one letter each, and their `names` lie in a list from `first` on. It returns how many are granted, and whom the next
-- waits for. Unless the owner `waits`, that one leaves no trace. For an owner that is `returning`
-- and whose lease has run out, it returns nil.
local function enqueue(key, owner, returning, waits, time, lease, modes, names, first)
  local field = 'until ' .. owner
  local stored = redis.call('HMGET', key, field, unpack(names, first, first + #modes - 1))
  if returning and tonumber(stored[1] or '0') <= time then
    return nil
  end
  local words, queues, granted, ahead = {field, string.format('%d', time + lease)}, {}, 0, false
  while granted < #modes and not ahead do
    local name, mode = names[first + granted], string.sub(modes, granted + 1, granted + 1)
    local queue = queues[name] or stored[granted + 2] or ''
    local blockers, queued, met_dead = blockers_in(key, queue, owner, mode, time)
    if met_dead then
      -- The owner's own requests must not be taken for dead.
      redis.call('HSET', key, unpack(words))
      queue = drop_dead(key, name, queue, time)
    end
    if not queued and (waits or not blockers) then
      queue = queue .. mode .. owner .. ' '
      words[#words + 1] = name
      words[#words + 1] = queue
    end
    queues[name] = queue
    ahead = blockers
    granted = granted + (blockers and 0 or 1)
  end
  redis.call('HSET', key, unpack(words))
  return granted, ahead
end

-- without returns a queue less an owner's request in a mode, or for '' in any.
local function without(queue, owner, mode)
  local _, stop = string.find(queue, mode .. owner .. ' ', 1, true)
  if not stop then
    return queue
  end
  return string.sub(queue, 1, stop - #owner - 2) .. without(string.sub(queue, stop + 1), owner, mode)
end

-- leave_locks takes an owner out of the hash. Its locks, but for the table's, are named in ARGV from first to last.
local function leave_locks(key, owner, time, first, last)
  local stored = redis.call('HMGET', key, 'table', unpack(ARGV, first, last))
  local owners = without(stored[1] or '', owner, '')
  -- The first owner in the table's queue has been there longest, so it is the first to be found dead.
  local oldest = string.match(owners, '^%a(%w+)')
  if oldest and not is_alive(key, oldest, time) then
    owners = drop_dead(key, 'table', owners, time)
  end
  if owners == '' then
    -- Every owner is in the table's queue, so without that all else is left over.
    redis.call('UNLINK', key)
    return
  end
  local words, gone = {'table', owners}, {fields_of(owner)}
  for i = first, last do
    local queue = without(stored[i - first + 2] or '', owner, '')
    if queue == '' then
      gone[#gone + 1] = ARGV[i]
    else
      words[#words + 1] = ARGV[i]
      words[#words + 1] = queue
    end
  end
  redis.call('HDEL', key, unpack(gone))
  redis.call('HSET', key, unpack(words))
end
