-- Moving a row's entry in each kind of index, from `was` to `is`; either may be
-- false. Each adds before it removes, since a full server refuses a script only
-- when its first write grows memory. No command here destroys a key of another type.

local function move_member(key, was, is)
  if was ~= is then
    at = key
    if is then
      call('ZADD', key, '0', is)
    end
    if was then
      call('ZREM', key, was)
    end
  end
end

local function move_score(key, was, score, id)
  at = key
  if score then
    call('ZADD', key, score, id)
  elseif was then
    call('ZREM', key, id)
  end
end

local function move_point(key, was, is, id)
  at = key
  if is then
    -- A point on the eastern or northern edge would get a score that no search finds.
    local x, y = match(is, '%((%S+) (%S+)%)')
    call('GEOADD', key, to_float(x) > 179.999999 and '179.999999' or x, to_float(y) > 85.051128 and '85.051128' or y, id)
  elseif was then
    call('ZREM', key, id)
  end
end

local function move_set(was, is, member)
  if was ~= is then
    if is then
      at = is
      call('SADD', is, member)
    end
    if was then
      at = was
      call('SREM', was, member)
    end
  end
end

local function move_elements(move, was, is, id, key_of)
  local kept = {}
  for _, element in ipairs(is and cjson.decode(is) or {}) do
    local key = key_of(element)
    kept[key] = true
    meter.work = meter.work + ELEMENT_WORK
    move(false, key, id)
  end
  for _, element in ipairs(was and cjson.decode(was) or {}) do
    local key = key_of(element)
    meter.work = meter.work + (kept[key] and 1 or ELEMENT_WORK)
    move(not kept[key] and key, false, id)
  end
end

-- move_unique returns false if another row holds the new value. It frees the old
-- one only if this row holds it: while the index is being built, it may not.
local function move_unique(was, is, id)
  if was ~= is then
    if is then
      at = is
      local holder = call('SET', is, id, 'NX', 'GET')
      if holder and holder ~= id and not lenient then
        return false
      end
    end
    if was then
      at = was
      if call('GET', was) == id then
        call('UNLINK', was)
      end
    end
  end
  return true
end
