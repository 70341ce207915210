-- Reading a lock's queue. The table scripts use this too. doc.go describes the hash.

local CONFLICTS = {r = 'X', w = 'SX', S = 'wX', X = 'rwSX'}
local COVERED_BY = {r = 'rwSX', w = 'wX', S = 'SX', X = 'X'}
-- unpack fails near 8,000 values.
local OWNERS_AT_ONCE = 1000

local function queue_of(key, name)
  return redis.call('HGET', key, name) or ''
end

local function requests_in(queue)
  return string.gmatch(queue, '(%a)(%w+) ')
end

local function is_alive(key, owner, time)
  return tonumber(redis.call('HGET', key, 'until ' .. owner) or '0') > time
end

local function has_only_intentions(queue)
  return not (string.find(queue, '^[SX]') or string.find(queue, ' S', 1, true) or string.find(queue, ' X', 1, true))
end

-- living returns those of some owners that are alive, and whether any is not.
local function living(key, owners, time)
  local alive = {}
  for from = 1, #owners, OWNERS_AT_ONCE do
    local fields = {}
    for i = from, math.min(from + OWNERS_AT_ONCE - 1, #owners) do
      fields[i - from + 1] = 'until ' .. owners[i]
    end
    for i, lease in ipairs(redis.call('HMGET', key, unpack(fields))) do
      if lease and tonumber(lease) > time then
        alive[#alive + 1] = owners[from + i - 1]
      end
    end
  end
  return alive, #alive < #owners
end

-- blockers_in returns the live owners that a request must wait for, or false. It also says whether
-- the owner is in the queue already, and whether a dead one was in the way.
local function blockers_in(key, queue, owner, mode, time)
  local place = string.find(queue, mode .. owner, 1, true)
  -- A table's queue has every open transaction, and mostly none that could be in the way.
  if queue == '' or place == 1 or (mode == 'r' or mode == 'w') and has_only_intentions(queue) then
    return false, place, false
  end
  local spaced, others = ' ' .. queue, {}
  place = string.find(spaced, ' [' .. COVERED_BY[mode] .. ']' .. owner .. ' ')
  for other in string.gmatch(string.sub(spaced, 1, place or -1), ' [' .. CONFLICTS[mode] .. '](%w+)') do
    if other ~= owner then
      others[#others + 1] = other
    end
  end
  local blockers, met_dead = living(key, others, time)
  return #blockers > 0 and blockers, place, met_dead
end
