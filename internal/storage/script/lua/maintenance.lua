-- Operations that work through a table in steps; see step.lua. Each can be repeated.

-- sweep: most, room. It removes expired rows, and returns 1 if there may be more.
local function op_sweep(t)
  local most, room = take(), tonumber(take())
  at = t.expiry
  local due = call('ZRANGEBYSCORE', at, '-inf', format('%d', now()), 'LIMIT', '0', most)
  return take_step(t, due, most, room, function(id)
    local row = t.read(t, t.parse(id))
    if row and (not t.name or is_listed(t, row)) and t.due(t, row) then
      apply(t, row, false)
    end
    call('ZREM', t.expiry, id)
    return row
  end) and 1 or 0
end

-- index: the index's number among the unique ones or 0, most, room, after. In its
-- script, sync keeps only the index being built. Entries that it adds are right even if
-- it then fails, so they stay out of the journal. The reply ends with a list that has,
-- for each row whose unique value is taken, the holder and that row.
local function op_index(t)
  local number, clashes = tonumber(take()), {}
  local reply = walk(t, function(member)
    local row = fetch(t, t.unplace(member), apply)
    if not row then
      return nil
    end
    t.check_size(t, row)
    if t.evict then
      t.evict(t, row, false)
    end
    local key = number > 0 and t.uniques[number](row)
    local holder = key and fetch_unique(t, number, key)
    if holder and t.identify(holder) ~= t.identify(row) then
      clashes[#clashes + 1] = {unpack(holder, 1, t.width)}
      clashes[#clashes + 1] = {unpack(row, 1, t.width)}
    else
      t.sync(t, false, row)
    end
    return row
  end)
  return {reply[1], clashes}
end

-- rewrite_rows walks on, and stores what edit makes of a copy of each row.
local function rewrite_rows(t, edit)
  return walk(t, function(member)
    local old = fetch(t, t.unplace(member), apply)
    if old then
      local new = copy_row(t, old)
      edit(new)
      apply(t, old, new)
    end
    return old
  end)
end

-- fill_pending: most, room, after. It gives each row its pending columns' values.
local function op_fill_pending(t)
  return rewrite_rows(t, t.fill_pending)
end

-- pad: column, scale, most, room, after. It fills a number's or a time's fraction with
-- zeros. An adopted value that has no seconds stays as it is.
local function op_pad(t)
  local column, scale = tonumber(take()), tonumber(take())
  return rewrite_rows(t, function(row)
    local text = row[column] or ''
    local fraction = match(text, '^%-?%d+%.?(%d*)$') or match(text, ':%d+:%d+%.?(%d*)$')
    if fraction and #fraction < scale then
      row[column] = text .. (find(text, '.', 1, true) and '' or '.') .. string.rep('0', scale - #fraction)
    end
  end)
end

-- salvage returns a member's row, or nil if it cannot be read.
local function salvage(t, member)
  local _, row = pcall(function() return (t.read(t, t.unplace(member))) end)
  return type(row) == 'table' and not row.err and row or nil
end

-- erase removes what it can of a row: damage must not keep a table from being dropped.
local function erase(t, row)
  if row then
    call, lenient = redis.pcall, true
    pcall(t.sync, t, row, false)
    call, lenient = redis.call, false
  end
  return row
end

-- unindex: most, room, after. In its script, sync keeps only the index being dropped.
local function op_unindex(t)
  return walk(t, function(member) return erase(t, salvage(t, member)) end)
end

-- purge: 'keep' or 'remove' for rows that have lost keys, most, room, after. It removes
-- rows without regard to foreign keys. See purge_lost.go.
local function op_purge(t)
  local keep_lost = take() == 'keep'
  return walk(t, function(member)
    local row = salvage(t, member)
    local lost = not row or t.required and not t.required(row)
    if not (lost and keep_lost) then
      erase(t, row)
      call('ZREM', t.rows, member)
    end
    return row
  end)
end

-- unlink: key
local function op_unlink()
  return call('UNLINK', take())
end

-- raise: id. It lifts the id counter.
local function op_raise(t)
  raise_counter(t.seq, take())
  return UNCHANGED
end
