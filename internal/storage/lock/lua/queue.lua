-- Reading a lock's queue. The table scripts use this too. doc.go describes the hash.

local CONFLICTS = {r = 'X', w = 'SX', S = 'wX', X = 'rwSX'}
local COVERED_BY = {r = 'rwSX', w = 'wX', S = 'SX', X = 'X'}

local function requests_in(key, name)
  return string.gmatch(redis.call('HGET', key, name) or '', '(%a)(%w+) ')
end

local function is_alive(key, owner, time)
  return tonumber(redis.call('HGET', key, 'until ' .. owner) or '0') > time
end

-- blockers_of returns the live owners that a request must wait for. It also says whether
-- the owner is in the queue already, and whether a dead one was in the way.
local function blockers_of(key, name, owner, mode, time)
  local blockers, met_dead = {}, false
  for their_mode, other in requests_in(key, name) do
    if other == owner then
      if string.find(COVERED_BY[mode], their_mode) then
        return blockers, true, met_dead
      end
    elseif string.find(CONFLICTS[mode], their_mode) then
      if is_alive(key, other, time) then
        blockers[#blockers + 1] = other
      else
        met_dead = true
      end
    end
  end
  return blockers, false, met_dead
end
