-- What the scripts that change a hash of locks share.

-- include: queue
-- include: time

local key = KEYS[1]

-- This changes nothing. A full server allows it, and then the writes that follow.
redis.call('HDEL', key, '')

local function renew(owner, lease)
  redis.call('HSET', key, 'until ' .. owner, string.format('%d', time + lease))
end

-- retain keeps the requests of a queue that pass a test.
local function retain(name, passes)
  local kept = ''
  for mode, owner in requests_in(key, name) do
    if passes(mode, owner) then
      kept = kept .. mode .. owner .. ' '
    end
  end
  if kept == '' then
    redis.call('HDEL', key, name)
  else
    redis.call('HSET', key, name, kept)
  end
end

local function forget(owner)
  redis.call('HDEL', key, 'until ' .. owner, 'note ' .. owner)
end

local function drop_dead(name)
  retain(name, function(_, owner)
    local alive = is_alive(key, owner, time)
    if not alive then
      forget(owner)
    end
    return alive
  end)
end

-- Every owner is in the table's queue, so without that all else is left over.
local function unlink_if_unused()
  if not redis.call('HGET', key, 'table') then
    redis.call('UNLINK', key)
  end
end
